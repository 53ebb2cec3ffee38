// What a program does with a plan.
#include "abi/intercept.h"
#include "abi/precision.h"

using fftlift::Arrays;
using fftlift::abi::planes;

namespace {

// Apart, so that passing a plan through needs no stack frame.
template <class Function, class... Pointers>
[[gnu::noinline]] void execute_known(const fftlift::Plan& plan, Arrays arrays, Function* real,
                                     Handle handle, Pointers... pointers) {
  fftlift::abi::execute_known(plan, arrays, [&] { real(handle, pointers...); });
}

template <class Function, class... Pointers>
void execute(const Arrays& arrays, Function* real, Handle handle, Pointers... pointers) {
  const fftlift::Plan* plan = fftlift::abi::plan_of_interest(handle);
  if (plan == nullptr) return real(handle, pointers...);
  execute_known(*plan, sizeof...(pointers) == 0 ? plan->arrays : arrays, real, handle, pointers...);
}

}  // namespace

void FFTW(execute)(Handle p) { execute({}, REAL(execute), p); }

void FFTW(execute_dft)(Handle p, Complex* in, Complex* out) {
  execute({planes(in), planes(out)}, REAL(execute_dft), p, in, out);
}

void FFTW(execute_dft_r2c)(Handle p, Real* in, Complex* out) {
  execute({planes(in), planes(out)}, REAL(execute_dft_r2c), p, in, out);
}

void FFTW(execute_dft_c2r)(Handle p, Complex* in, Real* out) {
  execute({planes(in), planes(out)}, REAL(execute_dft_c2r), p, in, out);
}

void FFTW(execute_r2r)(Handle p, Real* in, Real* out) {
  execute({planes(in), planes(out)}, REAL(execute_r2r), p, in, out);
}

void FFTW(execute_split_dft)(Handle p, Real* ri, Real* ii, Real* ro, Real* io) {
  execute({planes(ri, ii), planes(ro, io)}, REAL(execute_split_dft), p, ri, ii, ro, io);
}

void FFTW(execute_split_dft_r2c)(Handle p, Real* in, Real* ro, Real* io) {
  execute({planes(in), planes(ro, io)}, REAL(execute_split_dft_r2c), p, in, ro, io);
}

void FFTW(execute_split_dft_c2r)(Handle p, Real* ri, Real* ii, Real* out) {
  execute({planes(ri, ii), planes(out)}, REAL(execute_split_dft_c2r), p, ri, ii, out);
}

// Counting the copies ourselves also works over an FFTW that lacks this function.
Handle FFTW(copy_plan)(Handle plan) {
  return plan == nullptr || fftlift::abi::copy_plan(plan) ? plan : REAL(copy_plan)(plan);
}

void FFTW(destroy_plan)(Handle p) {
  if (!fftlift::abi::drop_plan(p)) REAL(destroy_plan)(p);
}
