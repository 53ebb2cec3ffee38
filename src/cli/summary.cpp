#include "cli/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/table.h"
#include "core/text.h"

namespace fftlift::cli {
namespace {

constexpr std::size_t most_rows = 12;

void merge(ProblemReport& total, const ProblemReport& more) {
  if (total.gpu_executes == 0 && more.executes > 0) {
    total.route = more.route;
    total.reason = more.reason;
  }
  total.executes += more.executes;
  total.gpu_executes += more.gpu_executes;
  total.time += more.time;
  total.expected_gpu_time = std::max(total.expected_gpu_time, more.expected_gpu_time);
  total.verification += more.verification;
}

// What a GPU would have made of a problem that ran on FFTW alone.
Seconds expected_time(const ProblemReport& problem) {
  if (problem.gpu_executes > 0 || problem.expected_gpu_time == Seconds{}) return problem.time;
  return std::min(problem.time, problem.expected_gpu_time * static_cast<double>(problem.executes));
}

}  // namespace

Summary::Summary(const std::vector<Report>& reports) : processes_(std::ssize(reports)) {
  std::map<std::string, ProblemReport> by_name;
  for (const Report& report : reports) {
    for (const ProblemReport& plan : report.plans) {
      if (const auto [entry, is_new] = by_name.emplace(plan.problem, plan); !is_new)
        merge(entry->second, plan);
    }
  }
  for (auto& [name, problem] : by_name) problems_.push_back(std::move(problem));
  std::ranges::stable_sort(problems_, std::greater{}, &ProblemReport::time);
}

void Summary::print_routes(Seconds run_time) const {
  if (problems_.empty()) {
    fmt::print(stderr,
               "fftlift: no FFTW call was seen. The program may link FFTW statically (ldd lists no "
               "libfftw3), use another FFT library or only long double, or have ended by a signal "
               "or _exit.\n");
    return;
  }
  Table table({"problem", "calls", "on GPU", "time", "estimate", "route", "reason"}, "lrrrrll");
  Seconds total{};
  Seconds expected{};
  for (std::size_t row = 0; const ProblemReport& problem : problems_) {
    total += problem.time;
    expected += expected_time(problem);
    if (row++ >= most_rows) continue;
    table.add({problem.problem, std::to_string(problem.executes),
               std::to_string(problem.gpu_executes), to_text(problem.time),
               expected_time(problem) < problem.time ? to_text(expected_time(problem)) : "-",
               std::string(to_text(problem.route)), problem.reason});
  }
  fmt::print(stderr, "\n");
  table.print(stderr);
  if (problems_.size() > most_rows) {
    fmt::print(stderr, "and {} cheaper problems, which --report lists\n",
               problems_.size() - most_rows);
  }
  fmt::print(stderr, "FFT calls took {} in a run of {}: {:.0f}%{}.\n", to_text(total),
             to_text(run_time), 100 * total / run_time,
             processes_ > 1 ? fmt::format(", added up over {} processes", processes_) : "");
  if (expected < total) {
    fmt::print(stderr,
               "Estimate, by the model and not measured: on a running GPU they would take {}, "
               "{:.1f}x less. Starting CUDA adds about 0.6 s.\n",
               to_text(expected), total / expected);
  }
}

void Summary::print_verification() const {
  Table table(
      {"problem", "checked", "worst error", "tolerance", "GPU time", "FFTW time", "verdict"},
      "lrrrrrl");
  bool any = false;
  for (const ProblemReport& problem : problems_) {
    const Verification& found = problem.verification;
    if (found.executes == 0) continue;
    any = true;
    table.add({problem.problem, std::to_string(found.executes),
               fmt::format("{:.1e}", found.worst_error), fmt::format("{:.1e}", found.tolerance),
               to_text(found.gpu_time), to_text(found.fftw_time),
               found.mismatches == 0 ? "same" : fmt::format("MISMATCH in {}", found.mismatches)});
  }
  fmt::print(stderr, "\n");
  if (any) return table.print(stderr);
  fmt::print(stderr,
             "fftlift: nothing was verified, as no transform crossed to a GPU. --mode gpu sends "
             "all that can.\n");
}

bool Summary::has_mismatch() const {
  return std::ranges::any_of(
      problems_, [](const auto& problem) { return problem.verification.mismatches > 0; });
}

}  // namespace fftlift::cli
