// fftlift and CUDA are guests in the program's process.
#include <boost/test/data/test_case.hpp>

#include "support/same_as_plain.h"

namespace fftlift::test {
namespace {

// The simulated device then forks, keeps a thread and a descriptor, and holds pinned pages.
Variables like_cuda() {
  return {{"FFTLIFT_SIM_START_MS", "1"}, {"FFTLIFT_SIM_FILES", "1"}, {"FFTLIFT_SIM_PAGES", "1"}};
}

}  // namespace

namespace data = boost::unit_test::data;

BOOST_AUTO_TEST_SUITE(guest)

BOOST_AUTO_TEST_CASE(fork_handlers_in_either_order) {
  for (const char* order : {"late", "early"}) {
    expect_same(cases("locking_fork_handlers", order));
    expect_same(cases("locking_fork_handlers", order), {{"FFTLIFT_MODE", "auto"}}, false);
  }
}

BOOST_DATA_TEST_CASE(harms_nothing,
                     data::make({"fork_handlers_that_call_fftw", "forks_beside_executes",
                                 "thread_state"}),
                     name) {
  expect_same(cases(name));
}

BOOST_AUTO_TEST_CASE(only_the_driver_sees_its_setting_and_the_users_own_wins) {
  Variables variables{{"FFTLIFT_SIM_QUEUES", "1"}};
  BOOST_TEST(
      (expect_same(cases("environment_after_start"), variables).says("queues '1'") || on_cuda()));
  variables["CUDA_DEVICE_MAX_CONNECTIONS"] = "32";
  BOOST_TEST(
      (expect_same(cases("environment_after_start"), variables).says("queues '32'") || on_cuda()));
}

BOOST_AUTO_TEST_CASE(errno_in_default_mode) {
  expect_same(cases("thread_state"), {{"FFTLIFT_MODE", "auto"}}, false);
}

BOOST_AUTO_TEST_SUITE(unsanitized, *needs_no_sanitizer())

BOOST_AUTO_TEST_CASE(exit_in_a_signal_handler) {
  for (int turn = 0; turn < (on_cuda() ? 2 : 6); ++turn) {
    expect_same(cases("exit_amid_executes"));
    expect_same(cases("exit_amid_executes"), {{"FFTLIFT_MODE", "auto"}}, false);
    BOOST_TEST(!expect_same(cases("exit_amid_malloc"), like_cuda()).says("torn down"));
  }
  BOOST_TEST((on_cuda() || expect_same(cases("thread_state"), like_cuda()).says("torn down")));
}

BOOST_AUTO_TEST_CASE(the_process_ends_with_the_programs_last_thread) {
  const Finished lifted = expect_same(cases("main_thread_ends_first"), like_cuda());
  BOOST_TEST((lifted.says("later 1") && lifted.says("handler 1")));
  BOOST_TEST(lifted.total(&ProblemReport::gpu_executes) == 10);
}

// CUDA's own threads are beyond fftlift's reach.
BOOST_AUTO_TEST_CASE(a_fork_never_finds_a_helper_thread_in_the_allocator, *needs_simulation()) {
  expect_all_lifted(expect_same({program("slow_heap")}));
}

BOOST_AUTO_TEST_CASE(cancellation) {
  for (const char* type : {"deferred", "asynchronous", "late"}) {
    expect_all_lifted(expect_same(cases("cancellation", type)));
    expect_same(cases("cancellation", type), {{"FFTLIFT_MODE", "fftw"}}, false);
  }
}

BOOST_AUTO_TEST_CASE(a_planner_that_never_returns_holds_up_nobody) {
  for (const char* name : {"jump_out_of_planning", "exit_beside_planning"})
    expect_all_lifted(expect_same(cases(name)));
}

BOOST_AUTO_TEST_CASE(small_stacks) { expect_all_lifted(expect_same(cases("small_stacks"))); }

BOOST_AUTO_TEST_CASE(closed_and_reused_descriptors) {
  expect_same(cases("reused_descriptors"));
  const Finished lifted = expect_same(cases("reused_descriptors"), {{"FFTLIFT_SIM_FILES", "1"}});
  BOOST_TEST((lifted.says("closed CUDA's file descriptors") && !lifted.says("torn down")),
             lifted.err);
  BOOST_TEST(lifted.total(&ProblemReport::gpu_executes) == 12);
  BOOST_TEST(lifted.total(&ProblemReport::direct_executes) > 3);
}

BOOST_AUTO_TEST_CASE(tight_limits_are_left_to_the_program) {
  BOOST_TEST(expect_same(cases("tight_limit", "addresses"), {}, false).says("ulimit -v"));
  BOOST_TEST(expect_same(cases("tight_limit", "files"), {}, false).says("ulimit -n"));
}

BOOST_DATA_TEST_CASE(pins_stay_out_of_the_way,
                     data::make({"growing_arena", "own_userfaultfd", "guard_pages"}), name) {
  const Finished lifted = expect_same(cases(name), {{"FFTLIFT_SIM_PAGES", "1"}});
  expect_all_lifted(lifted);
  BOOST_TEST(lifted.total(&ProblemReport::direct_executes) > 8);
}

BOOST_DATA_TEST_CASE(an_old_kernel_pins_nothing,
                     data::make({"growing_arena", "main_thread_ends_first", "exit_amid_malloc"}),
                     name) {
  const Finished lifted =
      expect_same({program("old_kernel"), program("cases"), name}, like_cuda(), true, 1);
  BOOST_TEST(lifted.total(&ProblemReport::direct_executes) == 0);
}

BOOST_AUTO_TEST_CASE(pins_end_when_the_program_loads_cuda) {
  const Finished lifted =
      expect_same(cases("late_cuda", on_cuda() ? FFTLIFT_CUDART : program("liblookalike.so")));
  expect_all_lifted(lifted);
  BOOST_TEST(lifted.total(&ProblemReport::direct_executes) == 5);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
