// The two doors from FFTW's API into fftlift. No exception leaves them.
#pragma once

#include "abi/describe.h"
#include "core/function_ref.h"
#include "resident/attached.h"
#include "runtime/plan_table.h"

namespace fftlift::abi {

// `real(flags)` is the same call on the real FFTW.
void* plan(const Request& request, FunctionRef<std::optional<Problem>()> describe,
           FunctionRef<void*(unsigned)> real);

void execute_known(const Plan& plan, const Arrays& arrays, FunctionRef<void()> real);

// A plan that stays with FFTW costs one lookup and this, with no lock and no write.
inline bool passes_through(const Plan* plan) {
  return plan == nullptr ||
         (!plan->record && resident::attached_arrays.load(std::memory_order_relaxed) == 0);
}

// False if the real FFTW has to do it.
bool copy_plan(const void* handle) noexcept;
// Each calls `destroy` on what the real FFTW should now destroy.
void destroy_plan(void* handle, FunctionRef<void(void*)> destroy) noexcept;
void clean_up(Precision precision, FunctionRef<void(void*)> destroy) noexcept;

}  // namespace fftlift::abi
