// FFTW's legacy Fortran API, over our C API. The real one's executes never reach the C API, and
// its planners do only in some builds.
#include <algorithm>
#include <vector>

#include "abi/intercept.h"
#include "abi/precision.h"

namespace {

using Int = const int*;

// Fortran lists its fastest axis first.
template <class Value>
std::vector<Value> reversed(Int rank, Int values) {
  std::vector<Value> list(static_cast<std::size_t>(std::max(*rank, 0)));
  std::transform(values, values + list.size(), list.rbegin(),
                 [](int value) { return static_cast<Value>(value); });
  return list;
}

std::vector<int> lengths(Int rank, Int n) { return reversed<int>(rank, n); }

// Reversed for the guru planner too, though its axes are not: FFTW does the same.
std::vector<R2rKind> kinds(Int rank, Int kind) { return reversed<R2rKind>(rank, kind); }

R2rKind kind_of(Int kind) { return static_cast<R2rKind>(*kind); }

unsigned flags_of(Int flags) { return static_cast<unsigned>(*flags); }

std::vector<fftw_iodim> dims(Int rank, Int n, Int is, Int os) {
  std::vector<fftw_iodim> list(static_cast<std::size_t>(std::max(*rank, 0)));
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = {n[i], is[i], os[i]};
  return list;
}

}  // namespace

