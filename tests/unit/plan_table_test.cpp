#include "runtime/plan_table.h"

#include <boost/test/unit_test.hpp>
#include <random>
#include <thread>

#include "fftw/search.h"
#include "support/setup.h"

namespace fftlift::test {
namespace {

// The table never looks behind a handle.
const void* handle_for(unsigned number) {
  return reinterpret_cast<const void*>(std::uintptr_t{number + 1} * 32);
}

void add_numbered(unsigned number) {
  static const fftw::Library& library =
      *fftw::default_library(Precision::f64, fftw::function_named("execute"));
  auto plan = std::make_unique<PlanInfo>(Problem{}, Arrays{}, number, &library);
  if (number % 100 == 0) plan->state = PlanState::counted;
  fftlift::plan_table.insert(handle_for(number), plan);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(plan_table)

BOOST_AUTO_TEST_CASE(it_grows_under_a_reader_and_loses_nothing) {
  constexpr unsigned most = 100'000;
  PlanTable& table = fftlift::plan_table;
  std::vector<bool> is_live(most);
  std::atomic<int> misses{0};
  add_numbered(most);
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      while (!stop.stop_requested())
        misses += table.find_followed(handle_for(most)) == nullptr ? 1 : 0;
    });
    std::mt19937 random(test_seed());
    for (unsigned turn = 0; turn < 3 * most; ++turn) {
      const auto number = static_cast<unsigned>(random() % most);
      if (is_live[number]) {
        misses += table.remove(handle_for(number))->flags == number ? 0 : 1;
      } else {
        add_numbered(number);
      }
      is_live[number].flip();
    }
  }
  for (unsigned number = 0; number < most; ++number) {
    const std::unique_ptr<PlanInfo> plan = table.remove(handle_for(number));
    misses += (plan ? is_live[number] && plan->flags == number : !is_live[number]) ? 0 : 1;
  }
  BOOST_TEST(misses == 0);
  BOOST_TEST(table.remove(handle_for(most))->is_followed());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
