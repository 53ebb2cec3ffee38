// Where a whole program's transforms run, in the modes that choose.
#include "support/same_as_plain.h"
#include "system/host.h"

namespace fftlift::test {
namespace {

Finished in_default_mode(const char* name, const char* argument, Variables more = {}) {
  more.emplace("FFTLIFT_MODE", "auto");
  return run({program("cases"), name, argument}, preloaded(on_device(more)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(default_mode)

BOOST_AUTO_TEST_CASE(small_and_short_programs_start_nothing) {
  const Finished lifted = in_default_mode("small_plans_start_nothing", "");
  BOOST_TEST(lifted.out == run({program("cases"), "small_plans_start_nothing"}).out);
  BOOST_TEST(lifted.err == "");
  BOOST_TEST(lifted.reports.at(0).plans.at(0).reason.contains("small"));
}

BOOST_AUTO_TEST_CASE(a_long_loop_moves_to_the_gpu_at_the_same_call_each_time) {
  const Finished first = in_default_mode("loop_that_moves", "1000");
  BOOST_TEST(first.says("right 1"));
  BOOST_TEST((first.plan().gpu_executes == 4 && first.plan().executes > 20));
  // Neither the program's pace nor that of CUDA's start has a say.
  const Finished slow =
      in_default_mode("slow_loop_that_moves", "1000", {{"FFTLIFT_SIM_START_MS", "700"}});
  BOOST_TEST(slow.plan().executes == first.plan().executes);
}

BOOST_AUTO_TEST_CASE(a_small_plan_moves_if_waking_its_threads_costs_more) {
  const Finished lifted = in_default_mode("small_plan_with_threads", "20000");
  BOOST_TEST(lifted.says("alone 20000"));
  BOOST_TEST((!lifted.says("threaded 20000") && lifted.plan().gpu_executes == 1), lifted.out);
}

BOOST_AUTO_TEST_CASE(arrays_that_alternate_count_as_coming_back) {
  BOOST_TEST(in_default_mode("alternating_arrays", "100000").plan().gpu_executes == 1);
}

BOOST_AUTO_TEST_CASE(each_plan_is_the_one_that_fftw_would_make) {
  const Finished plain = run({program("cases"), "replanning"});
  BOOST_TEST(plain.says("follows_importing 1"));
  BOOST_TEST(in_default_mode("replanning", "").out == plain.out);
  BOOST_TEST(in_default_mode("replanning", "", {{"FFTLIFT_REPORT", ""}}).out == plain.out);
}

BOOST_AUTO_TEST_CASE(a_program_may_end_while_cuda_starts) {
  for (const char* thread : {"main", "elsewhere"}) {
    // The simulated device ends the process if it is used after its exit handler has run.
    const Finished lifted =
        in_default_mode("end_during_start", thread, {{"FFTLIFT_SIM_START_MS", "500"}});
    BOOST_TEST((lifted.status == 0 && lifted.says("starting 1") && lifted.warnings() == 0),
               lifted.out << lifted.err);
  }
}

BOOST_AUTO_TEST_CASE(measuring_pays_for_the_start_unless_it_is_cut_short) {
  BOOST_TEST(in_default_mode("measured_plan", "-1").plan().gpu_executes == 1);
  BOOST_TEST(in_default_mode("measured_plan", "0.01").plan().gpu_executes == 0);
}

BOOST_AUTO_TEST_CASE(without_a_gpu_it_says_why_once) {
  const Finished lifted = in_default_mode("long_loop", "400", {{"FFTLIFT_DEVICES", "900"}});
  BOOST_TEST(lifted.says("right 1"));
  BOOST_TEST(lifted.warnings() == 1);
  BOOST_TEST(lifted.says("names GPU 900"));
  BOOST_TEST(lifted.plan().reason.contains("names GPU 900"));
}

BOOST_AUTO_TEST_CASE(only_threads_that_overlap_count_as_callers) {
  BOOST_TEST(in_default_mode("thread_pool", "in turn").plan().callers == 1);
  BOOST_TEST(in_default_mode("thread_pool", "at once").plan().callers > 1);
}

BOOST_AUTO_TEST_CASE(mode_steady_gives_the_same_bits_from_the_first_call) {
  const Variables steady{{"FFTLIFT_MODE", "steady"}};
  const Finished restart = in_default_mode("same_input_repeated", "1", steady);
  const Finished whole = in_default_mode("same_input_repeated", "6", steady);
  std::string repeated;
  for (int call = 0; call < 6; ++call) repeated += restart.out;
  BOOST_TEST(whole.out == repeated);
  BOOST_TEST((whole.plan().gpu_executes == 6 && whole.plan().direct_executes > 0));
  BOOST_TEST((whole.total(&ProblemReport::gpu_executes) == 6 && whole.err.empty()));
  BOOST_TEST(in_default_mode("measured_plan", "0.01", steady).plan().gpu_executes == 1);
}

BOOST_AUTO_TEST_CASE(a_childs_route_does_not_depend_on_how_far_its_parents_start_has_got) {
  for (int turn = 0; turn < 10; ++turn) {
    const Finished lifted =
        in_default_mode("fork_after_planning", "", {{"FFTLIFT_MODE", "steady"}});
    BOOST_TEST((lifted.says("child 1") && lifted.says("a child forked after")), lifted.err);
  }
}

BOOST_AUTO_TEST_CASE(a_rank_has_its_gpu_to_itself_unless_its_launcher_had_no_other) {
  const auto sharers = [](const char* launchers_gpus) {
    // The second command keeps the shell alive as the launcher.
    const char* launch =
        "OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=4 CUDA_VISIBLE_DEVICES=2 "
        "LD_PRELOAD=$1 \"$0\" long_loop 1; exit";
    return run({"sh", "-c", launch, program("cases"), preloaded().at("LD_PRELOAD")},
               {{"CUDA_VISIBLE_DEVICES", launchers_gpus}})
        .reports.at(0)
        .resources.sharers;
  };
  BOOST_TEST(sharers("0,1,2,3") == 1);
  BOOST_TEST(sharers("2,3") == 2);
  BOOST_TEST(sharers("2") == 4);
}

BOOST_AUTO_TEST_CASE(openmps_binding_neither_hides_nor_adds_cores, *needs_program("cases_omp")) {
  const Variables bound = preloaded(on_device({{"OMP_PROC_BIND", "true"}}));
  const Finished whole = run({program("cases_omp"), "cores_of_all_threads"}, bound);
  BOOST_TEST(whole.reports.at(0).resources.cores == usable_cores());
  const Finished confined = run({"taskset", "-c", std::to_string(sched_getcpu()),
                                 program("cases_omp"), "cores_of_all_threads"},
                                bound);
  BOOST_TEST((confined.says("cores 1\n") && confined.plan().gpu_executes == 1), confined.out);
  BOOST_TEST(confined.reports.at(0).resources.cores == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
