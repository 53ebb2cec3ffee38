#include "runtime/records.h"

#include <fmt/format.h>

#include "core/log.h"
#include "core/notation.h"
#include "core/text.h"
#include "system/files.h"
#include "system/job.h"

namespace fftlift {

std::shared_ptr<Record> Records::of(const Problem& problem) {
  constexpr std::size_t records_between_sweeps = 2048;
  constexpr std::size_t most_histories = 8192;
  if (const auto found = records_.find(problem); found != records_.end()) return found->second;
  if (!keeps_all_ && records_.size() >= next_sweep_) {
    std::size_t with_gains = 0;
    std::erase_if(records_, [&](const auto& entry) {
      const bool decides_route =
          entry.second->history.has_gains() && ++with_gains <= most_histories;
      return entry.second.use_count() == 1 && !decides_route;
    });
    next_sweep_ = records_.size() + records_between_sweeps;
  }
  auto record = std::make_shared<Record>();
  record->sequence = next_sequence_++;
  return records_[problem] = record;
}

std::vector<ProblemReport> Records::reports() const {
  std::vector<ProblemReport> reports(next_sequence_);
  for (const auto& [problem, record] : records_) {
    ProblemReport& report = reports[record->sequence] = record->report;
    report.problem = to_text(problem);
    report.executes = record->executes;
    report.time = std::chrono::nanoseconds(record->nanoseconds);
    report.wall_time = report.time - std::chrono::nanoseconds(record->shared_nanoseconds);
    report.gpu_time = std::chrono::nanoseconds(record->gpu_nanoseconds);
  }
  return reports;
}

void write_report(const Report& report, const std::string& pattern, bool is_forked_child) {
  const std::string pid = std::to_string(report.pid);
  const bool names_one_file = !pattern.contains("%p") && !pattern.starts_with("/dev/");
  std::filesystem::path path = replaced(pattern, "%p", pid);
  // Ranks and forked children would overwrite each other's.
  std::string tags;
  if (const auto rank = rank_from_environment().global) tags += fmt::format(".rank{}", *rank);
  if (is_forked_child) tags += "." + pid;
  if (names_one_file)
    path.replace_filename(path.stem().string() + tags + path.extension().string());
  try {
    replace_file(path, to_json_text(report));
  } catch (const std::system_error& error) {
    log(LogLevel::warn,
        fmt::format("cannot write the report to {}: {}", path.string(), error.code().message()));
  }
}

}  // namespace fftlift
