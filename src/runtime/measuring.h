// Gets a plan from FFTW, without its measuring if the plan is on its way to a GPU.
#pragma once

#include "core/function_ref.h"
#include "runtime/plan_table.h"

namespace fftlift {

// The program's own call on the real FFTW, with these flags.
using PlanOnFftw = FunctionRef<void*(unsigned flags)>;

// `goes_to_gpu` is asked, shielded, only if FFTW is about to measure a candidate. If it agrees, the
// handle is an estimated plan, and `plan.deferred` is set.
void* real_plan_for(PlanInfo& plan, bool is_small, PlanOnFftw plan_on_fftw,
                    FunctionRef<bool()> goes_to_gpu);

}  // namespace fftlift
