#include "runtime/runtime.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/notation.h"
#include "core/text.h"

namespace fftlift {
namespace {

std::atomic<Runtime*> instance{nullptr};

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
  static Runtime& runtime = *(instance = new Runtime);
  return runtime;
}

Runtime::Runtime()
    : options_(options_from_environment()),
      report_paths_(report_paths(options_)),
      explains_(!report_paths_.empty() || logs(LogLevel::info)),
      lifecycle_(options_,
                 [this] {
                   const std::lock_guard lock(mutex_);
                   return machine().profile;
                 }),
      records_(!report_paths_.empty()) {
  pthread_atfork(
      [] {
        get().lifecycle_.before_fork();
        get().mutex_.lock();
      },
      [] {
        get().mutex_.unlock();
        get().lifecycle_.after_fork(false);
      },
      [] {
        Runtime& runtime = get();
        runtime.is_forked_child_ = true;
        runtime.since_start_ = {};
        runtime.records_.forget_executes();
        runtime.mutex_.unlock();
        runtime.lifecycle_.after_fork(true);
      });
}

void Runtime::remember(const void* handle, std::unique_ptr<Plan> plan) {
  const std::lock_guard lock(mutex_);
  plan_table.set(handle, std::move(plan));
}

bool Runtime::copy(const void* handle) {
  const std::lock_guard lock(mutex_);
  Plan* plan = plan_table.find(handle);
  if (plan != nullptr) ++plan->copies;
  return plan != nullptr;
}

void* Runtime::destroy(void* handle) {
  const std::lock_guard lock(mutex_);
  Plan* plan = plan_table.find(handle);
  if (plan == nullptr) return handle;
  if (--plan->copies > 0) return nullptr;
  return spares_.keep(handle, plan_table.set(handle, nullptr));
}

std::vector<void*> Runtime::clean_up(Precision precision) {
  Runtime* runtime = instance;
  if (runtime == nullptr) return {};
  const std::lock_guard lock(runtime->mutex_);
  return runtime->spares_.take_all(precision);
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

void Runtime::finish() noexcept {
  try {
    if (Runtime* runtime = instance) runtime->write_reports();
  } catch (const std::exception& error) {
    log(LogLevel::warn, error.what());
  }
}

void Runtime::write_reports() {
  if (report_paths_.empty()) return;
  Report report{getpid(), since_start_.elapsed(), lifecycle_.why_unavailable(), lifecycle_.usage()};
  {
    const std::lock_guard lock(mutex_);
    report.plans = records_.reports();
  }
  const auto ran = [](const ProblemReport& plan) { return plan.executes > 0; };
  if (is_forked_child_ && std::ranges::none_of(report.plans, ran)) return;
  for (const std::string& path : report_paths_) write_report(report, path, is_forked_child_);
}

}  // namespace fftlift
