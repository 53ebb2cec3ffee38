#include "runtime/runtime.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/notation.h"
#include "core/text.h"
#include "process/shield.h"
#include "system/files.h"

namespace fftlift {
namespace {

constinit PerProcess<std::unique_ptr<Runtime>> runtimes;

// Absolute, as the program may change its folder before it exits.
std::string report_path(const Options& options) {
  std::error_code ignored;
  return options.report.empty() ? "" : std::filesystem::absolute(options.report, ignored).string();
}

}  // namespace

// An asynchronous cancellation could not pass through this function if it had any clean-up.
Runtime& Runtime::get() {
  Runtime* runtime = find();
  if (runtime != nullptr) return *runtime;
  shielded([&] {
    runtime = runtimes
                  .get([](const std::unique_ptr<Runtime>* parent) {
                    return std::unique_ptr<Runtime>(
                        new Runtime(parent == nullptr ? nullptr : parent->get()));
                  })
                  .get();
  });
  return *runtime;
}

Runtime* Runtime::find() {
  const auto* runtime = runtimes.find();
  return runtime == nullptr ? nullptr : runtime->get();
}

Runtime::Runtime(const Runtime* parent)
    : options_(parent != nullptr ? parent->options_ : options_from_environment()),
      run_folder_(parent != nullptr ? parent->run_folder_ : environment(report_folder_variable)),
      report_path_(parent != nullptr ? parent->report_path_ : report_path(options_)),
      explains_(has_reports() || logs(LogLevel::info)),
      is_forked_child_(parent != nullptr),
      registry_(
          std::make_shared<ArrayRegistry>(parent != nullptr ? parent->registry_.get() : nullptr)),
      attached_(*registry_, parent != nullptr ? &parent->attached_ : nullptr),
      lifecycle_(
          options_, registry_,
          [this] {
            const LeafLock lock(mutex_);
            return router().machine().profile;
          },
          parent != nullptr ? &parent->lifecycle_ : nullptr),
      records_(has_reports()) {
  // A child would get a copy of every pinned page at once.
  set_before_fork([] {
    if (Runtime* runtime = find()) runtime->lifecycle_.unpin(false);
  });
}

Record* Runtime::record_of(const PlanInfo& plan, bool makes_one) {
  const pid_t owner = plan.record_process;
  if (owner == 0 && !makes_one) return nullptr;
  if (owner != process_id()) {
    shielded([&] {
      const LeafLock lock(mutex_);
      if (plan.record_process == process_id()) return;
      plan.record = records_.of(plan.problem);
      ProblemReport& report = plan.record->report;
      report.reason = "it was planned before the fork";
      note_model(plan, report);
      plan.record_process = process_id();
    });
  }
  return plan.record.get();
}

void Runtime::note_model(const PlanInfo& plan, ProblemReport& report) {
  report.threads = plan.cpu.threads;
  report.expected_fftw_time = plan.costs.fftw.reused;
  report.expected_cold_fftw_time = plan.costs.fftw.fresh;
  report.expected_gpu_time =
      Router::is_faster_on_gpu(plan.costs) ? plan.costs.gpu.times.reused : Seconds{};
}

Route Runtime::last_route(const PlanInfo& plan) {
  const Record* record = record_of(plan);
  return record != nullptr ? record->last_route.load() : Route::fftw;
}

void Runtime::note_route(const PlanInfo& plan, Route route, const std::string& reason) const {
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

void Runtime::note_verdict(const PlanInfo& plan, Verdict verdict) const {
  const auto& route = plan.record->gpu_route;
  note_route(
      plan, Route::fftw,
      explains_ ? reason_for(verdict, plan.costs, plan.cpu, route ? route->reason : "") : "");
}

void Runtime::count_execute(const PlanInfo& plan, Seconds time, int callers, bool on_gpu) {
  if (!plan.record) return;
  const Index nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
  plan.record->executes.fetch_add(1, std::memory_order_relaxed);
  plan.record->nanoseconds.fetch_add(nanoseconds, std::memory_order_relaxed);
  if (callers > 1) plan.record->shared_nanoseconds += nanoseconds - nanoseconds / callers;
  if (on_gpu) plan.record->gpu_nanoseconds += nanoseconds / callers;
  const double now = since_start_.elapsed().count();
  if (first_call_ < 0) first_call_ = std::max(now - time.count(), 0.0);
  last_call_.store(now, std::memory_order_relaxed);
  if (!run_folder_.empty() && (is_sample_urgent_ || now >= next_sample_))
    succeeds([&] { write_sample(); });
}

// A process may outlive its `fftlift run`, and must not make the folder again.
bool Runtime::is_run_waiting() const {
  return !run_folder_.empty() && access(run_folder_.c_str(), F_OK) == 0;
}

// A process that a signal or _exit ends writes no report, and its handlers are not ours to change.
// So `fftlift run` is kept supplied with one that misses at most the last twentieth of the run.
void Runtime::write_sample() {
  if (!is_run_waiting() || is_sampling_.exchange(true)) return;
  is_sample_urgent_ = false;
  const Seconds before = since_start_.elapsed();
  succeeds([&] {
    replace_file(fmt::format("{}/{}.sample", run_folder_, getpid()), to_json_text(report()));
  });
  const Seconds now = since_start_.elapsed();
  // Writing takes at most a hundredth of the time.
  next_sample_ = (now + std::max(std::min(now / 20, Seconds{1}), (now - before) * 100)).count();
  is_sampling_ = false;
}

void Runtime::finish() {
  Runtime* runtime = find();
  // A shielded thread may hold the lock. It gets here only if CUDA, or a fault's handler, exits.
  if (runtime == nullptr || !runtime->has_reports() || is_shielded()) return;
  shielded([&] {
    try {
      runtime->write_reports();
    } catch (const std::exception& error) {
      log(LogLevel::warn, error.what());
    }
  });
}

Report Runtime::report() {
  Report report{.pid = getpid(),
                .run_time = since_start_.elapsed(),
                .first_call = start_time_ + Seconds{std::max(first_call_.load(), 0.0)},
                .last_call = start_time_ + Seconds{last_call_},
                .no_gpu = lifecycle_.why_unavailable(),
                .usage = lifecycle_.usage()};
  const LeafLock lock(mutex_);
  if (router_) report.resources = router_->machine().resources;
  report.plans = records_.reports();
  return report;
}

void Runtime::write_reports() {
  const Report report = this->report();
  const auto ran = [](const ProblemReport& plan) { return plan.executes > 0; };
  if (is_forked_child_ && std::ranges::none_of(report.plans, ran)) return;
  if (!report_path_.empty()) write_report(report, report_path_, is_forked_child_);
  if (is_run_waiting()) write_report(report, run_folder_ + "/%p.json", is_forked_child_);
}

}  // namespace fftlift
