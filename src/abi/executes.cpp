// What a program does with its plans.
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
  const fftlift::Plan* plan = fftlift::plan_table.find(handle);
  if (fftlift::abi::passes_through(plan)) return real(handle, pointers...);
  execute_known(*plan, arrays, real, handle, pointers...);
}

constexpr auto destroy_real_plan = [](void* handle) {
  REAL(destroy_plan)(static_cast<Handle>(handle));
};

}  // namespace

void FFTW(execute)(Handle p) {
  const fftlift::Plan* plan = fftlift::plan_table.find(p);
  if (plan == nullptr || !plan->has_moved) {
    if (fftlift::abi::passes_through(plan)) return REAL(execute)(p);
    return execute_known(*plan, plan->arrays, REAL(execute), p);
  }
  auto* in = reinterpret_cast<Real*>(plan->arrays.in[0]);
  auto* out = reinterpret_cast<Real*>(plan->arrays.out[0]);
  const auto complex = [](Real* array) { return reinterpret_cast<Complex*>(array); };
  switch (plan->problem.kind) {
    case fftlift::Kind::c2c: return FFTW(execute_dft)(p, complex(in), complex(out));
    case fftlift::Kind::r2c: return FFTW(execute_dft_r2c)(p, in, complex(out));
    case fftlift::Kind::c2r: return FFTW(execute_dft_c2r)(p, complex(in), out);
    case fftlift::Kind::r2r: return FFTW(execute_r2r)(p, in, out);
  }
}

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

void FFTW(destroy_plan)(Handle p) { fftlift::abi::destroy_plan(p, destroy_real_plan); }

void FFTW(cleanup)() {
  fftlift::abi::clean_up(precision, destroy_real_plan);
  REAL(cleanup)();
}

void FFTW(cleanup_threads)() {
  fftlift::abi::clean_up(precision, destroy_real_plan);
  REAL(cleanup_threads)();
}
