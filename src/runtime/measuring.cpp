#include "runtime/measuring.h"

#include <fftw3.h>

#include "fftw/wisdom.h"
#include "process/shield.h"

namespace fftlift {
namespace {

constexpr unsigned rigor_flags = FFTW_PATIENT | FFTW_EXHAUSTIVE | FFTW_WISDOM_ONLY;

unsigned estimating(unsigned flags) { return (flags & ~rigor_flags) | FFTW_ESTIMATE; }

unsigned only_from_wisdom(unsigned flags) { return (flags & ~FFTW_ESTIMATE) | FFTW_WISDOM_ONLY; }

bool holds(FunctionRef<bool()> question) {
  bool answer = false;
  return succeeds([&] { answer = question(); }) && answer;
}

bool defer_measuring(PlanInfo& plan) {
  return succeeds([&] {
    plan.deferred =
        std::make_unique<fftw::DeferredPlan>(*plan.library, plan.problem, plan.arrays, plan.flags);
  });
}

// If there is no room for scratch arrays, only a marked problem's arrays are spared.
void* plan_on_scratch(PlanInfo& plan, bool is_marked, PlanOnFftw plan_on_fftw) {
  if (defer_measuring(plan)) uncancellable([&] { plan.deferred->measure_while_planning(); });
  void* handle = plan_on_fftw(only_from_wisdom(plan.flags));
  const bool has_twin = plan.deferred && plan.deferred->measured() != nullptr;
  if (handle == nullptr && (is_marked || has_twin)) return plan_on_fftw(estimating(plan.flags));
  plan.deferred.reset();
  return handle != nullptr ? handle : plan_on_fftw(plan.flags);
}

}  // namespace

// Where plain FFTW would have had wisdom by now, it gives the measured plan whatever the flags, and
// leaves the arrays alone, which may hold the program's data. That is so for a marked problem, and
// may be for any other, as a part of a marked one.
void* real_plan_for(PlanInfo& plan, bool is_small, PlanOnFftw plan_on_fftw,
                    FunctionRef<bool()> goes_to_gpu) {
  const unsigned flags = plan.flags;
  const fftw::Library& library = *plan.library;
  const bool is_candidate = plan.state == PlanState::candidate;
  // Only FFTW itself has wisdom to mark, and plans that can be measured later.
  if (library.instance.vendor != fftw::Vendor::fftw) return plan_on_fftw(flags);
  const bool has_marks = library.instance.may_have_marks && (plan.cpu.measured || !is_small);
  if (!has_marks && !(plan.cpu.measured && is_candidate)) return plan_on_fftw(flags);
  const bool is_marked =
      has_marks && holds([&] { return fftw::is_marked_as_measured(library, plan.problem, flags); });
  if (!is_marked && (!plan.cpu.measured || (flags & FFTW_WISDOM_ONLY) != 0))
    return plan_on_fftw(flags);

  if (void* handle = plan_on_fftw(only_from_wisdom(flags))) return handle;
  if (is_candidate && holds(goes_to_gpu) && defer_measuring(plan)) {
    void* handle = plan_on_fftw(estimating(flags));
    if (handle != nullptr) succeeds([&] { fftw::mark_as_measured(library, plan.problem, flags); });
    return handle;
  }
  if (!is_marked && !(has_marks && holds([&] { return fftw::has_any_mark(library); })))
    return plan_on_fftw(flags);
  return plan_on_scratch(plan, is_marked, plan_on_fftw);
}

}  // namespace fftlift
