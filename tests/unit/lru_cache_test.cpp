#include "engine/lru_cache.h"

#include <boost/test/unit_test.hpp>
#include <future>

namespace fftlift::test {

BOOST_AUTO_TEST_SUITE(lru_cache)

BOOST_AUTO_TEST_CASE(a_value_in_the_making_holds_up_only_those_who_want_it) {
  LruCache<int, int> cache(1);
  std::promise<void> begun;
  std::promise<void> may_end;
  const auto get = [&](int key, auto make) {
    return std::async(std::launch::async, [&cache, key, make] {
      return *cache.get(key, [&] { return std::make_shared<int>(make()); });
    });
  };
  auto slow = get(1, [&] { return begun.set_value(), may_end.get_future().wait(), 10; });
  begun.get_future().wait();
  auto other = get(2, [] { return 20; });
  BOOST_TEST((other.wait_for(std::chrono::seconds(60)) == std::future_status::ready));
  auto same = get(1, [] { return -1; });
  may_end.set_value();
  BOOST_TEST((slow.get() == 10 && same.get() == 10 && other.get() == 20));
}

BOOST_AUTO_TEST_CASE(a_failure_is_not_kept_and_the_oldest_goes_first) {
  LruCache<int, int> cache(2);
  const auto get = [&](int key, int value) {
    return *cache.get(key, [&] {
      return value < 0 ? throw std::runtime_error("declined") : std::make_shared<int>(value);
    });
  };
  BOOST_CHECK_THROW(get(1, -1), std::runtime_error);
  BOOST_TEST((get(1, 10) == 10 && get(2, 20) == 20 && get(1, 0) == 10 && get(3, 30) == 30));
  BOOST_TEST((get(1, 0) == 10 && get(2, 21) == 21));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
