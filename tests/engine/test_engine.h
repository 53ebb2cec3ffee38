// An engine of a test's own.
#pragma once

#include <boost/test/unit_test.hpp>

#include "core/notation.h"
#include "engine/engine.h"
#include "support/conditions.h"
#include "support/trial.h"

namespace fftlift::test {

class TestEngine {
 public:
  explicit TestEngine(const Options& options = options_for(), Variables variables = {})
      : environment_((variables.emplace("FFTLIFT_SIM_DEVICES", "8"), variables)),
        engine_(options, {}) {}

  [[nodiscard]] Engine& engine() { return engine_; }

  // Throws unless a GPU ran it.
  Outcome run(const Call& call) { return engine_.execute(call); }

  Outcome check(Trial& trial) {
    BOOST_TEST_INFO_SCOPE(to_text(trial.call().problem));
    trial.expect();
    Outcome outcome = run(trial.call());
    BOOST_TEST(trial.complaint() == "");
    return outcome;
  }

  Schedule check(std::string_view problem) {
    Trial trial(parse_problem(problem), test_seed());
    return check(trial).ran->schedule;
  }

  // Each is run often enough to go through the slots and, if it can be pinned, directly.
  // Returns how many took each route.
  std::map<Route, int> check_random(const Draw& draw, int count, unsigned seed) {
    std::mt19937 random(test_seed() * 1000 + seed);
    std::map<Route, int> routes;
    for (int i = 0; i < count; ++i) {
      const Problem problem = random_problem(random, draw);
      Trial trial(problem, static_cast<unsigned>(random()));
      const Route route = engine_.schedule_for(trial.call().problem)->schedule.route;
      ++routes[route];
      if (route == Route::fftw) continue;
      for (int turn = 0; turn < (i % 4 == 0 ? 4 : 1); ++turn) {
        trial.refill();
        check(trial);
      }
    }
    return routes;
  }

 private:
  ScopedEnvironment environment_;
  Engine engine_;
};

// Making a cuFFT plan takes far longer than simulating a small transform.
inline int draws(int simulated) { return on_cuda() || is_brief() ? simulated / 4 : simulated; }

}  // namespace fftlift::test
