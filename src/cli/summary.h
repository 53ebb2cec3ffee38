// The tables that end a `fftlift run`, on stderr.
#pragma once

#include "routing/forecast.h"

namespace fftlift::cli {

class Summary {
 public:
  // Of all of the run's processes.
  explicit Summary(std::vector<Report> reports);

  // `was_stopped` if a signal ended the run, which is then a sample of a longer one.
  void print_routes(Seconds run_time, bool was_stopped, const Node& given) const;
  void print_verification() const;
  [[nodiscard]] bool has_verified() const;
  [[nodiscard]] bool has_mismatch() const;

 private:
  [[nodiscard]] bool has_used_gpu() const;
  void print_table(const Forecast& forecast) const;

  std::vector<Report> reports_;
  std::vector<ProblemReport> problems_;  // that were executed, the costliest first
};

}  // namespace fftlift::cli
