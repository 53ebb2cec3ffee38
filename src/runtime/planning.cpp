// What the runtime does when the program makes a plan.
#include <fftw3.h>
#include <fmt/format.h>

#include "core/notation.h"
#include "core/text.h"
#include "fftw/wisdom.h"
#include "process/shield.h"
#include "runtime/runtime.h"

namespace fftlift {
namespace {

constexpr Bytes assumed_gpu_memory = 64_GiB;
// FFTW_MEASURE runs a transform at least this often, on one thread or another.
constexpr double runs_when_measuring = 100;
constexpr unsigned rigor_flags = FFTW_PATIENT | FFTW_EXHAUSTIVE | FFTW_WISDOM_ONLY;

unsigned estimating(unsigned flags) { return (flags & ~rigor_flags) | FFTW_ESTIMATE; }

unsigned only_from_wisdom(unsigned flags) { return (flags & ~FFTW_ESTIMATE) | FFTW_WISDOM_ONLY; }

// Whatever goes wrong in our part of planning, the program gets FFTW's plan.
template <class Question>
bool holds_safely(Question question) {
  bool answer = false;
  shielded([&] {
    try {
      answer = question();
    } catch (const std::exception&) {
      answer = false;
    }
  });
  return answer;
}

template <class Work>
bool succeeds(Work work) {
  return holds_safely([&] {
    work();
    return true;
  });
}

bool defer_measuring(Plan& plan) {
  return succeeds([&] {
    plan.deferred =
        std::make_unique<fftw::DeferredPlan>(plan.library, plan.problem, plan.arrays, plan.flags);
  });
}

// If there is no room for scratch arrays, only a marked problem's arrays are spared.
void* plan_on_scratch(Plan& plan, bool is_marked, FunctionRef<void*(unsigned)> plan_on_fftw) {
  if (defer_measuring(plan)) uncancellable([&] { plan.deferred->measure_while_planning(); });
  void* handle = plan_on_fftw(only_from_wisdom(plan.flags));
  const bool has_twin = plan.deferred && plan.deferred->measured() != nullptr;
  if (handle == nullptr && (is_marked || has_twin)) return plan_on_fftw(estimating(plan.flags));
  plan.deferred.reset();
  return handle != nullptr ? handle : plan_on_fftw(plan.flags);
}

CpuPlan cpu_plan_for(const fftw::Instance& instance, unsigned flags) {
  CpuPlan cpu{instance.threads, (flags & FFTW_ESTIMATE) == 0, instance.vendor == fftw::Vendor::mkl};
  if (cpu.mkl) cpu.threads = std::max(cpu.threads, instance.mkl_threads());
  const fftw::Library* threads = instance.threads_library;
  cpu.threads_sleep = cpu.threads > 1 && !instance.has_programs_threads && threads != nullptr &&
                      threads->has_own_threads;
  return cpu;
}

}  // namespace

void* Runtime::plan(Plan& plan, FunctionRef<void*(unsigned)> plan_on_fftw) {
  fftw::Instance& instance = plan.library.instance;
  plan.cpu = cpu_plan_for(instance, plan.flags);
  if (plan.cpu.measured) ++instance.wisdom_changes;
  if (!plan.cpu.measured) plan.wisdom_changes = instance.wisdom_changes;
  // A program with nothing but small plans makes no system call on our account.
  const bool is_ignored = !explains_ && (options_.mode == Mode::fftw || is_small(plan));
  if (!is_ignored && !succeeds([&] { assess(plan); })) plan.may_lift = false;
  void* handle = real_plan_for(plan, plan_on_fftw);
  if (handle == nullptr) return nullptr;
  if (plan.record) succeeds([&] { welcome(plan, handle); });
  if (plan.record) plan.record_process = process_id();
  plan.is_followed = plan.record || plan.deferred;
  return handle;
}

// Where plain FFTW would have had wisdom by now, it gives the measured plan whatever the flags, and
// leaves the arrays alone, which may hold the program's data. That is so for a marked problem, and
// may be for any other, as a part of a marked one.
void* Runtime::real_plan_for(Plan& plan, FunctionRef<void*(unsigned)> plan_on_fftw) {
  const unsigned flags = plan.flags;
  const fftw::Library& library = plan.library;
  // Only FFTW itself has wisdom to mark, and plans that can be measured later.
  if (library.instance.vendor != fftw::Vendor::fftw) return plan_on_fftw(flags);
  const bool has_marks = library.instance.may_have_marks && (plan.cpu.measured || !is_small(plan));
  if (!has_marks && !(plan.cpu.measured && plan.may_lift)) return plan_on_fftw(flags);
  const bool is_marked = has_marks && holds_safely([&] {
                           return fftw::is_marked_as_measured(library, plan.problem, flags);
                         });
  if (!is_marked && (!plan.cpu.measured || (flags & FFTW_WISDOM_ONLY) != 0))
    return plan_on_fftw(flags);

  if (void* handle = plan_on_fftw(only_from_wisdom(flags))) return handle;
  const bool skips = plan.may_lift && holds_safely([&] {
                       return is_worth_skipping_measuring(plan) && commit_to_gpu(plan);
                     });
  if (skips && defer_measuring(plan)) {
    void* handle = plan_on_fftw(estimating(flags));
    if (handle != nullptr) succeeds([&] { fftw::mark_as_measured(library, plan.problem, flags); });
    return handle;
  }
  if (!is_marked && !(has_marks && holds_safely([&] { return fftw::has_any_mark(library); })))
    return plan_on_fftw(flags);
  return plan_on_scratch(plan, is_marked, plan_on_fftw);
}

// Once FFTW has agreed that there is such a plan.
void Runtime::welcome(Plan& plan, const void* handle) {
  if (plan.awaits_reading && !plan.deferred) read_fftws_plan(plan, handle);
  if (!plan.may_lift && !explains_) plan.record.reset();
  const bool is_undecided = plan.may_lift && !plan.deferred;
  if (is_undecided && options_.mode == Mode::gpu) {
    commit_to_gpu(plan);
  } else if (is_undecided) {
    start_early_if_sure(plan);
  }
  if (!logs(LogLevel::info) || !plan.record) return;
  const LeafLock lock(mutex_);
  const ProblemReport& report = plan.record->report;
  log(LogLevel::info,
      fmt::format("{} -> {}: {}", to_text(plan.problem), to_text(report.route), report.reason));
}

// Waking its own threads can take FFTW longer than a GPU takes for the whole transform.
bool Runtime::is_small(const Plan& plan) const {
  return options_.mode != Mode::gpu && (plan.cpu.threads == 1 || plan.cpu.mkl) &&
         is_too_small_for_a_gpu(plan.problem);
}

void Runtime::assess(Plan& plan) {
  const Problem& problem = plan.problem;
  const LeafLock lock(mutex_);
  plan.record = records_.of(problem);
  if (is_small(plan)) return note_route(plan, Route::fftw, "it is too small to gain from a GPU");
  if (const char* why = why_unsupported(problem)) return note_route(plan, Route::fftw, why);
  const auto& reading = plan.record->reading;
  const bool is_read = reading && reading->instance == &plan.library.instance &&
                       reading->threads == plan.cpu.threads && reading->flags == plan.flags &&
                       reading->wisdom_changes == plan.wisdom_changes;
  plan.awaits_reading = !is_read && options_.mode != Mode::gpu;
  plan.fftw_time = is_read ? reading->fftw_time : fftw_time(problem, plan.cpu, machine());
  judge(plan);
}

void Runtime::read_fftws_plan(Plan& plan, const void* handle) {
  const Precision precision = plan.problem.precision;
  const auto work =
      plan.library.instance.vendor == fftw::Vendor::fftw
          ? read_plan(fftw::Client(plan.library).plan_text(precision, handle), precision)
          : std::nullopt;
  const LeafLock lock(mutex_);
  plan.fftw_time = fftw_time(plan.problem, plan.cpu, machine(), work);
  plan.record->reading = {&plan.library.instance, plan.cpu.threads, plan.flags, plan.wisdom_changes,
                          plan.fftw_time};
  judge(plan);
}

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

const Estimate& Runtime::estimate_of(const Plan& plan) {
  std::optional<Estimate>& estimate = plan.record->estimate;
  if (estimate) return *estimate;
  const Schedule schedule =
      make_schedule(plan.problem, {1, options_.gpu_memory.value_or(assumed_gpu_memory)});
  return estimate.emplace(
      Estimate{schedule.route, schedule.reason, gpu_time(schedule, false, machine()),
               gpu_time(schedule, true, machine()), std::ssize(schedule.passes)});
}

std::string Runtime::why_not_lifted(Plan& plan) {
  const Estimate& estimate = estimate_of(plan);
  const bool wins = estimate.route != Route::fftw && estimate.pinned < plan.fftw_time;
  plan.record->report.expected_gpu_time = wins ? estimate.pinned : Seconds{};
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
  if (options_.verify || !fftw::DeferredPlan::is_possible(plan.library, plan.problem, plan.arrays))
    return false;
  if (options_.mode == Mode::gpu) return true;
  const LeafLock lock(mutex_);
  Seconds measuring = plan.fftw_time * runs_when_measuring;
  if (const Seconds limit{plan.library.instance.time_limit}; limit >= Seconds{}) {
    measuring = std::min(measuring, limit);
  }
  const Profile& profile = machine().profile;
  // Without its measuring FFTW is no fair rival, so the GPU must win even through the slots.
  return estimate_of(plan).staged < plan.fftw_time &&
         measuring >= (ledger_.is_paid() ? profile.fft_plan : profile.cuda_start);
}

bool Runtime::commit_to_gpu(Plan& plan) {
  std::shared_ptr<Itinerary> itinerary;
  std::string why_not;
  on_large_stack([&] {
    const Lifecycle::Access engine(lifecycle_);
    if (engine) itinerary = engine->itinerary(plan.problem);
    why_not = engine.why_refused();
  });
  const LeafLock lock(mutex_);
  if (!itinerary) {
    note_route(plan, Route::fftw, why_not);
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
  {
    const LeafLock lock(mutex_);
    if (!ledger_.starts_early(plan.fftw_time - estimate_of(plan).staged,
                              machine().profile.cuda_start))
      return;
  }
  lifecycle_.start_in_background(plan.problem);
}

const Machine& Runtime::machine() {
  if (!machine_) machine_ = machine_for(options_, load_profile());
  return *machine_;
}

}  // namespace fftlift
