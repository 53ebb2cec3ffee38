#include "core/pointwise.h"
#include "core/text.h"
#include "support/conditions.h"

namespace fftlift::test {
namespace {

// 0 GPUs is the host. Default mode leaves the programs' own small references with FFTW.
Finished expect_success(const Command& command, int gpus, Variables more = {}) {
  more.emplace("FFTLIFT_MODE", gpus == 0 ? "fftw" : "auto");
  Finished finished = run(command, on_device(more, std::max(gpus, 1)));
  BOOST_TEST(finished.status == 0,
             command[0] << " on " << gpus << ": " << finished.out << finished.err);
  BOOST_TEST((finished.reports.at(0).usage.link_traffic > Bytes{}) == (gpus > 0));
  more["FFTLIFT_REPORT"] = "";
  BOOST_TEST(run(command, on_device(more, std::max(gpus, 1))).status == 0,
             command[0] << " with no report");
  return finished;
}

void expect_resident_example(const Command& command) {
  for (const int gpus : {0, 1, 2}) {
    const Finished finished = expect_success(command, gpus);
    BOOST_TEST(finished.total(&ProblemReport::resident_executes) ==
               (gpus == 0 ? 0 : finished.total(&ProblemReport::executes) / 2));
    BOOST_TEST((finished.reports.at(0).usage.sharded_transforms > 0) == (gpus > 1));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(resident)

BOOST_AUTO_TEST_CASE(arithmetic_in_every_layout) {
  for (const int gpus : {0, 1, 2, 3}) {
    const Finished finished = expect_success({program("resident"), "arithmetic"}, gpus);
    BOOST_TEST(finished.total(&ProblemReport::resident_executes) ==
               (gpus == 0 ? 0 : finished.total(&ProblemReport::executes)));
  }
}

BOOST_AUTO_TEST_CASE(a_loop_moves_and_allocates_nothing) {
  for (const int gpus : {1, 2}) {
    const DeviceUsage once =
        expect_success({program("resident"), "steady_loop", "1"}, gpus).reports.at(0).usage;
    const DeviceUsage often =
        expect_success({program("resident"), "steady_loop", "5"}, gpus).reports.at(0).usage;
    BOOST_TEST((often.link_traffic == once.link_traffic));
    BOOST_TEST(often.allocations == once.allocations);
  }
}

BOOST_AUTO_TEST_CASE(mixed_arrays_misuse_and_filters) {
  for (const char* name : {"mixed_arrays", "misuse", "filters"}) {
    for (const int gpus : {0, 1, 2}) expect_success({program("resident"), name}, gpus);
  }
}

BOOST_AUTO_TEST_CASE(chains_of_pointwise_calls_with_broadcasting) {
  for (const int gpus : {0, 1, 3})
    expect_success({program("resident"), "pointwise", std::to_string(test_seed())}, gpus);
}

BOOST_AUTO_TEST_CASE(reductions_repeat_bit_for_bit) {
  for (const int gpus : {0, 1, 3}) {
    const auto printed = [&](const char* order_of_work) {
      return expect_success({program("resident"), "reductions"}, gpus,
                            {{"FFTLIFT_SIM_SEED", order_of_work}})
          .out;
    };
    BOOST_TEST(printed("1") == printed("2"));
  }
}

BOOST_AUTO_TEST_CASE(r2r_and_partial_transforms_stay_on_the_gpus) {
  for (const int gpus : {1, 2, 3}) {
    const Finished finished = expect_success(
        {program("resident"), "partial_transforms", std::to_string(test_seed())}, gpus);
    BOOST_TEST(std::to_string(finished.total(&ProblemReport::resident_executes)) == finished.out);
  }
}

BOOST_AUTO_TEST_CASE(a_halo_is_not_taken_for_padding) {
  for (const int gpus : {1, 2})
    BOOST_TEST(expect_success({program("resident"), "boxes_with_a_halo"}, gpus)
                   .total(&ProblemReport::resident_executes) == 4);
}

BOOST_AUTO_TEST_CASE(a_small_plans_route_is_known_with_no_report) {
  BOOST_TEST(run({program("resident"), "route"},
                 on_device({{"FFTLIFT_MODE", "auto"}, {"FFTLIFT_REPORT", ""}}))
                 .out == "gpu");
}

BOOST_AUTO_TEST_CASE(vector_fields) {
  for (const int gpus : {0, 1, 2}) {
    const Finished finished = expect_success({program("resident"), "vector_fields"}, gpus);
    BOOST_TEST(finished.total(&ProblemReport::resident_executes) == (gpus == 0 ? 0 : 3));
  }
}

BOOST_AUTO_TEST_CASE(vector_fields_in_fortran, *needs_program("resident_fields")) {
  for (const int gpus : {0, 1, 2}) {
    const Finished finished =
        run({program("resident_fields")},
            on_device({{"FFTLIFT_MODE", gpus == 0 ? "fftw" : "auto"}}, std::max(gpus, 1)));
    BOOST_TEST((finished.status == 0 && finished.warnings() == 0), finished.err);
  }
}

BOOST_AUTO_TEST_CASE(a_freed_array_is_detached) {
  for (const int gpus : {0, 1, 2}) {
    const Finished finished = expect_success({program("resident"), "freed_arrays"}, gpus);
    BOOST_TEST((finished.warnings() == 1 && finished.says("freed without fftlift_release")),
               finished.err);
  }
}

BOOST_AUTO_TEST_CASE(a_forgotten_send_is_named) {
  BOOST_TEST(expect_success({program("resident"), "forgotten_send"}, 1).says("call fftlift_send"));
}

BOOST_AUTO_TEST_CASE(verifying_poisons_stale_host_copies) {
  for (const int gpus : {0, 1, 2}) {
    for (const char* name : {"forgotten_fetch", "mixed_arrays", "vector_fields", "work_at_exit"})
      BOOST_TEST(
          expect_success({program("resident"), name}, gpus, {{"FFTLIFT_VERIFY", "1"}}).warnings() ==
          0);
  }
}

BOOST_AUTO_TEST_CASE(verifying_checks_resident_executes) {
  for (const int gpus : {1, 2}) {
    const Finished finished =
        expect_success({program("resident"), "arithmetic"}, gpus, {{"FFTLIFT_VERIFY", "1"}});
    for (const ProblemReport& plan : finished.reports.at(0).plans) {
      BOOST_TEST((plan.verification.executes == plan.executes &&
                  plan.resident_executes == plan.executes && plan.verification.mismatches == 0),
                 plan.problem);
    }
  }
}

BOOST_AUTO_TEST_CASE(verifying_replaces_a_wrong_resident_result, *needs_simulation()) {
  const Variables unreported{{"FFTLIFT_MODE", "auto"},
                             {"FFTLIFT_REPORT", ""},
                             {"FFTLIFT_VERIFY", "1"},
                             {"FFTLIFT_SIM_WRONG", "element"}};
  BOOST_TEST(run({program("resident"), "route"}, on_device(unreported)).says("MISMATCH"));
  BOOST_TEST(expect_success({program("resident"), "steady_loop", "2"}, 1,
                            {{"FFTLIFT_VERIFY", "1"}, {"FFTLIFT_SIM_WRONG", "element"}})
                 .says("MISMATCH"));
}

BOOST_AUTO_TEST_CASE(neighbouring_pointwise_calls_are_one_kernel, *needs_simulation()) {
  const auto kernels = [](const char* steps) {
    const std::string trace =
        expect_success({program("wave"), "8", steps}, 1, {{"FFTLIFT_SIM_TRACE", "1"}}).err;
    for (const char* name : {"upload", "compute", "download"}) BOOST_TEST(trace.contains(name));
    return std::ranges::count(split(trace, "\n"), "simulated device: range pointwise");
  };
  // Of nine calls a step, the last four that update the pressure are fused.
  BOOST_TEST(kernels("3") - kernels("2") == 6);
}

BOOST_AUTO_TEST_CASE(too_little_memory) {
  expect_success({program("resident"), "too_large"}, 1, {{"FFTLIFT_GPU_MEMORY", "1M"}});
}

BOOST_AUTO_TEST_CASE(forks_and_resets_are_reported) {
  expect_success({program("resident"), "out_of_reach", on_cuda() ? "" : sim_path()}, 1);
}

BOOST_AUTO_TEST_CASE(arrays_survive_into_exit_handlers) {
  for (const int gpus : {0, 1, 2})
    BOOST_TEST(expect_success({program("resident"), "work_at_exit"}, gpus).says("checked"));
}

BOOST_AUTO_TEST_CASE(attaching_while_the_driver_forks, *needs_no_sanitizer()) {
  expect_success({program("resident"), "steady_loop", "1"}, 1, {{"FFTLIFT_SIM_START_MS", "1"}});
}

BOOST_AUTO_TEST_CASE(peers_that_lose_data_exchange_none, *needs_simulation()) {
  const Finished finished =
      expect_success({program("resident"), "arithmetic"}, 2, {{"FFTLIFT_SIM_PEERS", "lossy"}});
  BOOST_TEST((finished.warnings() == 1 && finished.says("lose data")), finished.err);
}

BOOST_AUTO_TEST_CASE(without_a_gpu_it_runs_on_the_host) {
  const Finished finished =
      run({program("resident"), "arithmetic"}, {{"FFTLIFT_BACKEND", "/none.so"}});
  BOOST_TEST(finished.status == 0);
  BOOST_TEST(finished.warnings() == 1);
}

BOOST_AUTO_TEST_CASE(wave_example) { expect_resident_example({program("wave"), "36", "2"}); }

BOOST_AUTO_TEST_CASE(navier_stokes_example) {
  for (const int gpus : {0, 1, 2}) {
    const Finished finished = expect_success({program("navier_stokes"), "32", "1"}, gpus);
    BOOST_TEST(finished.total(&ProblemReport::resident_executes) == (gpus == 0 ? 0 : 12));
  }
}

BOOST_AUTO_TEST_CASE(navier_stokes_moves_only_scalars) {
  for (const int gpus : {1, 2}) {
    const auto usage = [&](const char* steps) {
      const Command command{program("navier_stokes"), "32", steps};
      return run(command, on_device({{"FFTLIFT_MODE", "auto"}}, gpus)).reports.at(0).usage;
    };
    const DeviceUsage once = usage("1");
    const DeviceUsage twice = usage("2");
    BOOST_TEST((twice.link_traffic - once.link_traffic == Bytes{sizeof(Scalar)} * 3 * gpus));
    BOOST_TEST(twice.allocations == once.allocations);
  }
}

BOOST_AUTO_TEST_CASE(split_step_example) {
  expect_resident_example({program(on_cuda() ? "split_step" : "split_step_host")});
}

BOOST_AUTO_TEST_CASE(poisson_example, *needs_program("poisson")) {
  expect_resident_example({program("poisson")});
}

BOOST_AUTO_TEST_CASE(row_filter_example) {
  for (const int gpus : {0, 1, 2}) expect_success({program("row_filter"), "200", "5"}, gpus);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
