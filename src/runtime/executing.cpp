// What the runtime does when the program executes a plan that is not simply passed through.
#include <fmt/format.h>

#include <bit>

#include "core/notation.h"
#include "core/text.h"
#include "process/shield.h"
#include "resident/attached.h"
#include "runtime/calling_threads.h"
#include "runtime/runtime.h"
#include "runtime/verifier.h"
#include "system/mappings.h"

namespace fftlift {
namespace {

bool has_untouched_output(const Problem& problem, const Arrays& arrays) {
  // Python's results are made only for a GPU.
  if (problem.distribution || arrays.out[0] == nullptr) return false;
  const AddressRange output = layout_of(problem, Side::out).span(arrays.out[0]);
  return output.bytes() >= 1_MiB && !is_in_memory(output.data() + output.bytes() / 2);
}

// Of all that a verdict on a repeated execute depends on.
std::size_t key_of(const PlanInfo& plan, const Arrays& arrays) {
  const std::array words{arrays.in[0], arrays.in[1], arrays.out[0], arrays.out[1],
                         std::bit_cast<std::byte*>(plan.costs.fftw.reused.count())};
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(words.data()), sizeof words});
}

}  // namespace

// Nothing here has a destructor, as the thread may be cancelled at any point outside the shield.
void Runtime::execute(const PlanInfo& plan, const Arrays& arrays, FunctionRef<void()> run_fftw) {
  record_of(plan);
  bool is_done = false;
  if (resident::attached_arrays > 0) {
    uncancellable([&] {
      if (plan.problem.distribution) return leave_attached_on_host(plan, arrays);
      is_done = execute_attached(plan, arrays, run_fftw);
    });
  }
  if (!is_done) execute_on_host(plan, arrays, run_fftw);
}

void Runtime::execute_on_host(const PlanInfo& plan, const Arrays& arrays,
                              FunctionRef<void()> run_fftw) {
  const auto run_on_cpu = [&] {
    const fftw::OwnedPlan* measured = plan.deferred ? plan.deferred->measured() : nullptr;
    return measured != nullptr ? measured->execute(arrays) : run_fftw();
  };
  Decision decision;
  bool is_done = false;
  uncancellable([&] {
    // A rank votes whatever it knows by itself.
    if (plan.distributed && plan.may_move()) {
      decision.is_observed = true;
      decision.verdict = lift_distributed(plan, arrays, run_fftw, decision.stopwatch);
      is_done = decision.verdict == Verdict::gpu;
    } else {
      decision = begin_execute(plan, arrays);
      is_done = decision.verdict == Verdict::gpu && lift(plan, arrays, decision, run_on_cpu);
    }
  });
  if (is_done) return;
  if (plan.deferred) plan.deferred->note_cpu_execute();
  run_on_cpu();
  end_on_cpu(plan, decision);
}

Runtime::Decision Runtime::begin_execute(const PlanInfo& plan, const Arrays& arrays) {
  Decision decision;
  record_of(plan);
  decision.is_observed = plan.state >= PlanState::observed &&
                         (explains_ || (plan.may_move() && !lifecycle_.has_given_up()));
  if (!decision.is_observed) return decision;
  if (!explains_ && plan.record->last_slower == key_of(plan, arrays)) {
    enter_execute();  // it saves the shield's two system calls
  } else if (!succeeds([&] { decide(plan, arrays, decision); })) {
    decision.verdict = Verdict::slower;
  }
  return decision;
}

void Runtime::end_on_cpu(const PlanInfo& plan, const Decision& decision) {
  const int callers = decision.is_observed ? leave_execute() : 1;
  if (decision.verdict == Verdict::unpaid) unpaid_time_ += decision.stopwatch.elapsed().count();
  if (explains_) count_execute(plan, decision.stopwatch.elapsed(), callers, false);
}

bool Runtime::lift(const PlanInfo& plan, const Arrays& arrays, const Decision& decision,
                   FunctionRef<void()> run_fftw) {
  std::optional<Call> call;
  std::optional<Verifier> verifier;
  std::optional<Seconds> gpu_time;
  shielded([&] {
    try {
      call = bind(plan.problem, arrays);
      if (options_.verify) verifier.emplace(*call);
      const Stopwatch on_gpu;
      on_large_stack([&] {
        if (run_on_gpu(plan, *call, decision.use)) gpu_time = on_gpu.elapsed();
      });
    } catch (const std::exception& error) {
      count_failure(error);
      note_obstacle(plan, error.what());
    }
  });
  if (!gpu_time) return false;
  if (verifier) {
    const Verification verification = verifier->check(run_fftw, *gpu_time);
    shielded([&] { count_verification(plan, verification); });
  }
  const int callers = leave_execute();
  if (explains_) count_execute(plan, decision.stopwatch.elapsed(), callers, true);
  return true;
}

