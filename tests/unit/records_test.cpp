#include "runtime/records.h"

#include <boost/test/unit_test.hpp>

namespace fftlift::test {

BOOST_AUTO_TEST_SUITE(records)

BOOST_AUTO_TEST_CASE(gains_outlast_thousands_of_other_problems) {
  Records records(false);
  const auto of_length = [&](Index length) { return records.of({.axes = {{length}}}); };
  Router(Mode::automatic, {}).route({{Seconds{0.01}}, {{}, 1}}, {}, of_length(1)->history);
  const std::weak_ptr<Record> without_gains = of_length(2);
  for (Index length = 3; length < 5000; ++length) of_length(length);
  BOOST_TEST((of_length(1)->history.has_gains() && without_gains.expired()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
