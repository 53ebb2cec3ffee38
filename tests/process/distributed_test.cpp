// fftw_mpi programs, against the same programs on plain FFTW.
#include <fmt/format.h>

#include "support/same_as_plain.h"

namespace fftlift::test {
namespace {

Command words_of(const std::string& text) {
  Command words;
  for (const std::string_view word : split(text, " ")) words.emplace_back(word);
  return words;
}

// A job whose ranks may each have their own settings.
struct Job {
  int ranks;
  std::string arguments;
  std::string name = "distributed";

  // `last_only` are NAME=VALUE words for the last rank.
  [[nodiscard]] Command command(const std::string& last_only = "") const {
    Command all{name == "distributed_mpich" ? program("mpich/mpiexec.hydra") : "mpirun"};
    const auto add = [&](int count, const std::string& settings) {
      all.append_range(words_of(fmt::format("-n {} env{}", count, settings)));
      all.push_back(program(name));
      all.append_range(words_of(arguments));
    };
    add(last_only.empty() ? ranks : ranks - 1, "");
    if (last_only.empty()) return all;
    all.emplace_back(":");
    add(1, " " + last_only);
    return all;
  }

  [[nodiscard]] Finished lifted(const Variables& more = {}, int gpus = 1,
                                const std::string& last_only = "") const {
    const Variables variables = on_device(mpirun_anywhere(more), gpus);
    return run(command(last_only), name.ends_with("_relinked") ? variables : preloaded(variables));
  }

