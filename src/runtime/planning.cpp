// What the runtime does when the program makes a plan. Whatever goes wrong in our part of that, the
// program gets FFTW's plan.
#include <fftw3.h>
#include <fmt/format.h>

#include "core/notation.h"
#include "process/shield.h"
#include "runtime/runtime.h"
#include "system/host.h"
#include "system/profile_file.h"

namespace fftlift {
namespace {

CpuPlan cpu_plan_for(const fftw::Instance& instance, unsigned flags) {
  CpuPlan cpu{instance.threads, (flags & FFTW_ESTIMATE) == 0};
  if (instance.vendor == fftw::Vendor::mkl) {
    cpu.library = CpuLibrary::mkl;
    cpu.threads = std::max(cpu.threads, instance.mkl_threads());
  }
  const fftw::Library* threads = instance.threads_library;
  cpu.threads_sleep = cpu.threads > 1 && !instance.has_programs_threads && threads != nullptr &&
                      threads->has_own_threads;
  return cpu;
}

ReadingKey reading_key(const PlanInfo& plan) {
  const fftw::Instance& instance = plan.library->instance;
  return {&instance, plan.cpu.threads, plan.flags, instance.wisdom_changes};
}

// Nothing if it cannot be skipped.
std::optional<Seconds> expected_measuring(const PlanInfo& plan) {
  const fftw::Library& library = *plan.library;
  if (library.instance.vendor != fftw::Vendor::fftw ||
      !fftw::DeferredPlan::is_possible(library, plan.problem, plan.arrays))
    return std::nullopt;
  return Router::measuring_time(plan.costs, Seconds{library.instance.time_limit});
}

}  // namespace

// Gives the plan its first state, and returns whether it is too small to be modelled.
bool Runtime::classify(PlanInfo& plan) {
  if (plan.library != nullptr) {
    fftw::Instance& instance = plan.library->instance;
    plan.cpu = cpu_plan_for(instance, plan.flags);
    if (plan.cpu.measured) ++instance.wisdom_changes;
  }
  // A program with nothing but small plans makes no system call on our account.
  const bool is_small = Router::is_too_small(options_.mode, plan.problem, plan.cpu);
  if ((explains_ || (options_.mode != Mode::fftw && !is_small)) &&
      !succeeds([&] { assess(plan, is_small); })) {
    plan.state = PlanState::passed_through;
    plan.record.reset();
  }
  return is_small;
}

void* Runtime::plan(PlanInfo& plan, PlanOnFftw plan_on_fftw) {
  const bool is_small = classify(plan);
  const auto stopwatch = plan.record ? std::optional{Stopwatch{}} : std::nullopt;
  void* handle = real_plan_for(plan, is_small, plan_on_fftw, [&] { return skips_measuring(plan); });
  if (handle == nullptr) return nullptr;
  if (stopwatch) succeeds([&] { finish_planning(plan, handle, stopwatch->elapsed()); });
  if (plan.record) plan.record_process = process_id();
  if (plan.deferred) plan.state = std::max(plan.state, PlanState::counted);
  return handle;
}

void Runtime::plan_for_python(PlanInfo& plan) {
  classify(plan);
  if (plan.record) succeeds([&] { settle(plan); });
  if (plan.record) plan.record_process = process_id();
}

// The vote comes before anything that only some ranks do.
void Runtime::plan_distributed(PlanInfo& plan, distributed::Team* team,
                               const std::string& why_none) {
  classify(plan);
  const bool is_candidate = plan.state == PlanState::candidate;
  const auto vote = team != nullptr ? std::optional{team->admit(is_candidate)} : std::nullopt;
  if (vote && vote->is_ready()) plan.distributed = team->make_plan(plan.problem, options_);
  if (!plan.record) return;
  succeeds([&] {
    if (is_candidate && !plan.distributed) {
      plan.state = PlanState::observed;
      note_obstacle(plan, vote ? vote->reason() : why_none);
    }
    settle(plan);
  });
  if (plan.record) plan.record_process = process_id();
}

// Before FFTW has made its plan, so a good one is assumed unless the same was read before.
void Runtime::assess(PlanInfo& plan, bool is_small) {
  const Problem& problem = plan.problem;
  const LeafLock lock(mutex_);
  plan.record = records_.of(problem);
  plan.state = PlanState::counted;
  if (is_small) return note_route(plan, Route::fftw, too_small_reason);
  if (const char* why =
          problem.distribution ? why_not_distributed(problem) : why_unsupported(problem))
    return note_route(plan, Route::fftw, why);
  Record& record = *plan.record;
  if (!record.gpu_route) record.gpu_route = router().gpu_route(problem);
  plan.costs = {plan.library != nullptr && record.reading_key == reading_key(plan)
                    ? record.read_times
                    : fftw_times(problem, plan.cpu, router().machine()),
                record.gpu_route->cost};
  admit(plan);
}

void Runtime::admit(PlanInfo& plan) {
  const Verdict verdict = router().admit(plan.costs);
  const bool has_given_up = lifecycle_.has_given_up();
  plan.state =
      verdict == Verdict::gpu && !has_given_up ? PlanState::candidate : PlanState::observed;
  if (!explains_) return;
  note_model(plan, plan.record->report);
  if (has_given_up) {
    note_route(plan, Route::fftw, lifecycle_.why_unavailable());
  } else if (verdict != Verdict::gpu || !plan.record->history.has_moved()) {
    note_verdict(plan, verdict == Verdict::gpu ? Verdict::unpaid : verdict);
  }
}

void Runtime::finish_planning(PlanInfo& plan, const void* handle, Seconds planning_time) {
  if (explains_ && plan.cpu.measured && plan.state >= PlanState::observed) {
    const LeafLock lock(mutex_);
    ProblemReport& report = plan.record->report;
    report.expected_measuring_time = expected_measuring(plan).value_or(Seconds{});
    if (!plan.deferred) report.measuring_time += planning_time;
  }
  if (plan.state >= PlanState::observed && !plan.deferred) read_fftws_plan(plan, handle);
  settle(plan);
}

void Runtime::settle(PlanInfo& plan) {
  if (plan.state == PlanState::candidate && !plan.deferred) start_if_needed(plan);
  if (plan.state != PlanState::candidate && !explains_) {
    plan.state = PlanState::passed_through;
    plan.record.reset();
  }
  if (!logs(LogLevel::info)) return;
  const LeafLock lock(mutex_);
  const ProblemReport& report = plan.record->report;
  log(LogLevel::info,
      fmt::format("{} -> {}: {}", to_text(plan.problem), to_text(report.route), report.reason));
}

void Runtime::read_fftws_plan(PlanInfo& plan, const void* handle) {
  if (!Router::reads_plan(options_.mode, plan.cpu) ||
      plan.library->instance.vendor != fftw::Vendor::fftw)
    return;
  LeafLock lock(mutex_);
  Record& record = *plan.record;
  if (record.reading_key == reading_key(plan)) return;
  std::optional<CpuWork> work;
  lock.unlocked([&] {
    succeeds([&] {
      work = read_plan(fftw::Client(*plan.library).plan_text(plan.problem.precision, handle));
    });
  });
  record.reading_key = reading_key(plan);
  record.read_times = plan.costs.fftw =
      fftw_times(plan.problem, plan.cpu, router().machine(), work);
  admit(plan);
}

// Verifying compares speeds too, so it leaves FFTW the plan that the program asked for.
bool Runtime::skips_measuring(const PlanInfo& plan) {
  const auto measuring = expected_measuring(plan);
  if (options_.verify || !measuring) return false;
  {
    const LeafLock lock(mutex_);
    if (!router().skips_measuring(plan.costs, *measuring)) return false;
  }
  return commit_to_gpu(plan);
}

// Starts CUDA and waits for it, to ask again about the GPUs that are really there.
bool Runtime::commit_to_gpu(const PlanInfo& plan) {
  std::shared_ptr<CostedSchedule> costed;
  std::string why_not;
  on_large_stack([&] {
    const Lifecycle::Access engine(lifecycle_);
    if (engine) costed = engine->schedule_for(plan.problem);
    why_not = engine.why_refused();
  });
  const LeafLock lock(mutex_);
  if (!costed) {
    note_route(plan, Route::fftw, why_not);
    return false;
  }
  const Costs costs{plan.costs.fftw, costed->cost};
  const Verdict verdict = router().compare(costs, {.pinned = false});
  const Schedule& schedule = costed->schedule;
  note_route(plan, verdict == Verdict::gpu ? schedule.route : Route::fftw,
             reason_for(verdict, costs, plan.cpu, schedule.reason));
  if (verdict == Verdict::gpu) router().commit(plan.record->history);
  return verdict == Verdict::gpu;
}

// CUDA then starts, and cuFFT plans, while the program fills its arrays.
void Runtime::start_if_needed(const PlanInfo& plan) {
  if (options_.mode == Mode::gpu && !plan.distributed)
    return static_cast<void>(commit_to_gpu(plan));
  {
    const LeafLock lock(mutex_);
    if (!router().moves_at_once(plan.costs)) return;
    if (plan.record->report.route == Route::fftw)
      note_route(plan, Route::fftw, "it will move to a GPU at its first call");
    if (std::exchange(plan.record->is_prepared, true)) return;
  }
  lifecycle_.prepare_in_background(plan.problem);
}

Router& Runtime::router() {
  if (!router_) {
    router_.emplace(options_.mode,
                    machine_for(options_, load_profile(), expected_resources(options_)));
  }
  return *router_;
}

}  // namespace fftlift
