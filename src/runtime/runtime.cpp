#include "runtime/runtime.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/notation.h"
#include "core/text.h"
#include "process/shield.h"

namespace fftlift {
namespace {

constinit PerProcess<std::unique_ptr<Runtime>> runtimes;

// Absolute, as the program may change its folder before it exits.
std::vector<std::string> report_paths(const Options& options) {
  std::vector<std::string> paths;
  std::error_code ignored;
  if (!options.report.empty()) paths.push_back(std::filesystem::absolute(options.report, ignored));
  if (const auto folder = environment(report_folder_variable); !folder.empty()) {
    paths.push_back(fmt::format("{}/%p.json", folder));
  }
  return paths;
}

}  // namespace

Runtime& Runtime::get() {
  return *runtimes.get([](const std::unique_ptr<Runtime>* parent) {
    std::unique_ptr<Runtime> runtime;
    shielded([&] { runtime.reset(new Runtime(parent == nullptr ? nullptr : parent->get())); });
    return runtime;
  });
}

Runtime* Runtime::find() {
  const auto* runtime = runtimes.find();
  return runtime == nullptr ? nullptr : runtime->get();
}

Runtime::Runtime(const Runtime* parent)
    : options_(parent != nullptr ? parent->options_ : options_from_environment()),
      report_paths_(parent != nullptr ? parent->report_paths_ : report_paths(options_)),
      explains_(!report_paths_.empty() || logs(LogLevel::info)),
      is_forked_child_(parent != nullptr),
      lifecycle_(
          options_,
          [this] {
            const LeafLock lock(mutex_);
            return machine().profile;
          },
          parent != nullptr ? &parent->lifecycle_ : nullptr),
      records_(!report_paths_.empty()) {
  // A child would get a copy of every pinned page at once.
  set_before_fork([] {
    if (Runtime* runtime = find()) runtime->lifecycle_.unpin(false);
  });
}

Record* Runtime::record_of(const Plan& plan) {
  if (const pid_t owner = plan.record_process; owner != 0 && owner != process_id()) {
    shielded([&] {
      const LeafLock lock(mutex_);
      if (plan.record_process == process_id()) return;
      plan.record = records_.of(plan.problem);
      plan.record->report.reason = "it was planned before the fork";
      plan.record_process = process_id();
    });
  }
  return plan.record.get();
}

Route Runtime::last_route(const Plan& plan) {
  const Record* record = record_of(plan);
  return record != nullptr ? record->last_route.load() : Route::fftw;
}

void Runtime::note_route(const Plan& plan, Route route, const std::string& reason) const {
  plan.record->last_route = route;
  ProblemReport& report = plan.record->report;
  if (!explains_ || (route == Route::fftw && report.gpu_executes > 0)) return;
  if (route != report.route && plan.record->executes > 0) {
    log(LogLevel::info,
        fmt::format("{} now -> {}: {}", to_text(plan.problem), to_text(route), reason));
  }
  report.route = route;
  report.reason = reason;
}

void Runtime::count_execute(const Plan& plan, Seconds time) const {
  if (!explains_ || !plan.record) return;
  plan.record->executes.fetch_add(1, std::memory_order_relaxed);
  plan.record->nanoseconds.fetch_add(
      std::chrono::duration_cast<std::chrono::nanoseconds>(time).count(),
      std::memory_order_relaxed);
}

void Runtime::finish() {
  Runtime* runtime = find();
  // A shielded thread may hold the lock. It gets here only if CUDA, or a fault's handler, exits.
  if (runtime == nullptr || runtime->report_paths_.empty() || is_shielded()) return;
  shielded([&] {
    try {
      runtime->write_reports();
    } catch (const std::exception& error) {
      log(LogLevel::warn, error.what());
    }
  });
}

void Runtime::write_reports() {
  Report report{getpid(), since_start_.elapsed(), lifecycle_.why_unavailable(), lifecycle_.usage()};
  {
    const LeafLock lock(mutex_);
    report.plans = records_.reports();
  }
  const auto ran = [](const ProblemReport& plan) { return plan.executes > 0; };
  if (is_forked_child_ && std::ranges::none_of(report.plans, ran)) return;
  for (const std::string& path : report_paths_) write_report(report, path, is_forked_child_);
}

}  // namespace fftlift
