// What the runtime does when the program executes a plan that is not simply passed through.
#include <fmt/format.h>

#include "core/notation.h"
#include "core/text.h"
#include "process/shield.h"
#include "runtime/runtime.h"
#include "runtime/verifier.h"

namespace fftlift {
namespace {

// The program's living threads that have executed a large plan. A thread_local with a destructor
// would take the loader's lock.
class CallingThreads {
 public:
  static CallingThreads& get() {
    static constinit PerProcess<CallingThreads> counts;
    return counts.get([](const CallingThreads* /*parent*/) { return CallingThreads(); });
  }

  void add_this_thread() {
    if (pthread_getspecific(key_) == nullptr && pthread_setspecific(key_, this) == 0) ++count_;
  }
  [[nodiscard]] int count() const { return std::max(count_.load(), 1); }

 private:
  CallingThreads() {
    pthread_key_create(&key_, [](void* self) { --static_cast<CallingThreads*>(self)->count_; });
  }

  pthread_key_t key_{};
  std::atomic<int> count_{0};
};

// What a GPU must beat. Threads that call side by side each have a core, but share one link.
Seconds rival_of(const Plan& plan, int cores) {
  constexpr double loss_without_measuring = 2;
  const int side_by_side = std::clamp(cores / plan.cpu.threads, 1, CallingThreads::get().count());
  const bool is_unmeasured = plan.deferred && plan.deferred->measured() == nullptr;
  return plan.fftw_time * (is_unmeasured ? loss_without_measuring : 1) / side_by_side;
}

}  // namespace

// Nothing here has a destructor, as the thread may be cancelled at any point outside the shield.
void Runtime::execute(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw) {
  record_of(plan);
  const Stopwatch stopwatch;
  const auto run_on_cpu = [&] {
    const fftw::Client::Plan* measured = plan.deferred ? plan.deferred->measured() : nullptr;
    return measured != nullptr ? measured->execute(arrays) : run_fftw();
  };
  bool is_lifted = false;
  if (plan.may_lift) {
    uncancellable([&] {
      is_lifted = lift(plan, arrays, run_on_cpu);
      if (is_lifted) count_execute(plan, stopwatch.elapsed());
    });
  }
  if (is_lifted) return;
  if (plan.deferred) plan.deferred->note_cpu_execute();
  run_on_cpu();
  count_execute(plan, stopwatch.elapsed());
}

bool Runtime::lift(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw) {
  if (lifecycle_.has_given_up() && !explains_) return false;
  std::optional<Call> call;
  std::optional<Verifier> verifier;
  std::optional<Seconds> gpu_time;
  shielded([&] {
    try {
      if (lifecycle_.has_given_up())
        return static_cast<void>(stay(plan, lifecycle_.why_unavailable()));
      CallingThreads::get().add_this_thread();
      if (!is_paid_for(plan, arrays)) return;
      call = bind(plan.problem, arrays);
      if (options_.verify) verifier.emplace(*call);
      const Stopwatch stopwatch;
      on_large_stack([&] {
        if (run_on_gpu(plan, *call)) gpu_time = stopwatch.elapsed();
      });
    } catch (const std::exception& error) {
      count_failure(error);
      stay(plan, error.what());
    }
  });
  if (gpu_time && verifier) {
    const Verification verification = verifier->check(run_fftw, *gpu_time);
    shielded([&] { count_verification(plan, verification); });
  }
  return gpu_time.has_value();
}

bool Runtime::stay(const Plan& plan, const std::string& reason) {
  const LeafLock lock(mutex_);
  note_route(plan, Route::fftw, reason);
  return false;
}

// Starting CUDA and making cuFFT plans must be paid for by what the GPU would have saved so far.
bool Runtime::is_paid_for(const Plan& plan, const Arrays& arrays) {
  if (options_.mode == Mode::gpu) return true;
  LeafLock lock(mutex_);
  Record& record = *plan.record;
  if (record.is_paid) return true;
  const Estimate& estimate = estimate_of(plan);
  const bool came_back = std::ranges::count(record.last_arrays, arrays) > 0;
  std::shift_right(record.last_arrays.begin(), record.last_arrays.end(), 1);
  record.last_arrays.front() = arrays;
  const Seconds rival = rival_of(plan, machine().cores);
  const Seconds gain = rival - (came_back ? estimate.pinned : estimate.staged);
  if (gain <= Seconds{}) return false;
  const Profile& profile = machine().profile;
  const auto advice = ledger_.advise(rival, gain, profile.cuda_start);
  record.forgone += gain;
  record.is_paid = advice == StartLedger::Advice::lift &&
                   record.forgone >= profile.fft_plan * static_cast<double>(estimate.passes);
  if (advice != StartLedger::Advice::stay_and_start) return record.is_paid;
  lock.unlocked([&] { lifecycle_.start_in_background(plan.problem); });
  return false;
}

bool Runtime::run_on_gpu(const Plan& plan, const Call& call) {
  const Lifecycle::Access engine(lifecycle_);
  if (!engine) return stay(plan, engine.why_refused());
  const auto itinerary = engine->itinerary(call.problem);
  if (itinerary->schedule.route == Route::fftw) return stay(plan, itinerary->schedule.reason);
  const Seconds rival =
      options_.mode == Mode::gpu ? Seconds::max() : rival_of(plan, engine->machine().cores);
  if (itinerary->pinned_time > rival)
    return stay(plan, "FFTW is modelled faster than this GPU's share");
  const Claim claim = engine->claim(call);
  if (itinerary->time(claim.is_pinned()) > rival) {
    return stay(plan, "FFTW is modelled faster unless its arrays come back and can be pinned");
  }
  const Outcome outcome = engine->execute(itinerary, call, claim, rival);

  // The arrays hold the result now, so nothing may send this execute to FFTW as well.
  const auto count = [&]() noexcept {
    const LeafLock lock(mutex_);
    ProblemReport& report = plan.record->report;
    if (report.gpu_executes++ == 0) renew_exit_handler();
    if (outcome.direct) ++report.direct_executes;
    note_route(plan, outcome.itinerary->schedule.route, outcome.itinerary->schedule.reason);
  };
  count();
  return true;
}

void Runtime::count_failure(const std::exception& error) {
  const auto* device_error = dynamic_cast<const DeviceError*>(&error);
  if (device_error != nullptr && device_error->cause() == DeviceError::Cause::lost) {
    lifecycle_.give_up(fmt::format("the GPU failed ({})", error.what()));
    lifecycle_.say_why();
  } else if (!has_warned_.exchange(true)) {
    log(LogLevel::warn, fmt::format("running a transform on FFTW: {}", error.what()));
  }
}

void Runtime::count_resident(const Plan& plan, int gpus, Seconds time) {
  if (record_of(plan) == nullptr) return;
  const LeafLock lock(mutex_);
  ++plan.record->report.gpu_executes;
  ++plan.record->report.resident_executes;
  note_route(plan, gpus > 1 ? Route::multi_gpu : Route::gpu, "its arrays are resident");
  count_execute(plan, time);
}

void Runtime::count_verification(const Plan& plan, const Verification& verification) {
  const LeafLock lock(mutex_);
  Verification& total = plan.record->report.verification;
  if (verification.mismatches > 0 && total.mismatches == 0) {
    log(LogLevel::warn,
        fmt::format(
            "MISMATCH in {}: error {:.2g}, tolerance {:.2g}; the program gets FFTW's result",
            to_text(plan.problem), verification.worst_error, verification.tolerance));
  }
  total += verification;
}

}  // namespace fftlift
