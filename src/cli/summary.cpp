#include "cli/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/table.h"
#include "core/text.h"
#include "system/profile_file.h"

namespace fftlift::cli {
namespace {

constexpr std::size_t most_rows = 12;

void merge(ProblemReport& total, const ProblemReport& more) {
  if (total.gpu_executes == 0) {
    total.route = more.route;
    total.reason = more.reason;
  }
  total.executes += more.executes;
  total.gpu_executes += more.gpu_executes;
  total.time += more.time;
  total.measuring_time += more.measuring_time;
  total.verification += more.verification;
}

std::string counted(Index count, const char* thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string describe(const Node& node) {
  const int ranks = node.ranks.value_or(1);
  return fmt::format("{}{} and {}", counted(node.cores.value_or(1), "core"),
                     ranks > 1 ? ", " + counted(ranks, "rank") : "",
                     counted(node.gpus.value_or(1), "GPU"));
}

void print_gain(const std::string& opening, Seconds on_fftw, Seconds with_gpus) {
  constexpr double worthwhile_gain = 1.25;
  const double gain = on_fftw / with_gpus;
  fmt::print(stderr, "{} {:.2f}x ({} on the CPU alone, {} with fftlift): {}worth a GPU.\n", opening,
             gain, to_text(on_fftw), to_text(with_gpus), gain < worthwhile_gain ? "not " : "");
}

}  // namespace

Summary::Summary(std::vector<Report> reports) : reports_(std::move(reports)) {
  std::map<std::string, ProblemReport> by_name;
  for (const Report& report : reports_) {
    for (const ProblemReport& plan : report.plans) {
      if (plan.executes == 0) continue;
      if (const auto [entry, is_new] = by_name.emplace(plan.problem, plan); !is_new)
        merge(entry->second, plan);
    }
  }
  for (auto& [name, problem] : by_name) problems_.push_back(std::move(problem));
  std::ranges::stable_sort(problems_, std::greater{}, &ProblemReport::time);
}

void Summary::print_table(const Forecast& forecast) const {
  Table table({"problem", "calls", "on GPU", "time", "forecast", "route", "reason"}, "lrrrrll");
  for (const ProblemReport& problem :
       std::span(problems_).first(std::min(problems_.size(), most_rows))) {
    const auto expected = forecast.problems.find(problem.problem);
    const bool would_move = expected != forecast.problems.end() && problem.gpu_executes == 0;
    table.add({problem.problem, std::to_string(problem.executes),
               std::to_string(problem.gpu_executes), to_text(problem.time),
               would_move ? to_text(expected->second) : "-", std::string(to_text(problem.route)),
               problem.reason});
  }
  fmt::print(stderr, "\n");
  table.print(stderr);
  if (problems_.size() > most_rows) {
    fmt::print(stderr, "and {} cheaper problems, which --report lists\n",
               problems_.size() - most_rows);
  }
}

void Summary::print_routes(Seconds run_time, bool was_stopped, const Node& given) const {
  if (problems_.empty()) {
    fmt::print(stderr, "fftlift: {}\n",
               was_stopped         ? "the run was stopped before any FFTW transform had finished."
               : !reports_.empty() ? "the program made FFTW plans, but executed none."
                                   : "no FFTW call was seen. The program may link FFTW statically, "
                                     "or use another FFT library: `fftlift doctor PROGRAM` tells. "
                                     "A Python script needs `python -m fftlift`.");
    return;
  }
  const Forecast expected = forecast(reports_, run_time, quiet_options(), load_profile(), given);
  print_table(expected);
  const Seconds in_calls = expected.in_calls;
  Seconds measuring{};
  for (const ProblemReport& problem : problems_)
    measuring += problem.measuring_time / expected.concurrency;
  fmt::print(stderr, "FFT calls took {} in a run of {}{}: {:.0f}%.", to_text(in_calls),
             to_text(run_time),
             reports_.size() > 1 ? fmt::format(" with {} processes", reports_.size()) : "",
             100 * in_calls / run_time);
  if (measuring > run_time / 100) fmt::print(stderr, " Planning took {}.", to_text(measuring));
  fmt::print(stderr, "\n");

  const std::string node = expected.node.cores ? " on " + describe(expected.node) : "";
  if (has_used_gpu() && !given.is_given() && !was_stopped) {
    print_gain(fmt::format("This run{} gained about", node), expected.on_fftw, run_time);
  } else if (was_stopped) {
    print_gain(fmt::format("For a long run like this sample{}, expect", node), expected.on_fftw,
               expected.once_moved);
  } else {
    print_gain(fmt::format("For the whole run{}, expect", node), expected.on_fftw,
               expected.with_gpus);
  }
}

bool Summary::has_used_gpu() const {
  return std::ranges::any_of(problems_, [](const auto& each) { return each.gpu_executes > 0; });
}

void Summary::print_verification() const {
  Table table(
      {"problem", "checked", "worst error", "tolerance", "GPU time", "FFTW time", "verdict"},
      "lrrrrrl");
  for (const ProblemReport& problem : problems_) {
    const Verification& found = problem.verification;
    if (found.executes == 0) continue;
    table.add({problem.problem, std::to_string(found.executes),
               fmt::format("{:.1e}", found.worst_error), fmt::format("{:.1e}", found.tolerance),
               to_text(found.gpu_time), to_text(found.fftw_time),
               found.mismatches == 0 ? "same" : fmt::format("MISMATCH in {}", found.mismatches)});
  }
  fmt::print(stderr, "\n");
  if (has_verified()) return table.print(stderr);
  fmt::print(stderr,
             "fftlift: nothing was verified, as no transform ran on a GPU. --mode gpu moves "
             "all that can, and `fftlift doctor` checks the machine.\n");
}

bool Summary::has_verified() const {
  return std::ranges::any_of(problems_,
                             [](const auto& problem) { return problem.verification.executes > 0; });
}

bool Summary::has_mismatch() const {
  return std::ranges::any_of(
      problems_, [](const auto& problem) { return problem.verification.mismatches > 0; });
}

}  // namespace fftlift::cli
