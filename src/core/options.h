// The settings, and the one table behind their variables and their `fftlift run` flags.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/log.h"
#include "core/units.h"

namespace fftlift {

enum class Mode : std::uint8_t { automatic, steady, gpu, fftw };

struct Options {
  Mode mode = Mode::automatic;
  std::vector<DeviceId> devices{};  // empty: all, or this rank's own
  std::optional<Bytes> gpu_memory{};
  std::optional<Bytes> pinned_memory{};
  std::optional<int> threads{};
  std::optional<int> node_ranks{};
  bool verify = false;
  std::string report{};
  LogLevel log = LogLevel::warn;
  std::string backend{};
};

struct OptionSpec {
  const char* variable;
  const char* flag;
  const char* placeholder;  // null for a switch
  const char* meaning;
  const char* accepts;
  bool (*read)(std::string_view value, Options& options);  // false leaves the options alone
};

std::span<const OptionSpec> option_specs();

// A bad value costs one line on stderr, and leaves the default.
Options options_from_environment();
// The same without the lines, for a process whose library will print them.
Options quiet_options();

// `fftlift run` collects each process's report in the folder that this variable names.
inline constexpr const char* report_folder_variable = "FFTLIFT_RUN_FOLDER";

}  // namespace fftlift
