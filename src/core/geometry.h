// The shape of a resident array, and the part of it that each shard holds.
#pragma once

#include "core/box.h"
#include "core/fft_shape.h"

namespace fftlift {

enum class Storage : std::uint8_t { real, complex, padded };
// Whether a padded array holds real rows or their half spectra just now.
enum class Domain : std::uint8_t { spatial, spectral };

// A dense row-major box of an array, whose real rows may be padded.
struct ShardBox {
  std::vector<Slice> slices;
  Index width = 1;  // of an element, in real numbers
  Index pitch = 0;  // of a row

  [[nodiscard]] std::vector<Index> shape() const;
  [[nodiscard]] View view() const;
  [[nodiscard]] Index reals() const;
};

struct Geometry {
  Precision precision = Precision::f64;
  Storage storage = Storage::real;
  std::vector<Index> lengths{};  // of a padded array's real data
  Domain domain = Domain::spatial;

  auto operator<=>(const Geometry&) const = default;

  [[nodiscard]] Geometry in(Domain other) const { return {precision, storage, lengths, other}; }
  // With no padding, as a padded array's bytes are cut into shards by its spectrum.
  [[nodiscard]] Geometry stored() const { return in(Domain::spectral); }
  [[nodiscard]] bool has_padded_rows() const {
    return storage == Storage::padded && domain == Domain::spatial;
  }
  [[nodiscard]] bool is_complex() const { return storage != Storage::real && !has_padded_rows(); }
  [[nodiscard]] std::vector<Index> shape() const;
  [[nodiscard]] Bytes bytes() const { return real_size(precision) * box().reals(); }
  [[nodiscard]] Layout layout() const;

  [[nodiscard]] ShardBox box(Order order = Order::natural, Index shards = 1, Index shard = 0) const;
  // True if each shard would get a part of the second axis.
  [[nodiscard]] bool can_be_shuffled(Index shards) const {
    return shards > 1 && lengths.size() > 1 && stored().shape()[1] >= shards;
  }
  // Enough for a shard in either order.
  [[nodiscard]] Bytes shard_capacity(Index shards) const;
};

// Of the data on one side of a problem.
inline Domain domain_of(const Problem& problem, Side side) {
  return layout_of(problem, side).element == Element::real ? Domain::spatial : Domain::spectral;
}

}  // namespace fftlift
