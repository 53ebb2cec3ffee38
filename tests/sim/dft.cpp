#include "sim/dft.h"

#include <cstring>
#include <limits>

#include "device/step_math.h"

namespace fftlift::sim {
namespace {

using Number = Complex<double>;

// Not FFTW, whose planner and wisdom belong to the program under test.
class Dft {
 public:
  Dft(Index length, Direction direction)
      : length_(length), scratch_(static_cast<std::size_t>(2 * length)) {
    for (Index k = 0; k < length; ++k) {
      roots_.push_back(half_turns<double>(2 * static_cast<Index>(direction) * k, length));
    }
  }

  void operator()(Number* line, Index stride) {
    Number* result = scratch_.data() + length_;
    recurse(line, stride, length_, result);
    for (Index k = 0; k < length_; ++k) line[k * stride] = result[k];
  }

 private:
  void recurse(const Number* in, Index stride, Index n, Number* out) {
    if (n == 1) {
      *out = *in;
      return;
    }
    Index radix = 2;
    while (n % radix != 0) ++radix;
    const Index rest = n / radix;
    for (Index r = 0; r < radix; ++r)
      recurse(in + r * stride, stride * radix, rest, out + r * rest);
    Number* column = scratch_.data();
    const Number* roots = roots_.data();
    for (Index k = 0; k < rest; ++k) {
      for (Index r = 0; r < radix; ++r)
        column[r] = out[r * rest + k] * roots[r * k * (length_ / n)];
      for (Index q = 0; q < radix; ++q) {
        Number sum = column[0];
        for (Index r = 1, turn = q; r < radix; ++r, turn += q - (turn + q < radix ? 0 : radix)) {
          sum = sum + column[r] * roots[turn * (length_ / radix)];
        }
        out[q * rest + k] = sum;
      }
    }
  }

  Index length_;
  std::vector<Number> roots_;
  std::vector<Number> scratch_;
};

// All but the last axis, of rows that are `columns` long.
void transform_leading_axes(const FftShape& shape, Direction direction, Index columns,
                            Number* data) {
  Index inner = columns;
  for (std::size_t axis = shape.lengths.size() - 1; axis-- > 0;) {
    const Index length = shape.lengths[axis];
    Dft dft(length, direction);
    for (Index line = 0; line < shape.rows() * columns / length; ++line) {
      dft(data + line / inner * inner * length + line % inner, inner);
    }
    inner *= length;
  }
}

template <class Real>
void transform_as(const FftShape& shape, Direction direction, Real* from, Real* to) {
  const Index length = shape.lengths.back();
  const Index columns = shape.complex_columns();
  std::vector<Number> storage(static_cast<std::size_t>(shape.rows() * length));
  Number* data = storage.data();
  for (Index row = 0; row < shape.rows(); ++row) {
    const bool real = shape.kind == Kind::r2c;
    const Line<Real> line{from + row * (real ? shape.real_pitch() : 2 * columns), real ? 1 : 2,
                          real ? 0 : 1};
    for (Index i = 0; i < (real ? length : columns); ++i)
      data[row * length + i] = {line[i].re, line[i].im};
  }
  if (shape.kind == Kind::c2r) std::memset(from, 0xff, shape.complex_bytes().size());

  transform_leading_axes(shape, direction, length, data);
  Dft dft(length, direction);
  for (Index row = 0; row < shape.rows(); ++row) {
    Number* line = data + row * length;
    for (Index i = columns; i < length && shape.kind == Kind::c2r; ++i)
      line[i] = line[length - i].conjugate();
    dft(line, 1);
  }

  const bool pairs_rows = shape.kind != Kind::c2c && length % 2 != 0;
  for (Index row = 0; row < shape.rows(); ++row) {
    const Index partner = std::min(row ^ 1, shape.rows() - 1);
    for (Index i = 0; i < (shape.kind == Kind::c2r ? length : columns); ++i) {
      Number value = data[row * length + i];
      if (pairs_rows)
        value = value + data[partner * length + i] * (std::numeric_limits<Real>::epsilon() / 4);
      if (shape.kind == Kind::c2r) {
        // What is not Hermitian in the DC and Nyquist planes shows up in the result.
        to[row * shape.real_pitch() + i] = static_cast<Real>(value.re + value.im / 8);
      } else {
        to[2 * (row * columns + i)] = static_cast<Real>(value.re);
        to[2 * (row * columns + i) + 1] = static_cast<Real>(value.im);
      }
    }
  }
}

}  // namespace

void transform(const FftShape& shape, Direction direction, std::byte* from, std::byte* to) {
  with_real_type(shape.precision, [&]<class Real>(Real /*type*/) {
    transform_as(shape, direction, reinterpret_cast<Real*>(from), reinterpret_cast<Real*>(to));
  });
}

}  // namespace fftlift::sim
