// What the runtime does with an execute that touches attached arrays.
#include <fmt/format.h>

#include "core/notation.h"
#include "process/shield.h"
#include "resident/transform.h"
#include "runtime/resident_access.h"
#include "runtime/verifier.h"

namespace fftlift {
namespace {

void with_arrays(FunctionRef<void(resident::AttachedArrays&)> work) {
  on_large_stack([&] {
    ResidentAccess access;
    work(access.arrays());
  });
}

}  // namespace

// The caller cannot be cancelled.
bool Runtime::execute_attached(const PlanInfo& plan, const Arrays& arrays,
                               FunctionRef<void()> run_fftw) {
  const Stopwatch stopwatch;
  std::optional<Call> call;
  std::optional<resident::Transform> transform;
  std::optional<Verifier> verifier;
  Seconds gpu_time{};
  int gpus = 0;
  bool has_failed = false;
  const auto run = [&](const resident::AttachedArrays& attached) {
    transform.emplace(*call, attached);
    if (options_.verify && transform->is_resident()) {
      transform->fetch_input();
      verifier.emplace(*call);
    }
    const Stopwatch on_gpus;
    gpus = transform->run_on_gpus();
    if (gpus == 0) {
      transform->fetch_input();
      transform->written_on_host();
    } else if (verifier) {
      transform->wait_for_gpus();
      gpu_time = on_gpus.elapsed();
      transform->fetch_output();
    }
  };
  shielded([&] {
    try {
      call = bind(plan.problem, arrays);
      const auto touches = [&](Side side) {
        return !attached_.over(spans_of(*call, side)).empty();
      };
      if (std::ranges::any_of(both_sides, touches)) with_arrays(run);
    } catch (const std::exception& error) {
      if (!transform)
        stop_process(std::string("no memory is left for a transform of attached arrays: ") +
                     error.what());
      has_failed = true;
      if (dynamic_cast<const DeviceError*>(&error) != nullptr) count_failure(error);
      if (!has_warned_of_loss_.exchange(true))
        log(LogLevel::warn,
            fmt::format("the result of {} is NaN: {}", to_text(call->problem), error.what()));
    }
  });
  if (!transform) return false;

  std::optional<Verification> verification;
  if (!has_failed && gpus == 0) execute_on_host(plan, arrays, run_fftw);
  if (!has_failed && gpus > 0 && verifier) verification = verifier->check(run_fftw, gpu_time);
  succeeds([&] {
    // Only a failure and --verify leave anything to do to the arrays.
    if (has_failed || options_.verify) {
      with_arrays([&](const resident::AttachedArrays& /*locked*/) {
        if (has_failed) transform->lose_output();
        if (verification && verification->mismatches > 0) transform->written_on_host();
        if (options_.verify) transform->poison_stale_copies();
      });
    }
    if (!has_failed && gpus > 0) count_resident(plan, gpus, stopwatch.elapsed());
    if (verification && plan.record) count_verification(plan, *verification);
  });
  return true;
}

void Runtime::count_resident(const PlanInfo& plan, int gpus, Seconds time) {
  if (!plan.record) return;
  {
    const LeafLock lock(mutex_);
    ++plan.record->report.gpu_executes;
    ++plan.record->report.resident_executes;
    note_route(plan, gpus > 1 ? Route::multi_gpu : Route::gpu, "its arrays are resident");
  }
  if (explains_) count_execute(plan, time, 1, true);
}

}  // namespace fftlift
