// The files that include this are compiled once for each precision.
#pragma once

#include <fftw3.h>

#include "abi/callers.h"

#ifdef FFTLIFT_SINGLE
#define FFTW(name) fftwf_##name
#define FFTW_PREFIX "fftwf_"
#define FORTRAN(name) sfftw_##name
#define FORTRAN_PREFIX "sfftw_"
#define LINK_MARK(kind) fftlift_links_libfftw3f_##kind
using Real = float;
constexpr auto precision = fftlift::Precision::f32;
#else
#define FFTW(name) fftw_##name
#define FFTW_PREFIX "fftw_"
#define FORTRAN(name) dfftw_##name
#define FORTRAN_PREFIX "dfftw_"
#define LINK_MARK(kind) fftlift_links_libfftw3_##kind
using Real = double;
constexpr auto precision = fftlift::Precision::f64;
#endif

using Complex = FFTW(complex);
using Handle = FFTW(plan);
using R2rKind = FFTW(r2r_kind);

using fftlift::fftw::Library;

#define FUNCTION(name) fftlift::fftw::function_named(#name)

// In an exported function, once: the real FFTW that its caller would have had.
#define CALLERS_FFTW(name) \
  fftlift::abi::callers_library(precision, FUNCTION(name), __builtin_return_address(0))

// That library's function of this name.
#define REAL(library, name) reinterpret_cast<decltype(&FFTW(name))>((library).find(FUNCTION(name)))

// Lists an exported function, which needs the real FFTW to have `name`.
#define ENTRY_POINT(exported, symbol, name)                                       \
  [[gnu::used, gnu::retain, gnu::section("fftlift_entry_points")]] alignas(       \
      alignof(void*)) static constexpr fftlift::abi::EntryPoint entry_##exported{ \
      symbol, precision, FUNCTION(name), fftlift::abi::Forms<precision, exported>::address};

// Begins the definition of a function of the C API, which works over any FFTW that has `needed`.
#define EXPORT_WITH(Result, name, needed)               \
  ENTRY_POINT_OF(FFTW(name), FFTW_PREFIX #name, needed) \
  Result FFTW(name)

#define EXPORT(Result, name) EXPORT_WITH(Result, name, name)

// Expands its arguments first.
#define ENTRY_POINT_OF(...) ENTRY_POINT(__VA_ARGS__)

// Takes the parentheses off a macro's argument.
#define UNWRAP(...) __VA_ARGS__

using ParallelLoop = void(void* (*)(char*), char*, size_t, int, void*);

// NOLINTBEGIN(readability-redundant-declaration): FFTW 3.3.9 adds these two.
extern "C" int FFTW(planner_nthreads)();
extern "C" void FFTW(threads_set_callback)(ParallelLoop* parallel_loop, void* data);
// NOLINTEND(readability-redundant-declaration)
// FFTW 3.3.11 adds this one.
extern "C" Handle FFTW(copy_plan)(Handle plan);
// FFTW exports this one, for its threads library, and does not declare it.
extern "C" void FFTW(set_planner_hooks)(void (*before)(), void (*after)());
