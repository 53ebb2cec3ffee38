// Each call to the device fails in turn.
#include <dlfcn.h>

#include <csignal>

#include "engine/test_engine.h"
#include "support/conditions.h"

namespace fftlift::test {
namespace {

struct Course {
  const char* shape;
  int gpus;
  const char* memory;
  Route route;
  // The calls of two executes in place that come after the first write. Only there may one stop.
  int most_stops;
};

constexpr std::array courses{Course{"1 16 16", 1, "", Route::gpu, 0},
                             Course{"5 8 8", 1, "6K", Route::gpu, 54},
                             Course{"4 8 8", 2, "", Route::multi_gpu, 6},
                             Course{"1 32 32", 2, "", Route::multi_gpu, 6},
                             Course{"1 16 32", 1, "12K", Route::out_of_core, 190},
                             Course{"1 1 512", 1, "12K", Route::out_of_core, 22}};

Variables failing_at(int call, bool sticky) {
  return {{"FFTLIFT_SIM_FAIL_AT", std::to_string(call)},
          {"FFTLIFT_SIM_STICKY", sticky ? "1" : "0"},
          {"FFTLIFT_SIM_SEED", std::to_string(call)}};
}

// Returns how many of the failures stopped the process.
int fail_each_call(const Course& course, bool in_place) {
  const Command command{program("cases_relinked"), "one_shape",
                        std::string(in_place ? "-" : "") + course.shape};
  const std::string wanted = run(command, {{"FFTLIFT_MODE", "fftw"}}).out;
  int stops = 0;
  for (int call = 1;; call += is_brief() ? 11 : 1) {
    for (const bool sticky : {false, true}) {
      BOOST_TEST_INFO_SCOPE(command[2] << " on " << course.gpus << ", call " << call << ", sticky "
                                       << sticky);
      Variables variables = failing_at(call, sticky);
      variables.emplace("FFTLIFT_GPU_MEMORY", course.memory);
      const Finished lifted = run(command, on_device(variables, course.gpus));
      if (lifted.status == -SIGABRT && lifted.says("partly overwritten")) {
        ++stops;
        continue;
      }
      BOOST_REQUIRE_MESSAGE(lifted.status == 0, lifted.err);
      BOOST_TEST(difference(lifted.out, wanted) == "");
      BOOST_TEST(lifted.warnings() <= (lifted.says("is left out") ? 2 : 1));
      if (!lifted.says("failing now")) {
        BOOST_TEST((lifted.plan().route == course.route && lifted.plan().gpu_executes == 2));
        return stops;
      }
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(faults, *needs_simulation())

BOOST_AUTO_TEST_CASE(out_of_place_always_gets_the_answer) {
  for (const Course& course : courses) BOOST_TEST(fail_each_call(course, false) == 0);
}

BOOST_AUTO_TEST_CASE(in_place_gets_the_answer_or_the_stated_stop) {
  for (const Course& course : courses) {
    // Each call fails twice: once by itself, and once for good.
    const int stops = fail_each_call(course, true);
    BOOST_TEST(stops <= 2 * course.most_stops, course.shape << ": " << stops);
    BOOST_TEST(((stops > 0) == (course.most_stops > 0) || is_brief()), course.shape);
  }
}

// The simulated device ends the process if it is closed with memory or pins left.
BOOST_AUTO_TEST_CASE(nothing_leaks_and_the_input_stays_whole) {
  const auto failures = reinterpret_cast<int (*)()>(
      dlsym(dlopen(sim_path().c_str(), RTLD_NOW), "fftlift_sim_failures"));
  for (const auto& [problem, gpus] :
       {std::pair{"r2c:32x34x3", 2}, {"c2c:64x80", 1}, {"dct2:64,batch=150", 2}}) {
    for (int call = 1, before = -1; failures() != before; call += is_brief() ? 11 : 1) {
      before = failures();
      Trial trial(parse_problem(problem), 1);
      trial.expect();
      try {
        Options options = options_for(gpus);
        options.gpu_memory = 128_KiB;
        TestEngine tester(options, failing_at(call, call % 2 == 0));
        // By the last turn the arrays are pinned.
        for (int turn = 0; turn < 4; ++turn) tester.run(trial.call());
      } catch (const DeviceError&) {
        TestEngine().run(trial.call());
      }
      BOOST_TEST(trial.complaint() == "", problem << ", call " << call);
    }
  }
}

BOOST_AUTO_TEST_CASE(resident_work_is_right_or_reported_lost) {
  for (const char* name : {"steady_loop", "mixed_arrays"}) {
    for (int call = 1;; call += is_brief() ? 11 : 1) {
      const Finished lifted =
          run({program("resident"), name, "1"}, on_device(failing_at(call, true), 2));
      // A transform into a plain array has no other way to report than its NaNs and one line.
      BOOST_TEST((lifted.status == 0 || lifted.says("error 6") || lifted.says("is NaN") ||
                  lifted.says("partly overwritten")),
                 name << " " << call << lifted.out << lifted.err);
      if (!lifted.says("failing now")) break;
    }
  }
}

// A stream's call can fail for want of memory too, such as when CUDA loads a kernel.
BOOST_AUTO_TEST_CASE(resident_work_is_never_repeated_on_half_done_data) {
  for (const int gpus : {1, 2}) {
    int losses = 0;
    for (int call = 1;; call += is_brief() ? 11 : 1) {
      Variables variables = failing_at(call, false);
      variables.insert({{"FFTLIFT_SIM_CAUSE", "memory"}, {"FFTLIFT_MODE", "auto"}});
      const Finished lifted =
          run({program("resident"), "in_place_steps"}, on_device(variables, gpus));
      BOOST_TEST((lifted.status == 0 || lifted.says("error ") || lifted.says("is NaN")),
                 call << lifted.out << lifted.err);
      losses += lifted.says("partly overwritten") ? 1 : 0;
      if (!lifted.says("failing now")) break;
    }
    BOOST_TEST((losses > 0 || is_brief()));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
