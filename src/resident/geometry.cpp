#include "resident/geometry.h"

#include "resident/error.h"

namespace fftlift::resident {

Index ShardBox::rows() const {
  Index rows = 1;
  for (std::size_t axis = 0; axis + 1 < slices.size(); ++axis) rows *= slices[axis].count;
  return rows;
}

Geometry Geometry::from_api(int type, std::vector<Index> lengths) {
  const int storage = type & ~FFTLIFT_FLOAT;
  if (storage < FFTLIFT_REAL || storage > FFTLIFT_PADDED) {
    throw Failure(FFTLIFT_BAD_ARGUMENT,
                  "the type must be FFTLIFT_REAL, FFTLIFT_COMPLEX or FFTLIFT_PADDED, with or "
                  "without FFTLIFT_FLOAT");
  }
  Problem sized;
  for (const Index length : lengths) sized.axes.push_back({length});
  if (!has_sane_sizes(sized)) {
    throw Failure(FFTLIFT_BAD_ARGUMENT, "lengths must be positive, with a product under 2^50");
  }
  return {(type & FFTLIFT_FLOAT) != 0 ? Precision::f32 : Precision::f64,
          static_cast<Storage>(storage), std::move(lengths)};
}

std::vector<Index> Geometry::shape() const {
  std::vector<Index> shape = lengths;
  if (storage == Storage::padded && spectral) shape.back() = half_length(shape.back());
  return shape;
}

Bytes Geometry::bytes() const {
  const ShardBox whole = box();
  return real_size(precision) * whole.pitch * whole.rows();
}

Layout Geometry::layout() const {
  const ShardBox whole = box();
  Layout layout{precision, is_complex() ? Element::interleaved : Element::real,
                std::vector<Extent>(lengths.size())};
  Index stride = width();
  for (std::size_t axis = lengths.size(); axis-- > 0;) {
    layout.extents[axis] = {whole.slices[axis].count, stride};
    stride = axis + 1 == lengths.size() ? whole.pitch : stride * whole.slices[axis].count;
  }
  return layout;
}

ShardBox Geometry::box(Order order, Index shards, Index shard) const {
  ShardBox box;
  for (const Index length : shape()) {
    const bool is_split = box.slices.size() == split_axis(order);
    box.slices.push_back(is_split ? slice_of(length, shards, shard) : Slice{0, length});
  }
  const Index columns = box.slices.back().count;
  box.pitch = has_padded_rows() ? 2 * half_length(columns) : width() * columns;
  return box;
}

Bytes Geometry::shard_capacity(Index shards) const {
  Geometry stored = *this;
  stored.spectral = true;
  Index reals = 0;
  for (const Order order : {Order::natural, Order::shuffled}) {
    if (split_axis(order) >= lengths.size()) break;
    const ShardBox largest = stored.box(order, shards);
    reals = std::max(reals, largest.pitch * largest.rows());
  }
  return real_size(precision) * reals;
}

}  // namespace fftlift::resident
