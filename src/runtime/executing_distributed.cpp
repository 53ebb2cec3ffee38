// What the runtime does when the program executes a plan of fftw_mpi's.
#include <fmt/format.h>

#include "core/notation.h"
#include "distributed/execution.h"
#include "process/shield.h"
#include "runtime/calling_threads.h"
#include "runtime/resident_access.h"
#include "runtime/verifier.h"

namespace fftlift {

using distributed::Standing;
using distributed::Vote;

// A rank that fails to make a vote would leave the others waiting, so an exception that comes this
// far, which can only be for want of a few bytes, ends the process.
Verdict Runtime::lift_distributed(const PlanInfo& plan, const Arrays& arrays,
                                  FunctionRef<void()> run_fftw, const Stopwatch& stopwatch) {
  distributed::DistributedPlan& shared = *plan.distributed;
  Decision decision;
  std::optional<Verifier> verifier;
  Standing own = Standing::not_now;
  succeeds([&] {
    decide(plan, arrays, decision);
    if (lifecycle_.has_given_up()) own = Standing::never;
    if (decision.verdict != Verdict::gpu) return;
    // MPI must be called from this very thread.
    if (!has_large_stack()) return note_obstacle(plan, "its thread's stack is too small for CUDA");
    if (shared.verifies()) verifier.emplace(plan.problem, arrays, shared.slabs());
    own = Standing::ready;
  });
  // The others may be a long time coming, so this wait is not shielded from signals.
  Vote outcome = vote(shared.ranks(), own);
  const Stopwatch on_gpu;
  if (own == Standing::ready) {
    shielded([&] {
      if (outcome.is_ready()) outcome = run_on_ranks(plan, arrays, decision.use);
      if (!outcome.is_ready() && outcome.rank != shared.ranks().rank())
        note_obstacle(plan, outcome.reason());
    });
  }
  if (outcome.standing == Standing::never) shared.retire();
  if (!outcome.is_ready())
    return decision.verdict == Verdict::gpu ? Verdict::slower : decision.verdict;
  if (verifier) {
    const Verification verification = verifier->check(
        run_fftw, on_gpu.elapsed(), [&](std::span<long double> sums) { shared.ranks().sum(sums); });
    shielded([&] { count_verification(plan, verification); });
  }
  const int callers = leave_execute();
  if (explains_) count_execute(plan, stopwatch.elapsed(), callers, true);
  return Verdict::gpu;
}

Vote Runtime::run_on_ranks(const PlanInfo& plan, const Arrays& arrays, Use use) {
  distributed::DistributedPlan& shared = *plan.distributed;
  const Lifecycle::Access engine(lifecycle_);
  if (!engine) {
    note_obstacle(plan, engine.why_refused());
    return vote(shared.ranks(),
                lifecycle_.why_unavailable().empty() ? Standing::not_now : Standing::never);
  }
  distributed::DistributedExecution execution(*engine.engine(), shared, arrays);
  const Vote outcome = execution.run([&](const GpuCost& cost, bool pinned) {
    use.pinned = pinned;
    return accepts(plan, cost, use, "its slabs cannot be cut to fit in GPU memory");
  });
  if (outcome.is_ready()) {
    const DistributedSchedule& ran = shared.work()->schedule;
    count_gpu_execute(plan, route_of(ran), explains_ ? reason_of(ran) : "", execution.is_direct());
  }
  try {
    if (execution.error()) std::rethrow_exception(execution.error());
  } catch (const std::exception& error) {
    count_failure(error);
    note_obstacle(plan, error.what());
  }
  return outcome;
}

// FFTW may use either array as scratch space, and only it knows how much of them.
void Runtime::leave_attached_on_host(const PlanInfo& plan, const Arrays& arrays) {
  shielded([&] {
    try {
      const Bytes share =
          layout_of(plan.problem, Side::out).bytes() / plan.problem.distribution->ranks + Bytes{1};
      const std::vector spans{AddressRange::of(arrays.in[0], share),
                              AddressRange::of(arrays.out[0], share)};
      if (attached_.over(spans).empty()) return;
      on_large_stack([&] {
        ResidentAccess access;
        for (const resident::SharedArray& touched : access.arrays().over(spans)) {
          for (const resident::SharedArray& array : access.arrays().over({touched->field()})) {
            array->fetch();
            array->sent();
            if (array->range().overlaps(spans[1]))
              array->set_domain(domain_of(plan.problem, Side::out));
          }
        }
      });
    } catch (const std::exception& error) {
      stop_process(fmt::format("cannot fetch the attached arrays of {}: {}", to_text(plan.problem),
                               error.what()));
    }
  });
}

}  // namespace fftlift
