#define BOOST_TEST_MODULE fftlift
#define BOOST_TEST_NO_MAIN
#define BOOST_TEST_ALTERNATIVE_INIT_API
#ifdef BOOST_TEST_DYN_LINK
#include <boost/test/unit_test.hpp>
#else
#include <boost/test/included/unit_test.hpp>
#endif

#include <iostream>

#include "device/loader.h"
#include "support/setup.h"

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  // No test may read or replace the user's own profile.
  setenv("XDG_CACHE_HOME", "/nonexistent", 1);
  try {
    if (fftlift::test::on_cuda()) static_cast<void>(fftlift::load_backend("")->devices().at(0));
  } catch (const std::exception& error) {
    std::cout << "skipped: " << error.what() << '\n';
    return skipped;
  }
  return boost::unit_test::unit_test_main(&init_unit_test, argc, argv);
}
