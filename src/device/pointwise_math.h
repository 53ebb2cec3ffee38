// What a Pointwise and a Reduction compute for one element. CUDA's kernels and the host share this.
#pragma once

#include <cmath>

#include "core/pointwise.h"
#include "device/complex.h"

namespace fftlift {

FFTLIFT_SHARED Triple position_of(Index element, Triple shape) {
  const Index row = element / shape.k;
  const Index i = row / shape.j;
  return {i, row - i * shape.j, element - row * shape.k};
}

// A dense operand needs no position.
template <class Real>
FFTLIFT_SHARED Real* address_of(const Operand& operand, Index element, Triple position) {
  const Triple& strides = operand.strides;
  return reinterpret_cast<Real*>(operand.data) +
         (operand.is_dense
              ? element * (operand.is_complex ? 2 : 1)
              : position.i * strides.i + position.j * strides.j + position.k * strides.k);
}

// Smith's method, which squares nothing and so keeps nearly all of the range.
template <class Real>
FFTLIFT_SHARED Complex<Real> quotient(Complex<Real> x, Complex<Real> y) {
  if (std::fabs(y.re) < std::fabs(y.im)) {
    x = {x.im, -x.re};
    y = {y.im, -y.re};
  }
  const Real ratio = y.im == 0 ? 0 : y.im / y.re;
  const Real divisor = y.re + y.im * ratio;
  return {(x.re + x.im * ratio) / divisor, (x.im - x.re * ratio) / divisor};
}

using FusedAssignment = Assignment<Pointwise::VariableUse>;

// `load(use)` gives a variable's value: a Real if no operand is complex, and a Complex if any is.
template <class Real, class Load>
FFTLIFT_SHARED Real real_result(const FusedAssignment& work, Load load) {
  Real value = load(work.x) * static_cast<Real>(work.a.re);
  if (work.formula != Formula::x_alone)
    value = work.formula == Formula::quotient ? value / load(work.y) : value * load(work.y);
  return work.w.index < 0 ? value : value + load(work.w) * static_cast<Real>(work.b.re);
}

// A real factor is applied as one, so that an infinity is not multiplied by its zero part.
template <class Real, class Load>
FFTLIFT_SHARED Complex<Real> complex_result(const FusedAssignment& work, Load load) {
  const auto scaled = [&](Pointwise::VariableUse use, Scalar factor) {
    Complex<Real> value = load(use);
    if (!use.is_complex) value.im = 0;
    const auto re = static_cast<Real>(factor.re);
    return factor.im == 0 ? value * re : value * Complex<Real>{re, static_cast<Real>(factor.im)};
  };
  Complex<Real> value = scaled(work.x, work.a);
  if (work.formula != Formula::x_alone) {
    const Complex<Real> y = load(work.y);
    if (work.formula == Formula::quotient) {
      value =
          work.y.is_complex ? quotient(value, y) : Complex<Real>{value.re / y.re, value.im / y.re};
    } else {
      value = work.y.is_complex ? value * (work.formula == Formula::product ? y : y.conjugate())
                                : value * y.re;
    }
  }
  return work.w.index < 0 ? value : value + scaled(work.w, work.b);
}

template <class Real>
FFTLIFT_SHARED Complex<double> reduction_term(const Reduction& work, Index element) {
  const bool is_dot = work.kind == ReductionKind::dot;
  const bool is_dense = work.x.is_dense && (!is_dot || work.y.is_dense);
  const Triple position = is_dense ? Triple{} : position_of(element, work.shape);
  const auto load = [&](const Operand& operand) {
    const Real* value = address_of<Real>(operand, element, position);
    return Complex<double>{value[0], operand.is_complex ? value[1] : 0};
  };
  const Complex<double> x = load(work.x) * work.scale;
  if (is_dot) {
    const Complex<double> y = load(work.y);
    if (work.x.is_complex) return work.y.is_complex ? x.conjugate() * y : x.conjugate() * y.re;
    return work.y.is_complex ? y * x.re : Complex<double>{x.re * y.re};
  }
  if (work.kind == ReductionKind::squares) return {x.re * x.re + x.im * x.im};
  if (work.kind == ReductionKind::sum) return x;
  return {work.x.is_complex ? std::hypot(x.re, x.im) : std::fabs(x.re)};
}

// A NaN counts as the largest, so that it is not hidden.
FFTLIFT_SHARED Complex<double> combined(ReductionKind kind, Complex<double> a, Complex<double> b) {
  if (kind != ReductionKind::largest) return a + b;
  return b.re > a.re || std::isnan(b.re) ? b : a;
}

}  // namespace fftlift
