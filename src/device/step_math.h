// What a Step computes for one element. CUDA's kernels and the host share this.
#pragma once

#include <cmath>

#include "core/step.h"
#include "device/complex.h"

namespace fftlift {

// exp(i pi numerator / denominator), computed in double precision for either type.
template <class Real>
FFTLIFT_SHARED Complex<Real> half_turns(Index numerator, Index denominator) {
#ifdef __CUDA_ARCH__
  double sine = 0;
  double cosine = 0;
  sincospi(static_cast<double>(numerator) / static_cast<double>(denominator), &sine, &cosine);
#else
  const long double angle =
      M_PIl * static_cast<long double>(numerator) / static_cast<long double>(denominator);
  const long double sine = std::sin(angle);
  const long double cosine = std::cos(angle);
#endif
  return {static_cast<Real>(cosine), static_cast<Real>(sine)};
}

// One line of a step's source.
template <class Real>
struct Line {
  const Real* data;
  Index stride;
  Index imaginary;

  [[nodiscard]] FFTLIFT_SHARED Real real(Index i) const { return data[i * stride]; }
  FFTLIFT_SHARED Complex<Real> operator[](Index i) const {
    return {real(i), imaginary == 0 ? Real{0} : data[i * stride + imaginary]};
  }
  // Element i of the spectrum of n real numbers, of which the line holds half.
  [[nodiscard]] FFTLIFT_SHARED Complex<Real> mirrored(Index i, Index n) const {
    if (i == 0 || 2 * i == n) return {real(i), 0};
    return 2 * i < n ? (*this)[i] : (*this)[n - i].conjugate();
  }
  [[nodiscard]] FFTLIFT_SHARED Line reversed(Index n) const {
    return {data + (n - 1) * stride, -stride, imaginary};
  }
};

// Types II to IV reorder a line as its even elements, then its odd ones backwards. These two map a
// place in that order to the place in the line, and back.
FFTLIFT_SHARED Index from_even_odd(Index i, Index n) { return 2 * i < n ? 2 * i : 2 * (n - i) - 1; }
FFTLIFT_SHARED Index to_even_odd(Index i, Index n) { return i % 2 == 0 ? i / 2 : n - 1 - i / 2; }

template <class Real>
FFTLIFT_SHARED Real alternating(Real value, Index i) {
  return i % 2 == 0 ? value : -value;
}

// planner/real_kinds.h names the FFT between this and after_real. Each sine transform of types II
// to IV is its cosine transform with one side reversed and the other's signs alternating.
template <class Real>
FFTLIFT_SHARED Complex<Real> before_real(RealKind kind, Line<Real> x, Index i, Index n) {
  if (kind == RealKind::dst3 || kind == RealKind::dst4) x = x.reversed(n);
  switch (kind) {
    case RealKind::r2hc:
    case RealKind::dht: return {x.real(i)};
    case RealKind::hc2r: return {x.real(i), i == 0 || 2 * i == n ? Real{0} : x.real(n - i)};
    case RealKind::dct1: return {x.real(i < n ? i : 2 * (n - 1) - i)};
    case RealKind::dst1:
      if (i == 0 || i == n + 1) return {};
      return {i <= n ? x.real(i - 1) : -x.real(2 * n + 1 - i)};
    case RealKind::dct2: return {x.real(from_even_odd(i, n))};
    case RealKind::dst2: return {alternating(x.real(from_even_odd(i, n)), from_even_odd(i, n))};
    case RealKind::dct3:
    case RealKind::dst3: {
      if (i == 0) return {x.real(0)};
      const auto value = Complex<Real>{x.real(i), -x.real(n - i)} * half_turns<Real>(i, 2 * n);
      return {value.re, 2 * i == n ? Real{0} : value.im};
    }
    case RealKind::dct4:
    case RealKind::dst4:
      if (n % 2 == 0) {
        return Complex<Real>{x.real(2 * i), x.real(n - 1 - 2 * i)} *
               half_turns<Real>(-(4 * i + 1), 4 * n);
      }
      return half_turns<Real>(-i, n) *
             alternating(x.real(from_even_odd(i, n)), from_even_odd(i, n));
  }
  return {};
}

template <class Real>
FFTLIFT_SHARED Real after_dct4(Line<Real> y, Index i, Index n) {
  if (n % 2 != 0) return 2 * (y[i] * half_turns<Real>(-(2 * i + 1), 4 * n)).re;
  const Index k = i % 2 == 0 ? i / 2 : (n - 1 - i) / 2;
  const Complex<Real> value = y[k] * half_turns<Real>(-k, n);
  return i % 2 == 0 ? 2 * value.re : -2 * value.im;
}

template <class Real>
FFTLIFT_SHARED Real after_real(RealKind kind, Line<Real> y, Index i, Index n) {
  if (kind == RealKind::dst2) i = n - 1 - i;
  switch (kind) {
    case RealKind::r2hc: return 2 * i <= n ? y.real(i) : y[n - i].im;
    case RealKind::dht: return y.mirrored(i, n).re - y.mirrored(i, n).im;
    case RealKind::hc2r:
    case RealKind::dct1: return y.real(i);
    case RealKind::dst1: return -y[i + 1].im;
    case RealKind::dct2:
    case RealKind::dst2: return 2 * (y.mirrored(i, n) * half_turns<Real>(-i, 2 * n)).re;
    case RealKind::dct3: return y.real(to_even_odd(i, n));
    case RealKind::dst3: return alternating(y.real(to_even_odd(i, n)), i);
    case RealKind::dct4: return after_dct4(y, i, n);
    case RealKind::dst4: return alternating(after_dct4(y, i, n), i);
  }
  return 0;
}

// An orthogonal DCT or DST of types I to III has a factor of the root of 2 on one or both ends of
// its input, or the inverse on those of its output. `i` is a position that the step writes.
template <class Real>
FFTLIFT_SHARED Real end_weight(const Step& step, Operation operation, RealKind kind, Index i) {
  if (!step.orthogonal || (i != 0 && i != step.length - 1)) return 1;
  if (operation == Operation::before_real) {
    const bool is_third = kind == RealKind::dct3 || kind == RealKind::dst3;
    return kind == RealKind::dct1 || (is_third && i == 0) ? static_cast<Real>(M_SQRT2) : 1;
  }
  const bool is_end = kind == RealKind::dct1 || (kind == RealKind::dct2 && i == 0) ||
                      (kind == RealKind::dst2 && i == step.length - 1);
  return is_end ? static_cast<Real>(M_SQRT1_2) : 1;
}

// FFTW's c2r sees only this part of its DC and Nyquist planes, and cuFFT's needs no more there.
template <class Real>
FFTLIFT_SHARED Complex<Real> hermitian_part(const Step& step, Line<Real> plane, Index i,
                                            Index row) {
  const Index other_i = i == 0 ? 0 : step.length - i;
  const Index other_row = row == 0 ? 0 : step.period - row;
  Line<Real> other = plane;
  plane.data += row * step.phase_stride;
  other.data += other_row * step.phase_stride;
  // Assigned, not computed, so that a NaN in a part that FFTW ignores does not spread.
  if (i == other_i && row == other_row) return {plane.real(i), 0};
  return plane[i] * Real{0.5} + other[other_i].conjugate() * Real{0.5};
}

struct LineStart {
  Index from = 0;
  Index to = 0;
  Index phase = 0;
};

FFTLIFT_SHARED LineStart start_of_line(const Step& step, Index line) {
  LineStart start{0, 0, step.first_phase};
  for (int i = 0; i < step.rank; ++i) {
    const StepAxis& axis = step.lines[i];
    const Index rest = i + 1 < step.rank ? line / axis.length : 0;
    const Index position = line - rest * axis.length;
    start = {start.from + position * axis.from, start.to + position * axis.to,
             start.phase + position * axis.phase};
    line = rest;
  }
  return start;
}

// The operation and kind are the step's, which a kernel passes as constants.
template <class Real>
FFTLIFT_SHARED Complex<Real> step_value(const Step& step, Operation operation, RealKind kind,
                                        const Real* from, const LineStart& start, Index i) {
  const Line<Real> line{from + start.from, step.along.from, step.from_imaginary};
  switch (operation) {
    case Operation::copy: return line[i];
    case Operation::twiddle:
      return line[i] * half_turns<Real>(2 * static_cast<Index>(step.direction) * i * start.phase,
                                        step.period);
    case Operation::pad: return i < step.length ? line[i] : Complex<Real>{};
    case Operation::conjugate: return line[i].conjugate();
    case Operation::mirror: return line.mirrored(i, step.length);
    case Operation::symmetrize: return hermitian_part(step, line, i, start.phase);
    case Operation::before_real:
      return before_real(kind, line, i, step.length) * end_weight<Real>(step, operation, kind, i);
    case Operation::after_real:
      return {after_real(kind, line, i, step.length) * end_weight<Real>(step, operation, kind, i)};
  }
  return {};
}

template <class Real>
FFTLIFT_SHARED void store_step_value(const Step& step, Real* to, const LineStart& start, Index i,
                                     Complex<Real> value) {
  Real* element = to + start.to + i * step.along.to;
  element[0] = value.re;
  if (step.to_imaginary != 0) element[step.to_imaginary] = value.im;
}

}  // namespace fftlift
