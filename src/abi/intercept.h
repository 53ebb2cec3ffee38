// The doors from FFTW's API into fftlift. None of fftlift's exceptions leaves them.
#pragma once

#include "abi/describe.h"
#include "core/function_ref.h"
#include "fftw/planner_gate.h"
#include "resident/attached.h"
#include "runtime/plan_table.h"

namespace fftlift::abi {

inline thread_local constinit Index plans_on_this_thread = 0;

// `real(flags)` is the same call on the real FFTW.
void* plan(const fftw::Library& fftw, const Request& request,
           FunctionRef<std::optional<Problem>()> describe, FunctionRef<void*(unsigned)> real);

// Collective. `real` is fftw_mpi's planner, whose address is `fftws_code`.
void* plan_distributed(std::unique_ptr<PlanInfo> plan, distributed::CommHandle comm,
                       const void* fftws_code, FunctionRef<void*()> real);

void execute_known(const PlanInfo& plan, const Arrays& arrays, FunctionRef<void()> real);

// Null if FFTW's own call is all that an execute needs. That costs no lock and no write.
inline const PlanInfo* plan_to_follow(const void* handle) {
  if (resident::attached_arrays.load(std::memory_order_relaxed) > 0) return plan_table.find(handle);
  const PlanInfo* plan = plan_table.find_followed(handle);
  return plan != nullptr && plan->is_followed() ? plan : nullptr;
}

void* copy_plan(const fftw::Library& fftw, void* handle);
void destroy_plan(const fftw::Library& fftw, void* handle);

// The plan to print or to ask for its cost: if the handle's measuring was skipped, it is done now.
void* measured_plan(const fftw::Library& fftw, void* handle);

}  // namespace fftlift::abi
