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
