// The shape of a resident array, and the part of it that each shard holds.
#pragma once

#include "core/fft_shape.h"

namespace fftlift::resident {

enum class Storage : std::uint8_t { real, complex, padded };

// A dense row-major box of an array, whose real rows may be padded.
struct ShardBox {
  std::vector<Slice> slices;
  Index pitch = 0;  // of a row, in real numbers

  [[nodiscard]] Index rows() const;
};

struct Geometry {
  Precision precision = Precision::f64;
  Storage storage = Storage::real;
  std::vector<Index> lengths{};  // of a padded array's real data
  bool spectral = false;         // which of its two faces a padded array shows

  // Checks the arguments of the C API. Throws Failure.
  static Geometry from_api(int type, std::vector<Index> lengths);

  [[nodiscard]] bool is_complex() const {
    return storage == Storage::complex || (storage == Storage::padded && spectral);
  }
  [[nodiscard]] bool has_padded_rows() const { return storage == Storage::padded && !spectral; }
  [[nodiscard]] Index width() const { return is_complex() ? 2 : 1; }
  [[nodiscard]] std::vector<Index> shape() const;
  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] Layout layout() const;

  [[nodiscard]] ShardBox box(Order order = Order::natural, Index shards = 1, Index shard = 0) const;
  // Enough for a shard in either order and with either face.
  [[nodiscard]] Bytes shard_capacity(Index shards) const;
};

}  // namespace fftlift::resident
