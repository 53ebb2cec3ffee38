#include "runtime/runtime.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/files.h"
#include "core/notation.h"
#include "core/text.h"
#include "process/shield.h"

namespace fftlift {
namespace {

constinit PerProcess<std::unique_ptr<Runtime>> runtimes;

// Absolute, as the program may change its folder before it exits.
std::vector<std::string> report_paths(const Options& options, const std::string& run_folder) {
  std::vector<std::string> paths;
  std::error_code ignored;
  if (!options.report.empty()) paths.push_back(std::filesystem::absolute(options.report, ignored));
  if (!run_folder.empty()) paths.push_back(run_folder + "/%p.json");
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
      run_folder_(parent != nullptr ? parent->run_folder_ : environment(report_folder_variable)),
      report_paths_(parent != nullptr ? parent->report_paths_
                                      : report_paths(options_, run_folder_)),
      explains_(!report_paths_.empty() || logs(LogLevel::info)),
      is_forked_child_(parent != nullptr),
      lifecycle_(
          options_,
          [this] {
            const LeafLock lock(mutex_);
            return router().machine().profile;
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
      ProblemReport& report = plan.record->report;
      report.reason = "it was planned before the fork";
      note_model(plan, report);
      plan.record_process = process_id();
    });
  }
  return plan.record.get();
}

void Runtime::note_model(const Plan& plan, ProblemReport& report) {
  report.threads = plan.cpu.threads;
  report.expected_fftw_time = plan.costs.fftw.reused;
  report.expected_cold_fftw_time = plan.costs.fftw.fresh;
  report.expected_gpu_time =
      Router::is_faster_on_gpu(plan.costs) ? plan.costs.gpu.times.reused : Seconds{};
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

void Runtime::note_stay(const Plan& plan, Verdict verdict, const Costs& costs) const {
  note_route(plan, Route::fftw,
             explains_ ? reason_for(verdict, costs, plan.cpu, plan.record->schedule_reason) : "");
}

void Runtime::count_execute(const Plan& plan, Seconds time, bool on_gpu) {
  if (!plan.record) return;
  const Index nanoseconds = std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
  plan.record->executes.fetch_add(1, std::memory_order_relaxed);
  plan.record->nanoseconds.fetch_add(nanoseconds, std::memory_order_relaxed);
  if (on_gpu) plan.record->gpu_nanoseconds += nanoseconds;
  if (!run_folder_.empty() && (is_sample_urgent_ || since_start_.elapsed().count() >= next_sample_))
    succeeds([&] { write_sample(); });
}

// A process that a signal or _exit ends writes no report, and its handlers are not ours to change.
// So `fftlift run` is kept supplied with one that misses at most the last twentieth of the run.
void Runtime::write_sample() {
  if (!std::filesystem::exists(run_folder_) || is_sampling_.exchange(true)) return;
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
  if (runtime == nullptr || runtime->report_paths_.empty() || is_shielded()) return;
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
                .start_time = start_time_,
                .run_time = since_start_.elapsed(),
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
  for (const std::string& path : report_paths_) write_report(report, path, is_forked_child_);
}

}  // namespace fftlift
