// The subcommands. Each returns the exit status, and throws BadInput for the user's mistakes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "routing/forecast.h"

namespace fftlift::cli {

inline constexpr int mismatch_status = 3;
inline constexpr int nothing_verified_status = 4;

struct RunSettings {
  bool summary = false;
  Node node{};  // for the forecast
};
// `command` ends with a null pointer.
int run(char** command, const RunSettings& settings);

struct ExplainSettings {
  std::string problem;
  std::optional<int> gpus;
  std::optional<int> cores;
  std::optional<int> ranks;
  int nodes = 1;
  int plan_threads = 1;
};
int explain(const ExplainSettings& settings);

struct BenchSettings {
  std::vector<std::string> problems{};
  std::vector<std::string> peers{"floor", "cufftw", "fftw1", "fftw"};
  std::string mkl{};
  int random = 0;
  unsigned seed = 1;
  std::string min_size = "1K";
  std::string max_size = "8G";
  int plan_threads = 1;
  double time_limit = 3;
  bool estimate = false;
  bool fresh = false;
  bool replan = false;
  bool fftw_malloc = false;
  bool fortran = false;
  bool json = false;
};
int bench(const BenchSettings& settings);
int bench_distributed(const BenchSettings& settings);

int doctor();
int inspect(const std::string& command);
int tune();

}  // namespace fftlift::cli
