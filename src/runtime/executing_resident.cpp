// What the runtime does with an execute that touches attached arrays.
#include <fmt/format.h>

#include "core/notation.h"
#include "process/shield.h"
#include "resident/transform.h"
#include "runtime/resident_access.h"
#include "runtime/verifier.h"

namespace fftlift {
namespace {

// The parts of such an execute that need the arrays. FFTW runs between them, with no lock held.
struct Attempt {
  bool verifies;
  Call call{};
  std::optional<resident::Transform> transform{};  // nothing if no attached array is touched
  std::optional<Verifier> verifier{};
  Seconds gpu_time{};
  int gpus = 0;  // that ran it
  bool has_failed = false;

  // Runs it on the GPUs, or else gives the host all that it needs to.
  void begin(const resident::AttachedArrays& arrays) {
    if (arrays.over(spans_of(call, Side::in)).empty() &&
        arrays.over(spans_of(call, Side::out)).empty())
      return;
    on_large_stack([&] {
      const ResidentAccess access;
      run(transform.emplace(call, arrays));
    });
  }

  void run(resident::Transform& work) {
    if (verifies && work.is_resident()) {
      work.fetch_input();
      verifier.emplace(call);
    }
    const Stopwatch stopwatch;
    gpus = work.run_on_gpus();
    if (gpus == 0) {
      verifier.reset();
      work.fetch_input();
      work.written_on_host();
    } else if (verifier) {
      work.wait_for_gpus();
      gpu_time = stopwatch.elapsed();
      work.fetch_output();
    }
  }

  void finish(resident::Transform& work, const Verification& verification) const {
    if (!has_failed && !verifies) return;
    on_large_stack([&] {
      const ResidentAccess access;
      if (has_failed) work.lose_output();
      if (verification.mismatches > 0) work.written_on_host();
      if (verifies) work.poison_stale_copies();
    });
  }
};

}  // namespace

// The caller cannot be cancelled.
bool Runtime::execute_attached(const PlanInfo& plan, const Arrays& arrays,
                               FunctionRef<void()> run_fftw) {
  const Stopwatch stopwatch;
  Attempt attempt{options_.verify};
  shielded([&] {
    try {
      attempt.call = bind(plan.problem, arrays);
      attempt.begin(attached_);
    } catch (const std::exception& error) {
      if (!attempt.transform)
        stop_process(std::string("cannot tell where a transform's data is: ") + error.what());
      attempt.has_failed = true;
      count_loss(plan, error);
    }
  });
  if (!attempt.transform) return false;

  Verification verification;
  if (!attempt.has_failed) {
    if (attempt.gpus == 0) execute_on_host(plan, arrays, run_fftw);
    if (attempt.verifier) verification = attempt.verifier->check(run_fftw, attempt.gpu_time);
  }
  succeeds([&] {
    attempt.finish(*attempt.transform, verification);
    if (attempt.has_failed) return;
    count_resident(plan, attempt.gpus, stopwatch.elapsed());
    if (verification.executes > 0) count_verification(plan, verification);
  });
  return true;
}

void Runtime::count_resident(const PlanInfo& plan, int gpus, Seconds time) {
  Record& record = *record_of(plan, true);
  if (gpus == 0) {
    if (plan.state != PlanState::candidate)
      note_obstacle(plan, "its attached arrays go through the host");
    return;
  }
  {
    const LeafLock lock(mutex_);
    ++record.report.gpu_executes;
    ++record.report.resident_executes;
    note_route(plan, gpus > 1 ? Route::multi_gpu : Route::gpu, "its arrays are resident");
  }
  if (explains_) count_execute(plan, time, 1, true);
}

void Runtime::count_loss(const PlanInfo& plan, const std::exception& error) {
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) count_failure(error);
  if (!has_warned_of_loss_.exchange(true))
    log(LogLevel::warn,
        fmt::format("the result of {} is NaN: {}", to_text(plan.problem), error.what()));
}

}  // namespace fftlift
