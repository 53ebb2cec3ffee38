// What users have stored must open in every later version.
#include <fftw3.h>
#include <sys/utsname.h>

#include <boost/test/unit_test.hpp>

#include "core/files.h"
#include "core/notation.h"
#include "fftw/client.h"
#include "fftw/search.h"
#include "fftw/wisdom.h"
#include "planner/profile.h"
#include "support/process.h"
#include "support/setup.h"

namespace fftlift::test {

BOOST_AUTO_TEST_SUITE(stored)

BOOST_AUTO_TEST_CASE(a_profile_without_the_cost_of_waking) {
  const TemporaryFolder cache;
  const ScopedEnvironment environment(Variables{{"XDG_CACHE_HOME", cache.path()}});
  utsname names{};
  uname(&names);
  replace_file(profile_path(), R"({"version": 1, "host": ")" + std::string(names.nodename) + R"(",
    "gpu": "NVIDIA A100", "link_bytes_per_second": 24e9, "duplex_bytes_per_second": 40e9,
    "copy_thread_bytes_per_second": 8e9, "host_memory_bytes_per_second": 90e9,
    "latency_seconds": 2e-5, "cuda_start_seconds": 0.5, "fft_plan_seconds": 0.04,
    "float_flops": 4e12, "double_flops": 2e12,
    "fftw_in_cache_seconds": 3e-10, "fftw_beyond_cache_seconds": 7e-10})");
  const Profile profile = load_profile();
  BOOST_TEST(profile.gpu == "NVIDIA A100");
  BOOST_TEST(profile.link.bytes_per_second == 24e9);
  BOOST_TEST(profile.fftw_beyond_cache.count() == 7e-10);
  BOOST_TEST((profile.thread_wake == Profile{}.thread_wake));
}

BOOST_AUTO_TEST_CASE(the_marks_of_skipped_measuring_in_wisdom) {
  const std::vector<std::pair<const char*, Index>> strides{
      {"c2c:1024x1024,backward,inplace", 31945135528444},
      {"r2c:256x256x128,float", 17310370901738},
      {"dct2:4096,batch=512,is=1/512,os=1/512", 3351941281062},
      {"c2r:2048x2048,split", 34196429173972}};
  alignas(64) std::array<std::byte, 128> memory{};
  for (const auto& [text, stride] : strides) {
    const Problem problem = parse_problem(text);
    const fftw::Library& library =
        *fftw::default_library(problem.precision, fftw::function_named("execute"));
    BOOST_TEST(!fftw::is_marked_as_measured(library, problem, FFTW_MEASURE), text);
    const Problem mark{.precision = problem.precision, .axes = {{2, stride, 2}}};
    BOOST_TEST(fftw::Client::real()
                   .plan(mark, {{memory.data()}, {&memory[64]}}, FFTW_ESTIMATE)
                   .has_value());
    BOOST_TEST(fftw::is_marked_as_measured(library, problem, FFTW_MEASURE), text);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
