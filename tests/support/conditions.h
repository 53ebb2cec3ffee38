// What a test needs. Without it, the test is reported as skipped.
#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>

#include "support/process.h"

namespace fftlift::test {

inline auto needs(const std::string& what, const std::function<bool()>& is_there) {
  return boost::unit_test::precondition([=](boost::unit_test::test_unit_id /*test*/) {
    boost::test_tools::assertion_result result(is_there());
    result.message() << "it needs " << what;
    return result;
  });
}

inline auto needs_simulation() {
  return needs("the simulated device", [] { return !on_cuda(); });
}

// Sanitizers refuse RTLD_DEEPBIND, and have threads, stacks and an address space of their own.
inline auto needs_no_sanitizer() {
#ifdef FFTLIFT_SANITIZED
  return needs("a build without sanitizers", [] { return false; });
#else
  return needs("a build without sanitizers", [] { return true; });
#endif
}

inline auto needs_program(const std::string& name) {
  return needs(name, [name] { return std::filesystem::exists(program(name)); });
}

}  // namespace fftlift::test
