#define BOOST_TEST_MODULE fftlift
#ifdef FFTLIFT_HEADER_ONLY_BOOST_TEST
#include <boost/test/included/unit_test.hpp>
#else
#include <boost/test/unit_test.hpp>
#endif

#include <iostream>

#include "device/loader.h"
#include "support/setup.h"

namespace {

struct Device {
  Device() {
    constexpr int skipped = 77;
    // No test may read or replace the user's own profile.
    setenv("XDG_CACHE_HOME", "/nonexistent", 1);
    try {
      if (fftlift::test::on_cuda()) static_cast<void>(fftlift::load_backend("")->devices().at(0));
    } catch (const std::exception& error) {
      std::cout << "skipped: " << error.what() << '\n' << std::flush;
      std::_Exit(skipped);
    }
  }
};

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(Device);
