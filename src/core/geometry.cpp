#include "core/geometry.h"

namespace fftlift {

std::vector<Index> ShardBox::shape() const {
  std::vector<Index> shape(slices.size());
  std::ranges::transform(slices, shape.begin(), &Slice::count);
  return shape;
}

View ShardBox::view() const {
  View view{0, std::vector<Index>(slices.size()), width - 1};
  Index stride = width;
  for (std::size_t axis = slices.size(); axis-- > 0;) {
    view.strides[axis] = stride;
    stride = axis + 1 == slices.size() ? pitch : stride * slices[axis].count;
  }
  return view;
}

Index ShardBox::reals() const {
  return slices.size() == 1 ? pitch : view().strides[0] * slices[0].count;
}

std::vector<Index> Geometry::shape() const {
  std::vector<Index> shape = lengths;
  if (storage == Storage::padded && is_complex()) shape.back() = half_length(shape.back());
  return shape;
}

Layout Geometry::layout() const {
  const ShardBox whole = box();
  Layout layout{precision, is_complex() ? Element::interleaved : Element::real};
  for (const Index stride : whole.view().strides)
    layout.extents.push_back({whole.slices[layout.extents.size()].count, stride});
  return layout;
}

ShardBox Geometry::box(Order order, Index shards, Index shard) const {
  ShardBox box{.slices = {}, .width = is_complex() ? 2 : 1};
  for (const Index length : shape()) {
    const bool is_split = box.slices.size() == split_axis(order);
    box.slices.push_back(is_split ? slice_of(length, shards, shard) : Slice{0, length});
  }
  const Index columns = box.slices.back().count;
  box.pitch = has_padded_rows() ? 2 * half_length(columns) : box.width * columns;
  return box;
}

Bytes Geometry::shard_capacity(Index shards) const {
  const auto largest = [&](Order order) { return stored().box(order, shards).reals(); };
  return real_size(precision) *
         std::max(largest(Order::natural), lengths.size() > 1 ? largest(Order::shuffled) : 0);
}

}  // namespace fftlift
