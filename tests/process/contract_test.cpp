// A program must not be able to tell fftlift from FFTW, except by speed and rounding.
#include <boost/test/data/test_case.hpp>
#include <regex>
#include <set>

#include "core/text.h"
#include "support/same_as_plain.h"

namespace fftlift::test {
namespace {

std::set<std::string> matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

}  // namespace

namespace data = boost::unit_test::data;

BOOST_AUTO_TEST_SUITE(contract)

BOOST_DATA_TEST_CASE(runs_wholly_on_the_gpu,
                     data::make({"double_planners", "float_planners", "non_hermitian_bins",
                                 "paired_rows", "kept_input", "null_plans", "null_embeds",
                                 "other_arrays_than_planned", "reused_address", "signals",
                                 "idle_threads_sleep"}),
                     name) {
  expect_all_lifted(expect_same(cases(name)));
}

BOOST_DATA_TEST_CASE(runs_partly_on_the_gpu,
                     data::make({"odd_strides", "reused_handles", "plan_for_each_call",
                                 "fork_while_executing", "exit_while_executing", "plans_at_exit",
                                 "handler_from_the_start", "exit_in_a_signal_handler"}),
                     name) {
  expect_same(cases(name));
}

BOOST_DATA_TEST_CASE(stays_on_fftw,
                     data::make({"overflowing_sizes", "version", "wider_precisions"}), name) {
  BOOST_TEST(expect_same(cases(name), {}, false).err == "");
}

BOOST_AUTO_TEST_CASE(reentry_is_counted_once) {
  const Finished lifted = expect_same(cases("services"));
  BOOST_TEST(lifted.reports.at(0).plans.size() == 1);
  BOOST_TEST(lifted.plan().problem == "c2c:32x32x32,inplace");
  BOOST_TEST(lifted.plan().executes == 1);
}

BOOST_AUTO_TEST_CASE(a_forked_child_runs_on_fftw_and_says_so_once) {
  const Finished lifted = expect_same(cases("forked_child"));
  BOOST_TEST(lifted.warnings() == 1);
  BOOST_TEST(lifted.says("forked"));
  BOOST_TEST(lifted.plan().gpu_executes == 12);
}

BOOST_AUTO_TEST_CASE(wisdom_keeps_its_promises) {
  const TemporaryFolder folder;
  const Finished saved = run(cases("save_wisdom", folder / "plain"));
  const Finished loaded = run(cases("load_wisdom", folder / "plain"));
  BOOST_TEST(difference(run(cases("save_wisdom", folder / "lifted"), preloaded(on_device())).out,
                        saved.out) == "");
  for (const char* file : {"plain", "lifted"}) {
    for (const char* mode : {"gpu", "fftw"}) {
      const Finished lifted =
          run(cases("load_wisdom", folder / file), preloaded(on_device({{"FFTLIFT_MODE", mode}})));
      BOOST_TEST(difference(lifted.out, loaded.out) == "", file << " in mode " << mode);
    }
  }
  BOOST_TEST(run(cases("load_wisdom", folder / "lifted")).says("exact loaded 1"));
}

BOOST_AUTO_TEST_CASE(what_is_not_routed_is_fftws_bit_for_bit) {
  for (const char* name : {"double_planners", "float_planners", "odd_strides"}) {
    const std::string plain = run(cases(name)).out;
    for (const Variables& variables : {Variables{{"FFTLIFT_MODE", "auto"}},
                                       {{"FFTLIFT_MODE", "fftw"}},
                                       {{"FFTLIFT_BACKEND", "/none.so"}}}) {
      const Finished lifted = run(cases(name), preloaded(on_device(variables)));
      BOOST_TEST((lifted.out == plain), name);
      BOOST_TEST(lifted.warnings() == (variables.contains("FFTLIFT_BACKEND") ? 1 : 0));
    }
  }
}

BOOST_AUTO_TEST_CASE(fftw_inside_a_module) {
  for (const char* name : {"float_planners", "services"}) {
    expect_all_lifted(expect_same({program("plugin_host"), program("libcases_module.so"), name}));
  }
}

BOOST_AUTO_TEST_CASE(a_linked_and_a_preloaded_copy) {
  const Finished lifted =
      run({program("cases_relinked"), "null_embeds"},
          on_device({{"LD_PRELOAD", build_folder() / "lib" / "libfftlift_by_path.so"}}));
  BOOST_TEST(difference(lifted.out, run(cases("null_embeds")).out) == "");
  expect_all_lifted(lifted);
}

BOOST_AUTO_TEST_CASE(openmp_fftw, *needs_program("cases_omp")) {
  expect_all_lifted(expect_same({program("cases_omp"), "services"}));
}

BOOST_AUTO_TEST_CASE(fftw_3_3_11, *needs("FFTLIFT_TEST_NEWER_FFTW, its lib folder",
                                         [] { return !newer_fftw().empty(); })) {
  for (const char* name : {"copied_plan", "double_planners", "services"}) {
    expect_all_lifted(expect_same(cases(name), {{"LD_LIBRARY_PATH", newer_fftw()}}));
  }
}

BOOST_AUTO_TEST_CASE(fortran, *needs_program("legacy")) {
  for (const char* name : {"legacy", "legacy_two_underscores", "modern"}) {
    expect_all_lifted(expect_same({program(name)}));
  }
}

BOOST_AUTO_TEST_CASE(a_program_with_its_own_cuda, *needs("a GPU", on_cuda)) {
  const Finished lifted = expect_same({program("uses_cuda")});
  expect_all_lifted(lifted);
  // Just the arrays that it pinned itself.
  BOOST_TEST(lifted.total(&ProblemReport::direct_executes) == 18);
}

BOOST_AUTO_TEST_CASE(resets_and_closed_descriptors, *needs_simulation()) {
  expect_all_lifted(expect_same(cases("simulated_reset", sim_path())));
  expect_all_lifted(expect_same(cases("closed_descriptors")));
}

BOOST_AUTO_TEST_CASE(exports_are_the_apis_and_the_stated_stand_ins, *needs_simulation()) {
  const auto exports = [](const std::string& library, const std::string& pattern) {
    return matches(run({"nm", "-D", "--defined-only", library}).out, " (" + pattern + ")[@\n]");
  };
  std::set<std::string> wanted =
      matches(run({"cc", "-E", "-xc", FFTLIFT_FFTW_HEADER}).out, R"(\b(fftwf?_\w+) *[(\[])");
  wanted.erase("fftw_complex");
  wanted.erase("fftwf_complex");
  BOOST_REQUIRE(wanted.size() > 140);
  for (const char* library : {FFTLIFT_FFTW_LIBRARIES})
    wanted.merge(exports(library, R"([ds]fftw_\w+_)"));
  for (const std::string prefix : {"fftw_", "fftwf_"})
    wanted.insert({prefix + "copy_plan", prefix + "set_planner_hooks"});
  wanted.merge(
      matches("dfftw_copy_plan_ dfftw_copy_plan__ sfftw_copy_plan_ sfftw_copy_plan__", R"((\w+))"));
  wanted.insert({"dlsym", "__cxa_atexit", "ioctl", "madvise", "process_madvise", "mremap",
                 "syscall", "__asan_default_options", "__gmon_start__"});
  const std::set<std::string> ours =
      exports(build_folder() / "lib" / "libfftlift.so", R"((?!fftlift_|FFTLIFT_)\w\w+)");
  BOOST_TEST(ours == wanted, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(load)

BOOST_AUTO_TEST_CASE(many_threads) { expect_all_lifted(expect_same(cases("many_threads"))); }

BOOST_AUTO_TEST_CASE(plan_cycles_leave_memory_flat) {
  // A report would have to remember each problem.
  const Command command = cases("plan_cycles", is_brief() ? "12000" : "100000");
  const Finished lifted = run(command, preloaded(on_device({{"FFTLIFT_REPORT", ""}})));
  BOOST_TEST(lifted.says("exact flat 1"));
  BOOST_TEST(lifted.err == "");
  const Finished counted = run(cases("plan_cycles", "2000"), preloaded(on_device()));
  BOOST_TEST(counted.total(&ProblemReport::gpu_executes) == 200);
  BOOST_TEST(counted.reports.at(0).usage.allocations <= 2);
}

BOOST_AUTO_TEST_CASE(destroyed_plans_keep_no_memory) {
  expect_same(cases("destroyed_plans"), {{"FFTLIFT_MODE", "auto"}}, false);
}

BOOST_AUTO_TEST_CASE(live_plans_do_not_fill_the_card) {
  const Finished lifted = expect_same(cases("live_plans"));
  expect_all_lifted(lifted);
  BOOST_TEST(lifted.reports.at(0).plans.size() == 1000);
  BOOST_TEST((lifted.reports.at(0).usage.peak_gpu_memory < 64_MiB));
  BOOST_TEST((lifted.reports.at(0).usage.staging_memory <= 256_MiB));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
