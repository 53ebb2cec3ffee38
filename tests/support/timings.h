// The measured times in tests/timings, which the cost model is fitted to and tested on.
#pragma once

#include <filesystem>

#include "routing/router.h"

namespace fftlift::test {

// One line of a file.
struct Timing {
  Problem problem{};
  bool on_gpu = false;
  CpuPlan cpu{};
  int cores = 1;  // of each rank
  int ranks = 1;  // that ran it at the same moment, on one GPU
  Times times{};
  CpuWork work{};  // of FFTW's plan

  [[nodiscard]] Machine machine(const Weights& weights = {}) const;
  // A quarter of the problems are kept out of the fit.
  [[nodiscard]] bool is_held_out() const;
};

std::string timings_header();
std::string to_line(Timing timing);
// Of all .tsv files in the folder.
std::vector<Timing> load_timings(const std::filesystem::path& folder);

// The model's time over the measured one, for reused and for fresh arrays.
class ModelError {
 public:
  explicit ModelError(Timing timing);

  [[nodiscard]] const Timing& timing() const { return timing_; }
  [[nodiscard]] std::array<double, 2> ratios(const Weights& weights, bool reads_plan = true) const;

 private:
  Timing timing_;
  Schedule schedule_;
};

}  // namespace fftlift::test
