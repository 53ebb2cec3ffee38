// A transform in the form that cuFFT takes it, and how cufftXt deals one over several GPUs.
#pragma once

#include <algorithm>
#include <vector>

#include "core/problem.h"

namespace fftlift {

struct Slice {
  Index first = 0;
  Index count = 0;

  [[nodiscard]] Index end() const { return first + count; }
};

// The first `length % shards` shards hold one more than the others.
constexpr Slice slice_of(Index length, Index shards, Index shard) {
  const Index larger = length % shards;
  return {shard * (length / shards) + std::min(shard, larger),
          length / shards + (shard < larger ? 1 : 0)};
}

// One to three dense row-major axes, `batch` times.
struct FftShape {
  Kind kind = Kind::c2c;
  Precision precision = Precision::f64;
  std::vector<Index> lengths{};
  Index batch = 1;
  bool padded = false;  // real rows are as long as the complex ones

  auto operator<=>(const FftShape&) const = default;

  [[nodiscard]] Index rows() const {
    Index rows = batch;
    for (std::size_t i = 0; i + 1 < lengths.size(); ++i) rows *= lengths[i];
    return rows;
  }
  [[nodiscard]] Index complex_columns() const {
    return kind == Kind::c2c ? lengths.back() : half_length(lengths.back());
  }
  [[nodiscard]] Index real_pitch() const { return padded ? 2 * complex_columns() : lengths.back(); }
  [[nodiscard]] Index reals(Side side) const {
    const bool real = kind == (side == Side::in ? Kind::r2c : Kind::c2r);
    return rows() * (real ? real_pitch() : 2 * complex_columns());
  }
  [[nodiscard]] Bytes complex_bytes() const {
    return real_size(precision) * (2 * rows() * complex_columns());
  }
  // Enough for this shard in either order. The first shard is the largest.
  [[nodiscard]] Bytes shard_bytes(Index shards, Index shard = 0) const {
    Bytes bytes;
    for (std::size_t axis = 0; axis < std::min<std::size_t>(lengths.size(), 2); ++axis) {
      const Index length = axis + 1 == lengths.size() ? complex_columns() : lengths[axis];
      bytes = std::max(bytes, complex_bytes() / length * slice_of(length, shards, shard).count);
    }
    return bytes;
  }
};

// cufftXt splits natural order along the first axis and shuffled order along the second.
enum class Order : std::uint8_t { natural, shuffled };

constexpr std::size_t split_axis(Order order) { return order == Order::natural ? 0 : 1; }

constexpr Order other_than(Order order) {
  return order == Order::natural ? Order::shuffled : Order::natural;
}

inline constexpr Index shortest_sharded_axis = 32;
inline constexpr Index most_shards = 16;

// Shuffled order in one dimension: the spectrum is rows of `row` elements, cut into `strings`
// bands of columns. Each shard holds consecutive bands, one whole band after the other.
struct StringOrder {
  Index row = 1;
  Index strings = 1;
};

}  // namespace fftlift
