// What the runtime does when the program executes a plan that is not simply passed through.
#include <fmt/format.h>

#include "core/notation.h"
#include "core/text.h"
#include "runtime/runtime.h"
#include "runtime/verifier.h"

namespace fftlift {
namespace {

// The program's living threads that have executed a large plan.
int calling_threads() {
  static constinit std::atomic<int> count{0};
  struct Caller {
    Caller() { ++count; }
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller() { --count; }
  };
  thread_local const Caller caller;
  return std::max(count.load(), 1);
}

// What a GPU must beat. Threads that call side by side each have a core, but share one link.
Seconds rival_of(const Plan& plan, int cores) {
  constexpr double loss_without_measuring = 2;
  const int side_by_side = std::clamp(cores / plan.cpu.threads, 1, calling_threads());
  return plan.fftw_time * (plan.skipped_measuring ? loss_without_measuring : 1) / side_by_side;
}

}  // namespace

void Runtime::execute(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw) {
  const Stopwatch stopwatch;
  if (!plan.may_lift || !lift(plan, arrays, run_fftw)) run_fftw();
  count_execute(plan, stopwatch.elapsed());
}

bool Runtime::lift(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw) {
  std::optional<Call> call;
  std::optional<Verifier> verifier;
  Seconds gpu_time{};
  try {
    if (lifecycle_.has_given_up()) return explains_ && stay(plan, lifecycle_.why_unavailable());
    if (!is_paid_for(plan, arrays)) return false;
    call = bind(plan.problem, arrays);
    if (options_.verify) verifier.emplace(*call);
    const Stopwatch stopwatch;
    if (!run_on_gpu(plan, *call)) return false;
    gpu_time = stopwatch.elapsed();
  } catch (const std::exception& error) {
    count_failure(error);
    return stay(plan, error.what());
  }
  if (verifier) count_verification(plan, verifier->check(run_fftw, gpu_time));
  return true;
}

bool Runtime::stay(const Plan& plan, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  note_route(plan, Route::fftw, reason.empty() ? "the process is exiting" : reason);
  return false;
}

// Starting CUDA and making cuFFT plans must be paid for by what the GPU would have saved so far.
bool Runtime::is_paid_for(const Plan& plan, const Arrays& arrays) {
  if (options_.mode == Mode::gpu) return true;
  std::unique_lock lock(mutex_);
  Record& record = *plan.record;
  if (record.is_paid || !record.estimate) return record.is_paid;
  const Estimate& estimate = *record.estimate;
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
  lock.unlock();
  lifecycle_.start_in_background(plan.problem);
  return false;
}

bool Runtime::run_on_gpu(const Plan& plan, const Call& call) {
  const Lifecycle::Access engine(lifecycle_);
  if (!engine) return stay(plan, lifecycle_.why_unavailable());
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
    const std::lock_guard lock(mutex_);
    ProblemReport& report = plan.record->report;
    if (report.gpu_executes++ == 0) lifecycle_.renew_exit_handler();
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
  if (!plan.record) return;
  const std::lock_guard lock(mutex_);
  ++plan.record->report.gpu_executes;
  ++plan.record->report.resident_executes;
  note_route(plan, gpus > 1 ? Route::multi_gpu : Route::gpu, "its arrays are resident");
  count_execute(plan, time);
}

void Runtime::count_verification(const Plan& plan, const Verification& verification) {
  const std::lock_guard lock(mutex_);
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
