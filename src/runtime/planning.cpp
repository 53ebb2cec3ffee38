// What the runtime does when the program makes a plan.
#include <fftw3.h>
#include <fmt/format.h>

#include "core/notation.h"
#include "core/text.h"
#include "fftw/real.h"
#include "fftw/wisdom.h"
#include "runtime/runtime.h"

namespace fftlift {
namespace {

constexpr Bytes assumed_gpu_memory = 64_GiB;
// FFTW_MEASURE runs a transform at least this often, on one thread or another.
constexpr double runs_when_measuring = 100;
constexpr unsigned rigor_flags = FFTW_PATIENT | FFTW_EXHAUSTIVE | FFTW_WISDOM_ONLY;

unsigned estimating(unsigned flags) { return (flags & ~rigor_flags) | FFTW_ESTIMATE; }

// Whatever goes wrong in our part of planning, the program gets FFTW's plan.
template <class Question>
bool holds_safely(Question question) noexcept {
  try {
    return question();
  } catch (const std::exception&) {
    return false;
  }
}

template <class Work>
bool succeeds(Work work) noexcept {
  return holds_safely([&] {
    work();
    return true;
  });
}

}  // namespace

void* Runtime::plan(std::unique_ptr<Plan> plan, unsigned flags,
                    FunctionRef<void*(unsigned)> plan_on_fftw) {
  plan->flags = flags;
  plan->cpu.measured = (flags & FFTW_ESTIMATE) == 0;
  if (plan->cpu.measured) ++planner_settings(plan->problem.precision).wisdom_changes;
  if (!succeeds([&] { assess(*plan); })) plan->may_lift = false;
  void* handle = real_plan_for(*plan, plan_on_fftw);
  if (handle == nullptr) return nullptr;
  succeeds([&] { welcome(*plan, handle); });
  const bool has_moved = plan->has_moved;
  if (succeeds([&] { remember(handle, std::move(plan)); })) return handle;
  remember(handle, nullptr);
  return has_moved ? plan_on_fftw(flags) : handle;
}

void* Runtime::real_plan_for(Plan& plan, FunctionRef<void*(unsigned)> plan_on_fftw) {
  const unsigned flags = plan.flags;
  if (plan.cpu.measured && (flags & FFTW_WISDOM_ONLY) != 0) {
    if (void* handle = plan_on_fftw(flags)) return handle;
    const bool marked =
        holds_safely([&] { return fftw::is_marked_as_measured(plan.problem, flags); });
    return marked ? plan_on_fftw(estimating(flags)) : nullptr;
  }
  if (plan.wisdom_changes) {
    const std::lock_guard lock(mutex_);
    if (void* spare = spares_.take(plan)) return spare;
  }
  if (!plan.may_lift) return plan_on_fftw(flags);
  if (holds_safely([&] { return is_worth_skipping_measuring(plan); })) {
    if (void* from_wisdom = plan_on_fftw(flags | FFTW_WISDOM_ONLY)) return from_wisdom;
    plan.skipped_measuring = holds_safely([&] { return commit_to_gpu(plan); });
  }
  return plan_on_fftw(plan.skipped_measuring ? estimating(flags) : flags);
}

// Once FFTW has agreed that there is such a plan.
void Runtime::welcome(Plan& plan, const void* handle) {
  if (plan.awaits_reading && !plan.skipped_measuring) read_fftws_plan(plan, handle);
  if (!plan.may_lift && !explains_) plan.record.reset();
  if (plan.skipped_measuring) {
    fftw::mark_as_measured(plan.problem, plan.flags);
  } else if (plan.may_lift && options_.mode == Mode::gpu) {
    commit_to_gpu(plan);
  } else if (plan.may_lift) {
    start_early_if_sure(plan);
  }
  if (!logs(LogLevel::info) || !plan.record) return;
  const std::lock_guard lock(mutex_);
  const ProblemReport& report = plan.record->report;
  log(LogLevel::info,
      fmt::format("{} -> {}: {}", to_text(plan.problem), to_text(report.route), report.reason));
}

void Runtime::assess(Plan& plan) {
  const Problem& problem = plan.problem;
  if (!explains_ && options_.mode == Mode::fftw) return;
  const PlannerSettings& settings = planner_settings(problem.precision);
  const int mkl_threads = fftw::mkl_threads(problem.precision);
  CpuPlan& cpu = plan.cpu;
  cpu.mkl = mkl_threads > 0;
  cpu.threads = std::max<int>(mkl_threads, settings.threads);
  cpu.threads_sleep = cpu.threads > 1 && !cpu.mkl && !settings.has_programs_threads &&
                      fftw::has_own_threads(problem.precision);
  if (!cpu.measured && !cpu.mkl && (plan.flags & FFTW_WISDOM_ONLY) == 0 &&
      options_.mode != Mode::fftw) {
    plan.wisdom_changes = settings.wisdom_changes;
  }
  // Waking its own threads can take FFTW longer than a GPU takes for the whole transform. A
  // program with nothing but small plans reads no file on our account.
  const bool is_small = options_.mode != Mode::gpu && (cpu.threads == 1 || cpu.mkl) &&
                        is_too_small_for_a_gpu(problem);
  if (is_small && !explains_) return;
  const std::lock_guard lock(mutex_);
  plan.record = records_.of(problem);
  if (is_small) return note_route(plan, Route::fftw, "it is too small to gain from a GPU");
  if (const char* why = why_unsupported(problem)) return note_route(plan, Route::fftw, why);
  const auto& reading = plan.record->reading;
  const bool is_read = reading && reading->threads == plan.cpu.threads &&
                       reading->flags == plan.flags &&
                       reading->wisdom_changes == plan.wisdom_changes;
  plan.awaits_reading = !is_read && options_.mode != Mode::gpu;
  plan.fftw_time = is_read ? reading->fftw_time : fftw_time(problem, plan.cpu, machine());
  judge(plan);
}

void Runtime::read_fftws_plan(Plan& plan, const void* handle) {
  const Precision precision = plan.problem.precision;
  const auto work =
      plan.cpu.mkl ? std::nullopt : read_plan(fftw::plan_text(precision, handle), precision);
  const std::lock_guard lock(mutex_);
  plan.fftw_time = fftw_time(plan.problem, plan.cpu, machine(), work);
  plan.record->reading = {plan.cpu.threads, plan.flags, plan.wisdom_changes, plan.fftw_time};
  judge(plan);
}

// Under the lock.
void Runtime::judge(Plan& plan) {
  const std::string why = why_not_lifted(plan);
  plan.may_lift = why.empty();
  if (!plan.may_lift) {
    note_route(plan, Route::fftw, why);
  } else if (!plan.record->is_paid && explains_) {
    note_route(plan, Route::fftw,
               "its gain has not yet paid for starting CUDA and planning with cuFFT");
  }
}

std::string Runtime::why_not_lifted(Plan& plan) {
  const Problem& problem = plan.problem;
  Record& record = *plan.record;
  if (!record.estimate) {
    const Schedule schedule =
        make_schedule(problem, {1, options_.gpu_memory.value_or(assumed_gpu_memory)});
    record.estimate = {schedule.route, schedule.reason, gpu_time(schedule, false, machine()),
                       gpu_time(schedule, true, machine()), std::ssize(schedule.passes)};
  }
  const Estimate& estimate = *record.estimate;
  const bool wins = estimate.route != Route::fftw && estimate.pinned < plan.fftw_time;
  record.report.expected_gpu_time = wins ? estimate.pinned : Seconds{};
  if (options_.mode == Mode::fftw) return "FFTLIFT_MODE is fftw";
  if (lifecycle_.has_given_up()) {
    if (std::string why = lifecycle_.why_unavailable(); !why.empty()) return why;
  }
  if (wins || options_.mode == Mode::gpu) return {};
  if (estimate.route == Route::fftw) return estimate.reason;
  if (!explains_) return "slower";
  return fmt::format("FFTW on {} thread{} is modelled at {}, and a GPU at {}", plan.cpu.threads,
                     plan.cpu.threads == 1 ? "" : "s", to_text(plan.fftw_time),
                     to_text(estimate.pinned));
}

// Verifying compares speeds too, so it leaves FFTW the plan that the program asked for.
bool Runtime::is_worth_skipping_measuring(const Plan& plan) {
  if (!plan.cpu.measured || plan.cpu.mkl || options_.verify) return false;
  if (options_.mode == Mode::gpu) return true;
  const std::lock_guard lock(mutex_);
  Seconds measuring = plan.fftw_time * runs_when_measuring;
  if (const Seconds limit{planner_settings(plan.problem.precision).time_limit};
      limit >= Seconds{}) {
    measuring = std::min(measuring, limit);
  }
  const Profile& profile = machine().profile;
  // Without its measuring FFTW is no fair rival, so the GPU must win even through the slots.
  const auto& estimate = plan.record->estimate;
  return estimate && estimate->staged < plan.fftw_time &&
         measuring >= (ledger_.is_paid() ? profile.fft_plan : profile.cuda_start);
}

bool Runtime::commit_to_gpu(Plan& plan) {
  const Lifecycle::Access engine(lifecycle_);
  const auto itinerary = engine ? engine->itinerary(plan.problem) : nullptr;
  const std::lock_guard lock(mutex_);
  if (!itinerary) {
    note_route(plan, Route::fftw, lifecycle_.why_unavailable());
    return false;
  }
  ledger_.settle();
  const Schedule& schedule = itinerary->schedule;
  if (options_.mode != Mode::gpu && itinerary->staged_time > plan.fftw_time) return false;
  note_route(plan, schedule.route, schedule.reason);
  plan.record->is_paid = true;
  return schedule.route != Route::fftw;
}

// CUDA then starts while the program fills its arrays.
void Runtime::start_early_if_sure(const Plan& plan) {
  std::unique_lock lock(mutex_);
  const auto& estimate = plan.record->estimate;
  if (!estimate ||
      !ledger_.starts_early(plan.fftw_time - estimate->staged, machine().profile.cuda_start))
    return;
  lock.unlock();
  lifecycle_.start_in_background(plan.problem);
}

// Under the lock.
const Machine& Runtime::machine() {
  if (!machine_) machine_ = machine_for(options_, load_profile());
  return *machine_;
}

}  // namespace fftlift
