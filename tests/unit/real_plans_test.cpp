// What fftlift does with the real FFTW's plans, on random problems.
#include <fftw3.h>

#include <boost/test/unit_test.hpp>
#include <map>

#include "core/notation.h"
#include "fftw/deferred_plan.h"
#include "fftw/fingerprint.h"
#include "fftw/search.h"
#include "support/setup.h"
#include "support/trial.h"

namespace fftlift::test {

BOOST_AUTO_TEST_SUITE(real_plans)

// With no time limit, since FFTW leaks r2r plans when one runs out.
BOOST_AUTO_TEST_CASE(a_plan_measured_on_scratch_arrays_suits_the_real_ones) {
  std::mt19937 random(test_seed());
  int measured = 0;
  for (int turn = 0; turn < 80; ++turn) {
    Trial trial(with_positive_strides(random_problem(random, {.most_rank = 3, .elements = 500})),
                1);
    const auto& [problem, arrays] = trial.call();
    const fftw::Library& library =
        *fftw::default_library(problem.precision, fftw::function_named("execute"));
    const fftw::Client client(library);
    if (!client.plan(problem, arrays, FFTW_ESTIMATE)) continue;
    trial.expect();
    fftw::DeferredPlan deferred(library, problem, arrays, FFTW_MEASURE);
    deferred.measure();
    BOOST_REQUIRE_MESSAGE(deferred.measured() != nullptr, to_text(problem));
    deferred.measured()->execute(arrays);
    BOOST_TEST(trial.error() < 100, to_text(problem));
    ++measured;
  }
  BOOST_TEST(measured > 40);
}

BOOST_AUTO_TEST_CASE(a_fingerprint_tells_plans_apart_and_does_not_change) {
  std::vector<std::byte> memory(4096);
  std::map<fftw::Fingerprint, std::string> seen;
  for (const char* text :
       {"c2c:8", "c2c:8,backward", "c2c:16", "c2c:8,batch=2", "c2c:8,stride=2", "c2c:4x2", "r2c:8",
        "c2r:8", "dct2:8", "dct3:8", "dct2+dst2:4x4", "dct2+dst3:4x4"}) {
    for (const std::size_t out : {1024U, 2048U}) {
      const Arrays arrays{{memory.data()}, {&memory[out]}};
      const auto fingerprint = [&] {
        const auto plan = fftw::Client::real().plan(parse_problem(text), arrays, FFTW_ESTIMATE);
        if (plan) plan->execute(arrays);
        return plan ? fftw::fingerprint_of(fftw::Vendor::fftw, plan->handle())
                    : fftw::Fingerprint{};
      };
      const auto [known, is_new] = seen.emplace(fingerprint(), text);
      BOOST_TEST(is_new, text << " looks like " << known->second);
      BOOST_TEST((fingerprint() == known->first), text);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
