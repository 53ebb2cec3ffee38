#include "engine/fold.h"

#include <algorithm>

#include "device/step_math.h"

namespace fftlift {
namespace {

constexpr Index block_length = 4096;

template <class Real>
struct Row {
  std::array<Real*, 2> planes;
  Index stride;

  Row(const Planes& origin, Index offset, Index step)
      : planes{reinterpret_cast<Real*>(origin[0]) + offset,
               reinterpret_cast<Real*>(origin[1]) + offset},
        stride(step) {}
  [[nodiscard]] Complex<double> get(Index k) const {
    return {planes[0][k * stride], planes[1][k * stride]};
  }
  void set(Index k, Complex<double> value) const {
    planes[0][k * stride] = static_cast<Real>(value.re);
    planes[1][k * stride] = static_cast<Real>(value.im);
  }
};

// Elements k and half - k are made from each other. Element 0's partner is the Nyquist bin, which
// the spectrum of pairs does not have.
template <class Real>
void fold_block(bool forward, Index half, Index first, const std::vector<Complex<double>>& turns,
                Row<Real> from, Row<Real> to) {
  const double sign = forward ? -1 : 1;
  const double scale = forward ? 0.5 : 1;
  const Complex<double> start =
      half_turns<double>(forward ? -first : first, half) * Complex<double>{0, sign};
  for (Index k = first; k < std::min(first + block_length, half / 2 + 1); ++k) {
    const Complex<double> a = from.get(k);
    if (k == 0) {
      const double b = forward ? a.im : from.get(half).re;
      to.set(0, {a.re + b, forward ? 0 : a.re - b});
      if (forward) to.set(half, {a.re - b, 0});
      continue;
    }
    const Complex<double> b = from.get(half - k).conjugate();
    const Complex<double> even = (a + b) * scale;
    const Complex<double> odd =
        (a - b) * scale * (start * turns[static_cast<std::size_t>(k - first)]);
    to.set(k, even + odd);
    to.set(half - k, (even - odd).conjugate());
  }
}

}  // namespace

void fold_spectra(const Problem& rows, const Planes& from, const Planes& to,
                  CopyThreads& copy_threads) {
  const Axis axis = rows.axes[0];
  const bool forward = rows.kind == Kind::r2c;
  const Index half = axis.length / 2;
  std::vector<Complex<double>> turns;
  for (Index k = 0; k < std::min(block_length, half / 2 + 1); ++k) {
    turns.push_back(half_turns<double>(forward ? -k : k, half));
  }
  const Index blocks_per_row = divide_up(half / 2 + 1, block_length);
  const Index blocks = blocks_per_row * product_of_lengths(rows.batch);
  std::atomic<Index> next{0};
  const auto work = [&] {
    for (Index block = next++; block < blocks; block = next++) {
      Index in = 0;
      Index out = 0;
      Index row = block / blocks_per_row;
      for (const Axis& batch : rows.batch) {
        in += row % batch.length * batch.in;
        out += row % batch.length * batch.out;
        row /= batch.length;
      }
      with_real_type(rows.precision, [&]<class Real>(Real /*type*/) {
        fold_block<Real>(forward, half, block % blocks_per_row * block_length, turns,
                         {from, in, axis.in}, {to, out, axis.out});
      });
    }
  };
  copy_threads.run(copy_threads.threads() - 1, work, [&](int /*node*/) { work(); });
}

}  // namespace fftlift
