#include "cli/report_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/text.h"
#include "process/threads.h"
#include "system/files.h"
#include "system/job.h"

namespace fftlift::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const fs::path& folder, const char* extension) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.extension() == extension) files.push_back(file);
  }
  return files;
}

// With the launcher's time of birth, as a job that was killed may have left its folder behind.
std::string name_for(pid_t launcher) {
  constexpr std::size_t birth_field = 20;  // after the command's name
  const std::string status = process_file(launcher, "stat").value_or(")");
  const auto fields = split(std::string_view(status).substr(status.rfind(')')), " ");
  return fmt::format("fftlift-{}-{}-{}", getuid(), launcher,
                     fields.size() > birth_field ? fields[birth_field] : "");
}

// A process that wrote no report at its exit counts with its latest sample.
std::vector<Report> reports_in(const fs::path& folder) {
  std::vector<fs::path> files = files_in(folder, ".json");
  for (const fs::path& sample : files_in(folder, ".sample")) {
    if (!exists(fs::path(sample).replace_extension(".json"))) files.push_back(sample);
  }
  std::vector<Report> reports;
  reports.reserve(files.size());
  for (const fs::path& file : files) reports.push_back(parse_report(read_file(file).value_or("")));
  return reports;
}

}  // namespace

ReportFolder::ReportFolder() {
  const fs::path temporary = fs::absolute(fs::temp_directory_path());
  if (const auto launcher = launcher_process(); launcher && join(temporary / name_for(*launcher)))
    return;
  std::string pattern = temporary / "fftlift-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

// False if the name is someone else's, or its last rank has just removed it.
bool ReportFolder::join(const fs::path& shared) {
  mkdir(shared.c_str(), S_IRWXU);
  const int folder = open(shared.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return false;
  struct stat status{};
  if (fstat(folder, &status) != 0 || status.st_uid != getuid() || flock(folder, LOCK_SH) != 0 ||
      !exists(shared)) {
    close(folder);
    return false;
  }
  path_ = shared;
  lock_ = folder;
  replace_file(path_ / fmt::format("{}.rank", rank_from_environment().local), "");
  return true;
}

bool ReportFolder::is_last_rank() const {
  // A rank may end before another has begun, and some may not run under fftlift at all.
  constexpr Seconds longest_launch{2};
  const int ranks = rank_from_environment().local_count;
  sleep_until([&] { return std::ssize(files_in(path_, ".rank")) >= ranks; }, longest_launch);
  flock(lock_, LOCK_UN);
  return flock(lock_, LOCK_EX | LOCK_NB) == 0 && exists(path_);
}

void ReportFolder::collect(bool was_stopped, FunctionRef<void(std::vector<Report>)> print) {
  if (lock_ >= 0 && !is_last_rank()) {
    // An mpirun that is stopping the job kills all ranks as soon as one has ended.
    if (was_stopped) sleep_until([&] { return !exists(path_); }, Seconds{1});
    return;
  }
  print(reports_in(path_));
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace fftlift::cli
