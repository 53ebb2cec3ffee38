// Element-by-element work and reductions, as plain data. device/pointwise_math.h gives them
// meaning.
#pragma once

#include "core/scalars.h"

namespace fftlift {

struct Scalar {
  double re = 0;
  double im = 0;
};

// A shape, a position or strides, outermost first. Arrays of lower rank start with lengths of 1.
struct Triple {
  Index i = 0;
  Index j = 0;
  Index k = 0;

  [[nodiscard]] Index product() const { return i * j * k; }
};

// An array in the memory of whoever does the work. With no data, it stands for none.
struct Operand {
  Operand() = default;
  // A stride counts real numbers, and 0 repeats the array along that axis of `shape`.
  Operand(std::byte* first, bool complex, Triple steps, Triple shape);
  static Operand row(std::byte* first, bool complex, Index length);

  std::byte* data = nullptr;
  Triple strides{};
  bool is_complex = false;
  bool is_dense = false;  // so an element's place follows from its number alone
};

// What `f` is in z = a f(x, y) + b w.
enum class Formula : std::uint8_t { x_alone, product, conjugate_product, quotient };

// Any of the operands may be the same array.
template <class Array>
struct Assignment {
  Formula formula = Formula::x_alone;
  Array z{};
  Array x{};
  Array y{};
  Array w{};
  Scalar a{1, 0};
  Scalar b{};

  template <class Convert>
  [[nodiscard]] auto with_operands(Convert convert) const {
    return Assignment<decltype(convert(z))>{formula,    convert(z), convert(x), convert(y),
                                            convert(w), a,          b};
  }
};

// Assignments of one shape, fused: each array is read at most once, and written at most once. In
// between, an element lives in a variable.
struct Pointwise {
  static constexpr int most_variables = 24;
  static constexpr int most_assignments = 32;

  struct Variable {
    Operand operand{};
    bool is_read = false;
    bool is_written = false;
  };
  struct VariableUse {
    std::int8_t index = -1;
    bool is_complex = false;
  };

  Pointwise(Precision of, Triple lengths) : precision(of), shape(lengths) {}

  [[nodiscard]] bool has_room() const {
    return variable_count + 4 <= most_variables && assignment_count < most_assignments;
  }
  // There must be room. Operands with the same data must be alike in all else.
  Pointwise& add(const Assignment<Operand>& assignment);

  Precision precision;
  bool has_complex = false;
  bool is_dense = true;
  int variable_count = 0;
  int assignment_count = 0;
  Triple shape;
  Variable variables[most_variables]{};
  Assignment<VariableUse> assignments[most_assignments]{};
};

// The sum of x, of conj(x) y, or of |x|^2; or the largest |x|.
enum class ReductionKind : std::uint8_t { sum, dot, squares, largest };

// It is computed in double precision, in an order that depends on the shape alone.
struct Reduction {
  ReductionKind kind = ReductionKind::sum;
  Precision precision = Precision::f64;
  Triple shape{};
  Operand x{};
  Operand y{};
  double scale = 1;  // of x
};

inline constexpr int reduction_blocks = 1024;

}  // namespace fftlift