// Compilers append one underscore or two. `body` has the real FFTW, which has `needed`, as `fftw`.
#define FORTRAN_EXPORT(name, needed, parameters, body)                                   \
  extern "C" void FORTRAN(name##_) parameters {                                          \
    const Library& fftw = CALLERS_FFTW(needed);                                          \
    body;                                                                                \
  }                                                                                      \
  extern "C" [[gnu::alias(FORTRAN_PREFIX #name "_")]] void FORTRAN(name##__) parameters; \
  ENTRY_POINT_OF(FORTRAN(name##_), FORTRAN_PREFIX #name "_", needed)

// `body` calls our C function of the same name.
#define SUBROUTINE(name, parameters, body) \
  FORTRAN_EXPORT(name, name, parameters, (fftlift::abi::pass_on(fftw, FUNCTION(name)), body))

#define PLANNER(name, parameters, arguments)                   \
  SUBROUTINE(name, (Handle * p, UNWRAP parameters, Int flags), \
             *p = FFTW(name)(UNWRAP arguments, flags_of(flags)))

#define FORTRAN_GURU(name, parameters, arguments)                                              \
  PLANNER(name,                                                                                \
          (Int rank, Int n, Int is, Int os, Int h_rank, Int h_n, Int h_is, Int h_os,           \
           UNWRAP parameters),                                                                 \
          (*rank, dims(rank, n, is, os).data(), *h_rank, dims(h_rank, h_n, h_is, h_os).data(), \
           UNWRAP arguments))

// The planners of any rank. `more` and `pass` are what follows the arrays, each with its comma.
#define RANKED_PLANNERS(name, In, Out, more, pass)                                                \
  PLANNER(plan_##name, (Int rank, Int n, In * in, Out * out UNWRAP more),                         \
          (*rank, lengths(rank, n).data(), in, out UNWRAP pass))                                  \
  PLANNER(plan_many_##name,                                                                       \
          (Int rank, Int n, Int howmany, In * in, Int inembed, Int istride, Int idist, Out * out, \
           Int onembed, Int ostride, Int odist UNWRAP more),                                      \
          (*rank, lengths(rank, n).data(), *howmany, in, lengths(rank, inembed).data(), *istride, \
           *idist, out, lengths(rank, onembed).data(), *ostride, *odist UNWRAP pass))             \
  FORTRAN_GURU(plan_guru_##name, (In * in, Out * out UNWRAP more), (in, out UNWRAP pass))         \
  SUBROUTINE(execute_##name, (const Handle* p, In* in, Out* out), FFTW(execute_##name)(*p, in, out))

#define DFT_PLANNERS(name, In, Out, more, pass)                                                 \
  RANKED_PLANNERS(name, In, Out, more, pass)                                                    \
  PLANNER(plan_##name##_1d, (Int n, In * in, Out * out UNWRAP more), (*n, in, out UNWRAP pass)) \
  PLANNER(plan_##name##_2d, (Int nx, Int ny, In * in, Out * out UNWRAP more),                   \
          (*ny, *nx, in, out UNWRAP pass))                                                      \
  PLANNER(plan_##name##_3d, (Int nx, Int ny, Int nz, In * in, Out * out UNWRAP more),           \
          (*nz, *ny, *nx, in, out UNWRAP pass))

#define SPLIT_PLANNER(name, parameters, arguments)                 \
  FORTRAN_GURU(plan_guru_##name, parameters, arguments)            \
  SUBROUTINE(execute_##name, (const Handle* p, UNWRAP parameters), \
             FFTW(execute_##name)(*p, UNWRAP arguments))

DFT_PLANNERS(dft, Complex, Complex, (, Int sign), (, *sign))
DFT_PLANNERS(dft_r2c, Real, Complex, (), ())
DFT_PLANNERS(dft_c2r, Complex, Real, (), ())
RANKED_PLANNERS(r2r, Real, Real, (, Int kind), (, kinds(rank, kind).data()))
PLANNER(plan_r2r_1d, (Int n, Real* in, Real* out, Int kind), (*n, in, out, kind_of(kind)))
PLANNER(plan_r2r_2d, (Int nx, Int ny, Real* in, Real* out, Int kx, Int ky),
        (*ny, *nx, in, out, kind_of(ky), kind_of(kx)))
PLANNER(plan_r2r_3d, (Int nx, Int ny, Int nz, Real* in, Real* out, Int kx, Int ky, Int kz),
        (*nz, *ny, *nx, in, out, kind_of(kz), kind_of(ky), kind_of(kx)))
SPLIT_PLANNER(split_dft, (Real * ri, Real* ii, Real* ro, Real* io), (ri, ii, ro, io))
SPLIT_PLANNER(split_dft_r2c, (Real * in, Real* ro, Real* io), (in, ro, io))
SPLIT_PLANNER(split_dft_c2r, (Real * ri, Real* ii, Real* out), (ri, ii, out))

SUBROUTINE(execute, (const Handle* p), FFTW(execute)(*p))
SUBROUTINE(destroy_plan, (const Handle* p), FFTW(destroy_plan)(*p))
FORTRAN_EXPORT(copy_plan, destroy_plan, (Handle * copy, const Handle* p),
               *copy = static_cast<Handle>(fftlift::abi::copy_plan(fftw, *p)))
SUBROUTINE(flops, (const Handle* p, double* add, double* mul, double* fmas),
           FFTW(flops)(*p, add, mul, fmas))
SUBROUTINE(cost, (double* cost, const Handle* p), *cost = FFTW(cost)(*p))
SUBROUTINE(estimate_cost, (double* cost, const Handle* p), *cost = FFTW(estimate_cost)(*p))
SUBROUTINE(set_timelimit, (const double* limit), FFTW(set_timelimit)(*limit))
SUBROUTINE(cleanup, (), FFTW(cleanup)())
SUBROUTINE(init_threads, (int* ok), *ok = FFTW(init_threads)())
SUBROUTINE(plan_with_nthreads, (Int count), FFTW(plan_with_nthreads)(*count))
FORTRAN_EXPORT(planner_nthreads, plan_with_nthreads, (int* count),
               fftlift::abi::pass_on(fftw, FUNCTION(plan_with_nthreads));
               *count = FFTW(planner_nthreads)())
SUBROUTINE(cleanup_threads, (), FFTW(cleanup_threads)())
SUBROUTINE(forget_wisdom, (), FFTW(forget_wisdom)())
SUBROUTINE(import_system_wisdom, (int* ok), *ok = FFTW(import_system_wisdom)())

// These flush or call back in Fortran's ways, which the real ones know.
#define FORTRAN_FORWARD(name, parameters, before, arguments) \
  FORTRAN_EXPORT(name, name##_, parameters, before;          \
                 reinterpret_cast<void(*) parameters>(fftw.find(FUNCTION(name##_))) arguments)

FORTRAN_FORWARD(print_plan, (const void* p),
                const void* shown = fftlift::abi::measured_plan(fftw,
                                                                *static_cast<void* const*>(p)),
                (&shown))
FORTRAN_FORWARD(export_wisdom, (void* write_char, void* data),
                const fftlift::fftw::PlannerUse use(fftw.instance), (write_char, data))
FORTRAN_FORWARD(import_wisdom, (int* ok, void* read_char, void* data),
                const fftlift::fftw::PlannerUse use(fftw.instance);
                fftw.instance.note_import(), (ok, read_char, data))