  [[nodiscard]] const std::string& plain() const {
    static std::map<Command, std::string> outputs;
    std::string& out = outputs[command()];
    if (out.empty()) {
      const Job unlinked{ranks, arguments, replaced(name, "_relinked", "")};
      const Finished finished = run(unlinked.command(), mpirun_anywhere());
      BOOST_REQUIRE_MESSAGE(finished.status == 0 && !finished.out.empty(), finished.err);
      out = finished.out;
    }
    return out;
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): most callers want only its checks
  Finished expect_same(const Variables& more = {}, int gpus = 1,
                       const std::string& last_only = "") const {
    BOOST_TEST_INFO_SCOPE(name << " " << arguments << " on " << ranks << " ranks " << last_only);
    const std::string& wanted = plain();
    Finished finished = lifted(more, gpus, last_only);
    BOOST_TEST(finished.status == 0, finished.err);
    BOOST_TEST(difference(finished.out, wanted) == "");
    return finished;
  }
};

Job drawn(int ranks, unsigned salt, const std::string& name = "distributed", int longest = 14) {
  const int count = longest > 14 ? 6 : 30;
  return {ranks, fmt::format("random {} {} {}", test_seed() * 100 + salt, count, longest), name};
}

Index gpu_executes(const Finished& finished) {
  return finished.total(&ProblemReport::gpu_executes);
}

// Every execute ran on a GPU, and some for this reason.
void expect_route(const Finished& finished, std::string_view reason) {
  expect_all_lifted(finished);
  const auto gives_reason = [&](const ProblemReport& plan) { return plan.reason.contains(reason); };
  BOOST_TEST(std::ranges::any_of(finished.reports.at(0).plans, gives_reason), reason);
}

const Job small_job{3, "repeat 1 9 8 6 0 2"};

// Returns how many of the failures stopped the job.
int fail_each_call(const Job& job, const Variables& variables) {
  int stops = 0;
  // The start makes about a dozen calls, which the suite of faults has failed one by one.
  for (int call = 1;; call += call < 12 ? 5 : 1) {
    const Finished lifted = job.lifted(
        variables, 1, fmt::format("FFTLIFT_SIM_FAIL_AT={} FFTLIFT_SIM_STICKY={}", call, call % 2));
    BOOST_TEST_INFO_SCOPE(job.arguments << ", call " << call << ": " << lifted.err);
    if (!lifted.says("failing now")) {
      BOOST_TEST(gpu_executes(lifted) == job.ranks);
      return stops;
    }
    const bool has_stopped = lifted.status != 0 && lifted.says("partly overwritten");
    stops += has_stopped ? 1 : 0;
    BOOST_TEST(
        (has_stopped || (lifted.status == 0 && difference(lifted.out, job.plain()).empty())));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mpi, *needs_program("distributed"))

BOOST_AUTO_TEST_CASE(ranks_that_share_one_gpu) {
  for (int ranks = 1; ranks <= 5; ++ranks) {
    const Job job = drawn(ranks, static_cast<unsigned>(ranks),
                          ranks % 2 == 0 ? "distributed_float" : "distributed");
    expect_route(job.expect_same(), "side by side on one GPU");
  }
  expect_route(drawn(3, 6, "distributed_relinked").expect_same(), "side by side");
}

BOOST_AUTO_TEST_CASE(several_gpus_on_a_node) {
  expect_route(drawn(2, 2, "distributed_float").expect_same({}, 2), "exchange between their GPUs");
  expect_route(drawn(5, 5).expect_same({}, 3), "3 groups");
}

BOOST_AUTO_TEST_CASE(several_nodes) {
  expect_route(drawn(3, 3).expect_same({{"FFTLIFT_NODE_RANKS", "1"}}), "exchange through MPI");
  expect_route(drawn(4, 4, "distributed_float").expect_same({{"FFTLIFT_NODE_RANKS", "2"}}),
               "2 groups");
  expect_route(drawn(5, 5).expect_same({}, 3, "FFTLIFT_NODE_RANKS=3"), "GPUs and through MPI");
}

BOOST_AUTO_TEST_CASE(slabs_of_many_messages_on_pinned_arrays) {
  const Finished lifted =
      Job{3, "repeat 0 3 3 81920 1 6"}.expect_same({{"FFTLIFT_NODE_RANKS", "1"}});
  expect_route(lifted, "through MPI");
  BOOST_TEST(lifted.total(&ProblemReport::direct_executes) > 0);
  expect_route(Job{4, "repeat 2 64 48 126 0 6"}.expect_same({{"FFTLIFT_NODE_RANKS", "2"}}),
               "2 groups");
}

BOOST_AUTO_TEST_CASE(out_of_core) {
  for (const int ranks : {1, 3})
    expect_route(drawn(ranks, 7, "distributed", 40).expect_same({{"FFTLIFT_GPU_MEMORY", "64K"}}),
                 "streams");
}

BOOST_AUTO_TEST_CASE(each_byte_crosses_the_link_once_each_way_in_bounded_memory) {
  const Finished lifted = Job{4, "repeat 0 64 64 64 0 3"}.expect_same();
  constexpr Bytes data = 4_MiB;
  Bytes traffic;
  Bytes memory;
  for (const Report& report : lifted.reports) {
    traffic += report.usage.link_traffic;
    memory += report.usage.peak_gpu_memory;
  }
  BOOST_TEST((traffic / data == 6));
  BOOST_TEST((data <= memory && memory <= data * 4));
}

BOOST_AUTO_TEST_CASE(mpich, *needs_program("distributed_mpich")) {
  for (int ranks = 1; ranks <= 5; ++ranks) {
    const Variables nodes{{"FFTLIFT_NODE_RANKS", std::to_string(ranks % 3 + 1)}};
    expect_all_lifted(
        Job{ranks, fmt::format("random {} 4 14", test_seed() * 100 + static_cast<unsigned>(ranks)),
            "distributed_mpich"}
            .expect_same(nodes));
  }
  BOOST_TEST(gpu_executes(Job{2, "other_calls", "distributed_mpich"}.expect_same()) == 6);
  BOOST_TEST(Job({2, "late_destroy", "distributed_mpich"}).lifted().status == 0);
}

BOOST_AUTO_TEST_CASE(fortran, *needs_program("distributed_fortran")) {
  for (const char* name : {"distributed_fortran", "distributed_fortran_relinked"})
    expect_route(Job{2, "none", name}.expect_same(), "side by side");
}

BOOST_AUTO_TEST_CASE(a_module_that_brings_mpi_with_it) {
  const Job job{2, program("libdistributed_module.so") + " other_calls", "plugin_host"};
  BOOST_TEST(gpu_executes(job.expect_same()) == 6);
}

BOOST_AUTO_TEST_CASE(rows_transposes_and_wisdom) {
  const Finished lifted = Job{2, "other_calls"}.expect_same();
  BOOST_TEST(gpu_executes(lifted) == 6);
  const auto& plans = lifted.reports.at(0).plans;
  BOOST_TEST(plans.at(0).problem == "c2c:256,mpi=2");
  BOOST_TEST(plans.at(0).reason == "it is a distributed 1D transform");
  BOOST_TEST(plans.at(1).problem == "transpose:32x16,mpi=2");
  BOOST_TEST(plans.at(1).reason.contains("bare transpose"));
}

BOOST_AUTO_TEST_CASE(a_plan_is_destroyed_after_mpi_has_ended) {
  const Finished lifted = Job{2, "late_destroy"}.lifted();
  BOOST_TEST(lifted.status == 0, lifted.err);
  BOOST_TEST(gpu_executes(lifted) == 2);
}

BOOST_AUTO_TEST_CASE(two_threads_execute_at_once) {
  BOOST_TEST(gpu_executes(Job{2, "two_threads"}.expect_same()) > 0);
}

BOOST_AUTO_TEST_CASE(attached_arrays) {
  const Job job{2, "attached_arrays"};
  BOOST_TEST(gpu_executes(job.expect_same()) == 2);
  BOOST_TEST(gpu_executes(job.expect_same({{"FFTLIFT_VERIFY", "1"}, {"FFTLIFT_MODE", "fftw"}})) ==
             0);
}

BOOST_AUTO_TEST_CASE(one_rank_can_keep_all_on_fftw) {
  for (const char* setting :
       {"FFTLIFT_MODE=fftw", "FFTLIFT_MODE=auto", "FFTLIFT_BACKEND=/nonexistent"}) {
    const Finished lifted = small_job.expect_same({}, 1, setting);
    BOOST_TEST(gpu_executes(lifted) == 0);
    BOOST_TEST(lifted.plan().reason == "rank 2 leaves it on FFTW");
  }
}

BOOST_AUTO_TEST_CASE(a_rank_without_fftlift) {
  const Finished lifted = small_job.expect_same({}, 1, "LD_PRELOAD=");
  BOOST_TEST(gpu_executes(lifted) == 0);
  BOOST_TEST(lifted.says("some ranks run without fftlift"));
}

BOOST_AUTO_TEST_CASE(no_plugin) {
  const TemporaryFolder folder;
  std::filesystem::copy(build_folder() / "lib/libfftlift.so.0", folder / "libfftlift.so");
  const Finished lifted =
      Job{1, small_job.arguments}.expect_same({{"LD_PRELOAD", folder / "libfftlift.so"}});
  BOOST_TEST((lifted.warnings() == 1 && lifted.says("without the plug-in for this MPI")));
  BOOST_TEST(lifted.plan().executes == 2);
}

BOOST_AUTO_TEST_CASE(verifying_when_any_rank_asks) {
  const Finished lifted = drawn(3, 3).expect_same({}, 1, "FFTLIFT_VERIFY=1");
  expect_all_lifted(lifted);
  for (const ProblemReport& plan : lifted.reports.at(0).plans)
    BOOST_TEST((plan.verification.executes == plan.executes && plan.verification.mismatches == 0));
}

BOOST_AUTO_TEST_CASE(memory_is_shared_again_after_a_long_pause) {
  const Finished lifted = Job{2, "repeat 0 8 8 8 0 2 9"}.lifted();
  BOOST_TEST(difference(lifted.out, Job({2, "repeat 0 8 8 8 0 2"}).plain()) == "");
  expect_all_lifted(lifted);
  BOOST_TEST(lifted.reports.at(0).usage.allocations == 2);
}

BOOST_AUTO_TEST_CASE(the_example_solver, *needs_program("phase_separation")) {
  const Finished lifted = Job{3, "16 40", "phase_separation"}.expect_same();
  BOOST_TEST(gpu_executes(lifted) == 3 * 81);
}

BOOST_AUTO_TEST_CASE(bench_and_the_forecast) {
  const Finished timed = run({"mpirun", "-n", "2", fftlift_command(), "bench", "--peers", "none",
                              "--estimate", "r2c:16^3,mpi,transposed-out"},
                             on_device(mpirun_anywhere()));
  BOOST_TEST((timed.status == 0 && timed.says("mpi=2,transposed-out") && timed.says("  gpu ") &&
              timed.says("e-16")),
             timed.out << timed.err);
  const Finished summed = run({"mpirun", "-n", "2", fftlift_command(), "run", "--summary", "--",
                               program("phase_separation"), "96", "5"},
                              mpirun_anywhere({{"FFTLIFT_MODE", "fftw"}}));
  BOOST_TEST((summed.says("c2r:96x96x96,inplace,mpi=2,transposed-in") && summed.says("2 ranks") &&
              summed.says("expect")),
             summed.err);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(mpi_faults, *needs_program("distributed") * needs_simulation())

BOOST_AUTO_TEST_CASE(memory_that_cannot_be_shared) {
  expect_route(small_job.expect_same({{"FFTLIFT_SIM_SHARING", "none"}}),
               "3 groups of ranks, which exchange through MPI");
  for (const Variables& fault :
       {Variables{{"FFTLIFT_SIM_SHARING", "gpu"}}, Variables{{"FFTLIFT_SIM_PEERS", "lossy"}}})
    expect_route(small_job.expect_same(fault, 2), "2 groups of ranks, which exchange through MPI");
}

BOOST_AUTO_TEST_CASE(gpus_dealt_in_turn) {
  expect_route(drawn(5, 5).expect_same({{"FFTLIFT_DEVICES", ""}}, 2), "2 groups");
}

BOOST_AUTO_TEST_CASE(a_rank_with_too_little_memory) {
  const Job job{2, "repeat 0 16 16 16 1 2"};
  expect_route(job.expect_same({}, 2, "FFTLIFT_SIM_MEMORY=40K"), "streams");
  BOOST_TEST(gpu_executes(job.expect_same({}, 2, "FFTLIFT_SIM_TAKEN=4G")) == 0);
}

BOOST_AUTO_TEST_CASE(a_wrong_gpu_is_caught_on_all_ranks) {
  const Finished lifted =
      small_job.expect_same({{"FFTLIFT_VERIFY", "1"}, {"FFTLIFT_SIM_WRONG", "element"}});
  for (const Report& report : lifted.reports)
    BOOST_TEST(report.plans.at(0).verification.mismatches == 2);
}

BOOST_AUTO_TEST_CASE(default_mode_moves_all_ranks_at_the_same_call) {
  const Finished lifted = Job{2, "repeat 0 64 64 64 0 400"}.lifted({{"FFTLIFT_MODE", "auto"}});
  BOOST_TEST((lifted.plan().gpu_executes > 0 && lifted.plan().gpu_executes < 400));
  BOOST_TEST(gpu_executes(lifted) == 2 * lifted.plan().gpu_executes);
}

BOOST_AUTO_TEST_CASE(each_call_of_one_rank_fails_in_turn) {
  BOOST_TEST(fail_each_call({2, "repeat 1 4 4 4 0 1"}, {{"FFTLIFT_NODE_RANKS", "1"}}) == 0);
  BOOST_TEST(fail_each_call({2, "repeat 0 4 4 4 1 1"}, {}) <= 3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
