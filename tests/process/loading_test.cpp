// Each caller keeps the FFTW that it would have had, and each handle is that FFTW's own.
#include <boost/test/data/test_case.hpp>

#include "support/same_as_plain.h"
#include "system/files.h"

namespace fftlift::test {
namespace {

Command host(const char* name, const std::string& argument = "") {
  return {program("host"), name, argument};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(loading, *needs_no_sanitizer())

BOOST_DATA_TEST_CASE(modules_keep_their_own_fftw,
                     boost::unit_test::data::make({"two_fftws", "early_pointers", "global_fftw",
                                                   "global_lookalike_later", "deep_binding",
                                                   "unloading", "other_lookups"}),
                     name) {
  expect_all_lifted(expect_same(host(name)));
}

BOOST_AUTO_TEST_CASE(also_when_they_are_bound_at_first_use) {
  expect_all_lifted(expect_same(host("two_fftws", "lazy")));
}

BOOST_AUTO_TEST_CASE(fftw_by_handle_gets_the_gpu) {
  for (const char* binding : {"usual", "deep"}) {
    const Finished lifted = expect_same(host("by_handle", binding));
    expect_all_lifted(lifted);
    BOOST_TEST(lifted.total(&ProblemReport::executes) == 2);
  }
}

BOOST_AUTO_TEST_CASE(a_relinked_module_gets_the_systems_fftw) {
  const std::string plain = run(host("relinked_module", "libmodule.so")).out;
  for (const Variables& variables : {on_device(), preloaded(on_device())}) {
    const Finished lifted = run(host("relinked_module", "libmodule_relinked.so"), variables);
    BOOST_TEST((lifted.status == 0 && lifted.out == plain), lifted.err);
    BOOST_TEST(lifted.total(&ProblemReport::gpu_executes) > 0);
  }
}

BOOST_AUTO_TEST_CASE(a_relinked_program_is_not_given_a_lookalike) {
  for (const char* name : {"double_planners", "services"}) {
    for (const Variables& variables : {on_device(), preloaded(on_device())}) {
      const Finished lifted = run({program("cases_beside_lookalike"), name}, variables);
      BOOST_TEST(difference(lifted.out, run(cases(name)).out) == "");
      expect_all_lifted(lifted);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_relinked_program_finds_crays_names) {
  const TemporaryFolder folder;
  for (const std::string part : {"", "_threads"}) {
    std::filesystem::create_symlink(program("libfftwB" + part + ".so.3"),
                                    folder / ("libfftw3" + part + ".so.mpi31.3"));
  }
  const Finished lifted = run({program("cases_relinked"), "loaded_fftws"},
                              on_device({{"LD_LIBRARY_PATH", folder.path()}}));
  BOOST_TEST(
      (lifted.status == 0 && lifted.says("libfftwB_threads.so") && !lifted.says("libfftw3.so")),
      lifted.out << lifted.err);
}

BOOST_AUTO_TEST_CASE(a_newer_fftw_beside_an_older_one,
                     *needs("FFTLIFT_TEST_NEWER_FFTW", [] { return !newer_fftw().empty(); })) {
  for (const char* name : {"two_fftws", "by_handle"})
    expect_all_lifted(expect_same(host(name), {{"LD_LIBRARY_PATH", newer_fftw()}}));
  BOOST_TEST(
      expect_same(cases("unseen_destroys"), {{"LD_LIBRARY_PATH", newer_fftw()}}).says("reused"));
}

BOOST_AUTO_TEST_CASE(transforms_in_a_constructor_stay_on_fftw) {
  for (const auto& [name, lifts] : {std::pair{"at_load", 1}, {"at_later_load", 2}}) {
    const Finished lifted = expect_same(host(name));
    BOOST_TEST(lifted.says("right 20"));
    BOOST_TEST(lifted.total(&ProblemReport::gpu_executes) == lifts);
  }
}

BOOST_AUTO_TEST_CASE(also_in_a_relinked_modules_constructor) {
  for (const Variables& variables : {on_device(), preloaded(on_device())}) {
    const Finished lifted = run(host("relinked_at_load"), variables);
    BOOST_TEST((lifted.status == 0 && lifted.total(&ProblemReport::executes) == 20), lifted.err);
  }
}

BOOST_AUTO_TEST_CASE(unseen_code_may_execute_destroy_and_clean_up) {
  BOOST_TEST(expect_same(cases("unseen_executes")).total(&ProblemReport::executes) == 2);
  const Finished lifted = expect_same(cases("unseen_destroys"));
  BOOST_TEST(lifted.says("reused"));
  BOOST_TEST(lifted.total(&ProblemReport::executes) == 4);
}

BOOST_AUTO_TEST_CASE(a_program_built_with_address_sanitizer) {
  const TemporaryFolder folder;
  const std::string program = R"(#include <fftw3.h>
    int main(void) {
      static fftw_complex a[8];
      fftw_destroy_plan(fftw_plan_dft_1d(8, a, a, -1, FFTW_ESTIMATE));
      fftw_cleanup();
    })";
  for (const char* more : {"", "const char* __asan_default_options(void) { return \"\"; }"}) {
    replace_file(folder / "program.c", program + more);
    compile({"-fsanitize=address", folder / "program.c", "-o", folder / "program", "-lfftw3"});
    const Finished lifted = run({"setarch", "-R", fftlift_command(), "run", folder / "program"});
    BOOST_TEST((lifted.status == 0 && lifted.reports.size() == 1), lifted.err);
  }
}

BOOST_AUTO_TEST_SUITE_END()

// A plan that was asked to be measured never settles on the CPU unmeasured.
BOOST_AUTO_TEST_SUITE(measuring)

BOOST_AUTO_TEST_CASE(after_a_fork) {
  BOOST_TEST(expect_same(cases("measured_then_forked")).total(&ProblemReport::gpu_executes) == 4);
}

BOOST_AUTO_TEST_CASE(and_planning_it_again_leaves_the_arrays_alone) {
  expect_same(cases("planned_again_after_a_fork"));
}

BOOST_AUTO_TEST_CASE(so_does_planning_a_part_of_it) {
  const TemporaryFolder folder;
  run(cases("save_measured", folder / "wisdom"), preloaded(on_device()));
  BOOST_TEST(run(cases("part_of_a_measured_plan"), preloaded(on_device())).says("child 1"));
  BOOST_TEST(
      run(cases("part_of_a_measured_plan", folder / "wisdom"), preloaded({})).says("child 1"));
}

BOOST_AUTO_TEST_CASE(on_a_small_stack_and_beside_another_planner, *needs_no_sanitizer()) {
  expect_same(cases("measured_in_a_cramped_child"));
}

BOOST_AUTO_TEST_CASE(at_once_if_the_programs_own_threads_run_it) {
  expect_all_lifted(expect_same(cases("measured_with_programs_threads")));
}

BOOST_AUTO_TEST_CASE(once_for_all_children) {
  BOOST_TEST(run(cases("children_in_turn"), preloaded(on_device())).out == "exact measurings 1\n");
}

BOOST_AUTO_TEST_CASE(after_a_failure_and_beside_a_planning_thread, *needs_simulation()) {
  for (const char* planner : {"seen", "unseen"}) {
    const Finished lifted =
        expect_same(cases("measured_beside_planning", planner),
                    {{"FFTLIFT_SIM_FAIL_AT", "60"}, {"FFTLIFT_SIM_STICKY", "1"}});
    BOOST_TEST(lifted.says("the GPU failed"));
  }
}

BOOST_AUTO_TEST_CASE(from_wisdom_that_was_saved_on_a_gpu) {
  const TemporaryFolder folder;
  expect_all_lifted(run(cases("save_measured", folder / "wisdom"), preloaded(on_device())));
  const Command load = cases("load_measured", folder / "wisdom");
  BOOST_TEST(run(load).says("planned 0"));
  for (const Variables& variables : {Variables{{"FFTLIFT_MODE", "fftw"}},
                                     {{"FFTLIFT_MODE", "auto"}, {"FFTLIFT_REPORT", ""}},
                                     {{"FFTLIFT_BACKEND", "/none.so"}}}) {
    const Finished lifted = run(load, preloaded(on_device(variables)));
    BOOST_TEST((lifted.status == 0 && !lifted.says("measured 0")), lifted.out);
  }
  const Finished on_gpu = run(load, preloaded(on_device()));
  BOOST_TEST((on_gpu.status == 0 && !on_gpu.says("measured 1")), on_gpu.out);
}

BOOST_AUTO_TEST_CASE(when_it_is_asked_for_its_cost) {
  expect_all_lifted(expect_same(cases("cost_of_measured")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
