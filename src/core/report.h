// What became of each problem in one process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/resources.h"
#include "core/units.h"

namespace fftlift {

enum class Route : std::uint8_t { fftw, gpu, multi_gpu, out_of_core };

std::string_view to_text(Route route);

struct Verification {
  Index executes = 0;
  Index mismatches = 0;
  double worst_error = 0;
  double tolerance = 0;
  Seconds gpu_time{};
  Seconds fftw_time{};

  Verification& operator+=(const Verification& more);
};

struct ProblemReport {
  std::string problem{};
  Route route = Route::fftw;
  std::string reason{};
  Index executes = 0;
  Index gpu_executes = 0;
  Index direct_executes = 0;    // on the GPU, straight from and to the program's arrays
  Index resident_executes = 0;  // on the GPU, with nothing crossing the link
  Seconds time{};               // spent in all executes
  Seconds expected_gpu_time{};  // of one execute, by the model; 0 if FFTW is expected to win
  Verification verification{};
  Seconds wall_time{};  // as `time`, but large executes that overlap share theirs

  // For the forecast, and only of problems that are not too small or unsupported.
  int threads = 1;
  int callers = 1;               // the most threads that were in large executes at once
  Index repeat_executes = 0;     // on arrays that it had had before
  Index untouched_executes = 0;  // whose output had no pages yet
  Seconds gpu_time{};            // the GPU executes' part of `wall_time`
  Seconds measuring_time{};      // spent in FFTW's measuring
  Seconds expected_fftw_time{};  // by the model: of one execute, and of one on cold arrays
  Seconds expected_cold_fftw_time{};
  Seconds expected_measuring_time{};  // 0 if it cannot be skipped
};

struct DeviceUsage {
  Bytes peak_gpu_memory;  // on the fullest GPU
  Bytes staging_memory;
  Bytes link_traffic;
  Index allocations = 0;
  Index sharded_transforms = 0;  // cufftXt calls

  [[nodiscard]] DeviceUsage followed_by(const DeviceUsage& later) const;
};

struct Report {
  Index pid = 0;
  Seconds run_time{};
  // Since 1970: the start of the first execute, and the end of the last.
  Seconds first_call{};
  Seconds last_call{};
  std::string no_gpu{};  // why none could be used, if so
  DeviceUsage usage{};
  Resources resources{0, 0, 0, 0, 0};  // stays so if all plans were too small
  std::vector<ProblemReport> plans{};
};

std::string to_json_text(const Report& report);
// Throws if `text` is not a report. Fields that it lacks keep their defaults.
Report parse_report(std::string_view text);

}  // namespace fftlift
