// The temporary folder in which the processes of a `fftlift run` leave their reports.
#pragma once

#include <filesystem>
#include <vector>

#include "core/function_ref.h"
#include "core/report.h"

namespace fftlift::cli {

// If each MPI rank has a `fftlift run` of its own, those on one node share the folder.
class ReportFolder {
 public:
  // Throws std::system_error.
  ReportFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Gives all reports to `print`, and removes the folder, unless a rank that ends later will.
  // `was_stopped` if a signal has ended this one, and so probably the others.
  void collect(bool was_stopped, FunctionRef<void(std::vector<Report>)> print);

 private:
  bool join(const std::filesystem::path& shared);
  [[nodiscard]] bool is_last_rank() const;

  std::filesystem::path path_;
  int lock_ = -1;  // the shared folder, locked for as long as this rank runs
};

}  // namespace fftlift::cli