void Runtime::decide(const PlanInfo& plan, const Arrays& arrays, Decision& decision) {
  const int callers = enter_execute();
  // Only the report asks this, as the answer may differ from run to run.
  const bool is_untouched = explains_ && has_untouched_output(plan.problem, arrays);
  LeafLock lock(mutex_);
  Record& record = *plan.record;
  Use& use = decision.use = record.history.see(arrays);
  use.parallel = parallel_executes(router().recent_callers(callers), plan.cpu, router().machine());
  use.unmeasured = plan.deferred && plan.deferred->measured() == nullptr;
  record.report.callers = std::max(record.report.callers, callers);
  record.report.untouched_executes += is_untouched ? 1 : 0;
  record.report.repeat_executes += use.pinned && !is_untouched ? 1 : 0;
  if (lifecycle_.has_given_up()) note_route(plan, Route::fftw, lifecycle_.why_unavailable());
  if (lifecycle_.has_given_up() || !plan.may_move()) return;

  const Verdict verdict = decision.verdict = router().route(plan.costs, use, record.history);
  record.last_slower =
      verdict == Verdict::slower && use.cached && !use.unmeasured ? key_of(plan, arrays) : 0;
  if (verdict != Verdict::gpu) note_verdict(plan, verdict);
  if (verdict == Verdict::unpaid) {
    if (router().may_start()) lifecycle_.keep_from_children();
    if (!since_first_unpaid_) since_first_unpaid_.emplace();
    if (router().is_start_due(Seconds{unpaid_time_}, since_first_unpaid_->elapsed()) &&
        !std::exchange(record.is_prepared, true))
      lock.unlocked([&] { lifecycle_.prepare_in_background(plan.problem); });
  }
}

// The Router is asked again, about the GPUs that are really there and the arrays' real state.
bool Runtime::run_on_gpu(const PlanInfo& plan, const Call& call, Use use) {
  const Lifecycle::Access engine(lifecycle_);
  if (!engine) {
    // Unlike a lasting failure, a passing obstacle has no warning of its own.
    if (options_.mode == Mode::steady && lifecycle_.why_unavailable().empty())
      warn_once(engine.why_refused());
    note_obstacle(plan, engine.why_refused());
    return false;
  }
  const auto schedule = engine->schedule_for(call.problem);
  const auto is_wanted = [&](const GpuCost& cost) {
    return accepts(plan, cost, use, schedule->schedule.reason);
  };
  use.pinned = true;
  if (!is_wanted(schedule->cost)) return false;
  const Operands operands = host_operands(call, engine->pins());
  use.pinned = !operands.is_staged();
  if (!use.pinned && !is_wanted(schedule->cost)) return false;
  const auto [ran, direct] = engine->execute(schedule, operands, is_wanted);
  count_gpu_execute(plan, ran->schedule.route, ran->schedule.reason, direct);
  return true;
}

bool Runtime::accepts(const PlanInfo& plan, const GpuCost& cost, const Use& use,
                      const std::string& reason) {
  const Costs costs{plan.costs.fftw, cost};
  const LeafLock lock(mutex_);
  const Verdict verdict = router().compare(costs, use);
  if (verdict != Verdict::gpu && explains_)
    note_route(plan, Route::fftw, reason_for(verdict, costs, plan.cpu, reason));
  return verdict == Verdict::gpu;
}

// The arrays hold the result now, so no exception may send this execute to FFTW as well.
void Runtime::count_gpu_execute(const PlanInfo& plan, Route route, const std::string& reason,
                                bool direct) {
  succeeds([&] {
    const LeafLock lock(mutex_);
    ProblemReport& report = plan.record->report;
    if (report.gpu_executes++ == 0) renew_exit_handler();
    if (direct) ++report.direct_executes;
    note_route(plan, route, reason);
  });
}

void Runtime::note_obstacle(const PlanInfo& plan, const std::string& reason) {
  const LeafLock lock(mutex_);
  note_route(plan, Route::fftw, reason);
}

void Runtime::count_failure(const std::exception& error) {
  if (is_device_lost(error)) {
    lifecycle_.give_up(fmt::format("the GPU failed ({})", error.what()));
    lifecycle_.say_why();
  } else {
    warn_once(error.what());
  }
}

void Runtime::warn_once(const std::string& why) {
  if (!has_warned_.exchange(true)) log(LogLevel::warn, "running a transform on the CPU: " + why);
}

void Runtime::count_verification(const PlanInfo& plan, const Verification& verification) {
  const LeafLock lock(mutex_);
  Verification& total = plan.record->report.verification;
  if (verification.mismatches > 0 && total.mismatches == 0) {
    log(LogLevel::warn,
        fmt::format(
            "MISMATCH in {}: error {:.2g}, tolerance {:.2g}; the program gets the CPU's result",
            to_text(plan.problem), verification.worst_error, verification.tolerance));
    is_sample_urgent_ = true;
  }
  total += verification;
}

}  // namespace fftlift
