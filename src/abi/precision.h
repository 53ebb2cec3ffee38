// The files that include this are compiled once for each precision.
#pragma once

#include <fftw3.h>

#include "fftw/real.h"

#ifdef FFTLIFT_SINGLE
#define FFTW(name) fftwf_##name
#define FFTW_PREFIX "fftwf_"
#define FORTRAN(name) sfftw_##name
#define FORTRAN_PREFIX "sfftw_"
using Real = float;
constexpr auto precision = fftlift::Precision::f32;
#else
#define FFTW(name) fftw_##name
#define FFTW_PREFIX "fftw_"
#define FORTRAN(name) dfftw_##name
#define FORTRAN_PREFIX "dfftw_"
using Real = double;
constexpr auto precision = fftlift::Precision::f64;
#endif

using Complex = FFTW(complex);
using Handle = FFTW(plan);
using R2rKind = FFTW(r2r_kind);

#define REAL_SYMBOL(Function, symbol)                                 \
  ([] {                                                               \
    static constinit fftlift::fftw::Symbol cached(precision, symbol); \
    return cached.as<Function>();                                     \
  }())

// The real FFTW's function of this name.
#define REAL(name) REAL_SYMBOL(decltype(FFTW(name)), FFTW_PREFIX #name)

// Takes the parentheses off a macro's argument.
#define UNWRAP(...) __VA_ARGS__

// FFTW 3.3.11 adds this one.
extern "C" Handle FFTW(copy_plan)(Handle plan);
