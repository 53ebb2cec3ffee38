#include "device/host_steps.h"

#include <algorithm>
#include <vector>

#include "device/pointwise_math.h"
#include "device/step_math.h"

namespace fftlift {
namespace {

// Elements that are handled together, so that their variables stay in the cache.
constexpr Index batch = 128;

// Calls `visit(n, address)` for `count` consecutive elements.
template <class Real, class Visit>
void for_each_address(const Operand& operand, Triple shape, Index first, Index count, Visit visit) {
  for (Index n = 0; n < count;) {
    const Triple position = position_of(first + n, shape);
    Real* address = address_of<Real>(operand, first + n, position);
    const Index end = operand.is_dense ? count : std::min(count, n + shape.k - position.k);
    const Index stride = operand.is_dense ? (operand.is_complex ? 2 : 1) : operand.strides.k;
    for (; n < end; ++n, address += stride) visit(n, address);
  }
}

template <class Real>
void run_batch(const Pointwise& work, Index first, Index count, Complex<Real>* values) {
  const auto for_each_element = [&](bool Pointwise::Variable::* is_wanted, auto visit) {
    for (int variable = 0; variable < work.variable_count; ++variable) {
      if (!(work.variables[variable].*is_wanted)) continue;
      const Operand& operand = work.variables[variable].operand;
      for_each_address<Real>(operand, work.shape, first, count, [&](Index n, Real* address) {
        visit(values[variable * batch + n], address, operand.is_complex);
      });
    }
  };
  for_each_element(&Pointwise::Variable::is_read,
                   [](auto& value, const Real* address, bool is_complex) {
                     value = {address[0], is_complex ? address[1] : 0};
                   });
  for (int index = 0; index < work.assignment_count; ++index) {
    const FusedAssignment assignment = work.assignments[index];
    Complex<Real>* z = values + assignment.z.index * batch;
    for (Index n = 0; n < count; ++n) {
      const auto load = [&](auto use) { return values[use.index * batch + n]; };
      z[n] = work.has_complex ? complex_result<Real>(assignment, load)
                              : Complex<Real>{real_result<Real>(
                                    assignment, [&](auto use) { return load(use).re; })};
    }
  }
  for_each_element(&Pointwise::Variable::is_written,
                   [](const auto& value, Real* address, bool is_complex) {
                     address[0] = value.re;
                     if (is_complex) address[1] = value.im;
                   });
}

// By halves, so that the rounding error grows only with the logarithm of the count.
template <class Real>
Complex<double> reduce(const Reduction& work, Index first, Index count) {
  if (count > batch) {
    return combined(work.kind, reduce<Real>(work, first, count / 2),
                    reduce<Real>(work, first + count / 2, count - count / 2));
  }
  Complex<double> total;
  for (Index n = 0; n < count; ++n)
    total = combined(work.kind, total, reduction_term<Real>(work, first + n));
  return total;
}

}  // namespace

void run_on_host(const Step& step, const std::byte* from, std::byte* to) {
  with_real_type(step.precision, [&]<class Real>(Real /*type*/) {
    for (Index line = 0; line < step.line_count; ++line) {
      const LineStart start = start_of_line(step, line);
      for (Index i = 0; i < step.along.length; ++i) {
        store_step_value(step, reinterpret_cast<Real*>(to), start, i,
                         step_value(step, step.operation, step.kind,
                                    reinterpret_cast<const Real*>(from), start, i));
      }
    }
  });
}

void run_on_host(const Pointwise& work) {
  with_real_type(work.precision, [&]<class Real>(Real /*type*/) {
    std::vector<Complex<Real>> values(static_cast<std::size_t>(work.variable_count * batch));
    for (Index first = 0, count = work.shape.product(); first < count; first += batch)
      run_batch(work, first, std::min(batch, count - first), values.data());
  });
}

Scalar run_on_host(const Reduction& work) {
  return with_real_type(work.precision, [&]<class Real>(Real /*type*/) {
    const Complex<double> total = reduce<Real>(work, 0, work.shape.product());
    return Scalar{total.re, total.im};
  });
}

}  // namespace fftlift
