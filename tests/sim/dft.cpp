#include "sim/dft.h"

#include <bit>
#include <cstring>
#include <limits>
#include <memory>

#include "device/step_math.h"

namespace fftlift::sim {
namespace {

using Number = Complex<double>;

// Not FFTW, whose planner and wisdom belong to the program under test.
class Dft {
 public:
  Dft(Index length, Direction direction)
      : length_(length), scratch_(static_cast<std::size_t>(2 * length)) {
    const auto sign = static_cast<Index>(direction);
    const bool convolves = has_large_factor(length);
    for (Index k = 0; k < length; ++k)
      roots_.push_back(
          half_turns<double>(sign * (convolves ? k * k % (2 * length) : 2 * k), length));
    if (!convolves) return;
    const std::size_t padded = std::bit_ceil(scratch_.size());
    padded_ = std::make_unique<Dft>(padded, Direction::forward);
    chirp_spectrum_.resize(padded);
    for (std::size_t k = 0; k < roots_.size(); ++k)
      chirp_spectrum_[k] = chirp_spectrum_[(padded - k) % padded] = roots_[k].conjugate();
    (*padded_)(chirp_spectrum_.data(), 1);
  }

  void operator()(Number* line, Index stride) {
    if (padded_) return convolve(line, stride);
    Number* result = scratch_.data() + length_;
    recurse(line, stride, length_, result);
    for (Index k = 0; k < length_; ++k) line[k * stride] = result[k];
  }

 private:
  static bool has_large_factor(Index length) {
    for (Index factor = 2; factor < 300; ++factor) {
      while (length % factor == 0) length /= factor;
    }
    return length > 1;
  }

  // Bluestein's method, in which `roots_` are the chirp.
  void convolve(Number* line, Index stride) {
    scratch_.assign(chirp_spectrum_.size(), {});
    Number* work = scratch_.data();
    const Number* chirp = roots_.data();
    for (Index k = 0; k < length_; ++k) work[k] = line[k * stride] * chirp[k];
    (*padded_)(work, 1);
    for (std::size_t k = 0; k < scratch_.size(); ++k)
      work[k] = (work[k] * chirp_spectrum_[k]).conjugate();
    (*padded_)(work, 1);
    const double scale = 1 / static_cast<double>(scratch_.size());
    for (Index k = 0; k < length_; ++k) line[k * stride] = work[k].conjugate() * chirp[k] * scale;
  }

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
  std::unique_ptr<Dft> padded_;
  std::vector<Number> chirp_spectrum_;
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

// As whole complex rows.
template <class Real>
std::vector<Number> load(const FftShape& shape, const Real* from) {
  const Index length = shape.lengths.back();
  const bool real = shape.kind == Kind::r2c;
  const Index columns = real ? length : shape.complex_columns();
  std::vector<Number> rows(static_cast<std::size_t>(shape.rows() * length));
  for (Index row = 0; row < shape.rows(); ++row) {
    const Line<Real> line = real ? Line<Real>{from + row * shape.real_pitch(), 1, 0}
                                 : Line<Real>{from + 2 * row * columns, 2, 1};
    for (Index i = 0; i < columns; ++i)
      rows[static_cast<std::size_t>(row * length + i)] = {line[i].re, line[i].im};
  }
  return rows;
}

template <class Real>
void store(const FftShape& shape, const Number* rows, Real* to) {
  const Index length = shape.lengths.back();
  const bool real = shape.kind == Kind::c2r;
  const Index columns = real ? length : shape.complex_columns();
  const bool pairs_rows = shape.kind != Kind::c2c && length % 2 != 0;
  for (Index row = 0; row < shape.rows(); ++row) {
    const Number* partner = rows + std::min(row ^ 1, shape.rows() - 1) * length;
    for (Index i = 0; i < columns; ++i) {
      Number value = rows[row * length + i];
      if (pairs_rows) value = value + partner[i] * (std::numeric_limits<Real>::epsilon() / 4);
      // What is not Hermitian in the DC and Nyquist planes shows up in the result.
      if (real) value.re += value.im / 8;
      Real* element = to + (real ? row * shape.real_pitch() + i : 2 * (row * columns + i));
      element[0] = static_cast<Real>(value.re);
      if (!real) element[1] = static_cast<Real>(value.im);
    }
    // cuFFT promises nothing about the padding.
    if (real)
      std::fill(to + row * shape.real_pitch() + length, to + (row + 1) * shape.real_pitch(),
                Real{777});
  }
}

template <class Real>
void transform_as(const FftShape& shape, Direction direction, Real* from, Real* to) {
  const Index length = shape.lengths.back();
  std::vector<Number> rows = load(shape, from);
  if (shape.kind == Kind::c2r) std::memset(from, 0xff, shape.complex_bytes().size());
  transform_leading_axes(shape, direction, length, rows.data());
  Dft dft(length, direction);
  for (Index row = 0; row < shape.rows(); ++row) {
    Number* line = rows.data() + row * length;
    for (Index i = shape.complex_columns(); i < length && shape.kind == Kind::c2r; ++i)
      line[i] = line[length - i].conjugate();
    dft(line, 1);
  }
  store(shape, rows.data(), to);
}

}  // namespace

void transform(const FftShape& shape, Direction direction, std::byte* from, std::byte* to) {
  with_real_type(shape.precision, [&]<class Real>(Real /*type*/) {
    transform_as(shape, direction, reinterpret_cast<Real*>(from), reinterpret_cast<Real*>(to));
  });
}

}  // namespace fftlift::sim
