// What a program does with its plans.
#include "abi/intercept.h"
#include "abi/precision.h"

using fftlift::Arrays;
using fftlift::PlanInfo;

namespace {

// The first `inputs` of the pointers are the input's. With none at all, it is the planned arrays.
template <std::size_t inputs, class... Pointers>
Arrays arrays_of(const PlanInfo& plan, Pointers... pointers) {
  if constexpr (inputs == 0) {
    return plan.arrays;
  } else {
    const std::array all{reinterpret_cast<std::byte*>(pointers)...};
    Arrays arrays;
    std::copy_n(all.begin(), inputs, arrays.in.begin());
    std::copy(all.begin() + inputs, all.end(), arrays.out.begin());
    return arrays;
  }
}

// Apart, so that passing a plan through stays short.
template <std::size_t inputs, class Function, class... Pointers>
[[gnu::noinline]] void execute_known(const Library& fftw, const PlanInfo& plan, Function* real,
                                     Handle handle, Pointers... pointers) {
  if (!plan.describes(fftw, handle)) return real(handle, pointers...);
  fftlift::abi::execute_known(plan, arrays_of<inputs>(plan, pointers...),
                              [&] { real(handle, pointers...); });
}

}  // namespace

#define EXECUTE(name, inputs, parameters, arguments)                        \
  EXPORT(void, name) parameters {                                           \
    const Library& fftw = CALLERS_FFTW(name);                               \
    const PlanInfo* plan = fftlift::abi::plan_to_follow(p);                 \
    if (plan == nullptr) return REAL(fftw, name) arguments;                 \
    execute_known<inputs>(fftw, *plan, REAL(fftw, name), UNWRAP arguments); \
  }

EXECUTE(execute, 0, (Handle p), (p))
EXECUTE(execute_dft, 1, (Handle p, Complex* in, Complex* out), (p, in, out))
EXECUTE(execute_dft_r2c, 1, (Handle p, Real* in, Complex* out), (p, in, out))
EXECUTE(execute_dft_c2r, 1, (Handle p, Complex* in, Real* out), (p, in, out))
EXECUTE(execute_r2r, 1, (Handle p, Real* in, Real* out), (p, in, out))
EXECUTE(execute_split_dft, 2, (Handle p, Real* ri, Real* ii, Real* ro, Real* io),
        (p, ri, ii, ro, io))
EXECUTE(execute_split_dft_r2c, 1, (Handle p, Real* in, Real* ro, Real* io), (p, in, ro, io))
EXECUTE(execute_split_dft_c2r, 2, (Handle p, Real* ri, Real* ii, Real* out), (p, ri, ii, out))

// Only FFTW 3.3.11 has this one, and it works without.
EXPORT_WITH(Handle, copy_plan, destroy_plan)(Handle plan) {
  return static_cast<Handle>(fftlift::abi::copy_plan(CALLERS_FFTW(destroy_plan), plan));
}

EXPORT(void, destroy_plan)(Handle p) { fftlift::abi::destroy_plan(CALLERS_FFTW(destroy_plan), p); }
