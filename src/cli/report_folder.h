// The temporary folder in which the processes of a `fftlift run` leave their reports.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/report.h"

namespace fftlift::cli {

// If each MPI rank has a `fftlift run` of its own, those on one node share the folder.
class ReportFolder {
 public:
  // Throws std::system_error.
  ReportFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Removes the folder, and returns its reports. Nothing if a rank that ends later will do that.
  std::optional<std::vector<Report>> collect();

 private:
  bool join(const std::filesystem::path& shared);

  std::filesystem::path path_;
  int lock_ = -1;  // the shared folder, locked for as long as this rank runs
};

}  // namespace fftlift::cli
