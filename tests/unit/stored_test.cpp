// What users have stored must open in every later version.
#include <fftw3.h>
#include <sys/utsname.h>

#include <boost/test/unit_test.hpp>

#include "core/notation.h"
#include "fftw/client.h"
#include "fftw/search.h"
#include "fftw/wisdom.h"
#include "support/process.h"
#include "support/setup.h"
#include "system/files.h"
#include "system/profile_file.h"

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

BOOST_AUTO_TEST_CASE(a_report_without_the_forecasts_fields) {
  const Report report = parse_report(R"({"version": 1, "pid": 7, "seconds": 2.5, "no_gpu": "",
    "peak_gpu_bytes": 64, "staging_bytes": 32, "link_bytes": 128, "gpu_allocations": 1,
    "cufftxt_transforms": 0, "plans": [{"problem": "c2c:8", "route": "gpu", "reason": "it fits",
    "executes": 5, "gpu_executes": 4, "direct_executes": 3, "resident_executes": 0, "seconds": 0.5,
    "expected_gpu_seconds": 0.25, "verify": {"executes": 2, "mismatches": 0, "worst_error": 0,
    "tolerance": 1e-14, "gpu_seconds": 0.1, "fftw_seconds": 0.2}}]})");
  const ProblemReport& plan = report.plans.at(0);
  BOOST_TEST((report.run_time.count() == 2.5 && report.usage.link_traffic.count == 128));
  BOOST_TEST((plan.gpu_executes == 4 && plan.verification.executes == 2 && plan.threads == 1));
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
