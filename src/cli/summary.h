// The tables that end a `fftlift run`, on stderr.
#pragma once

#include "core/report.h"

namespace fftlift::cli {

class Summary {
 public:
  // Of all of the run's processes.
  explicit Summary(const std::vector<Report>& reports);

  void print_routes(Seconds run_time) const;
  void print_verification() const;
  [[nodiscard]] bool has_mismatch() const;

 private:
  std::vector<ProblemReport> problems_;  // the costliest first
  Index processes_ = 0;
};

}  // namespace fftlift::cli
