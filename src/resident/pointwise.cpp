#include <fmt/format.h>

#include "device/host_steps.h"
#include "resident/error.h"
#include "resident/operations.h"

namespace fftlift::resident {
namespace {

std::string describe(const Geometry& geometry) {
  return fmt::format("{} {} {}", fmt::join(geometry.shape(), "x"),
                     geometry.is_complex() ? "complex" : "real",
                     geometry.precision == Precision::f32 ? "floats" : "doubles");
}

// The face that `z` will show.
Geometry result_geometry(const Pointwise& work, const Array& z, const Array& x, const Array& y) {
  const bool is_complex =
      x.geometry().is_complex() || y.geometry().is_complex() || work.a.im != 0 || work.b.im != 0;
  Geometry result = z.geometry();
  if (&z != &x && &z != &y) result.spectral = is_complex || result.lengths != x.geometry().shape();
  for (const Array* operand : {&x, &y}) {
    const Geometry& other = operand->geometry();
    if (other.shape() != result.shape() || other.precision != result.precision) {
      throw Failure(FFTLIFT_MISMATCH, fmt::format("an array of {} does not match one of {}",
                                                  describe(other), describe(result)));
    }
  }
  if (is_complex && !result.is_complex()) {
    throw Failure(FFTLIFT_MISMATCH,
                  "a complex result does not fit an array of " + describe(result));
  }
  return result;
}

// Gives `work` the rows of these boxes, or one long row if none is padded.
Pointwise over(Pointwise work, const std::array<const Array*, 3>& arrays, bool in_shards,
               Index shard) {
  const std::array operands{&work.z, &work.x, &work.y};
  bool padded = false;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Geometry& geometry = arrays[i]->geometry();
    const ShardBox box = in_shards ? arrays[i]->box(shard) : geometry.box();
    *operands[i] = {box.pitch, geometry.is_complex()};
    work.rows = box.rows();
    work.columns = box.slices.back().count;
    work.precision = geometry.precision;
    padded = padded || geometry.has_padded_rows();
  }
  if (!padded) work.columns *= std::exchange(work.rows, 1);
  return work;
}

}  // namespace

void apply(Pointwise work, Array& z, Array& x, Array& y) {
  const Geometry result = result_geometry(work, z, x, y);
  const bool together = z.site() != nullptr && z.site() == x.site() && z.site() == y.site() &&
                        z.shards() == x.shards() && z.shards() == y.shards();
  if (!together) {
    x.make_current_on_host();
    y.make_current_on_host();
    z.show_face(result.spectral);
    z.written_on_host();
    return run_on_host(over(work, {&z, &x, &y}, false, 0), x.host(), y.host(), z.host());
  }
  x.make_current_in_shards();
  y.make_current_in_shards();
  // The other operand keeps its new order, so a loop's constant arrays move only once.
  const bool may_shuffle = x.can_be_shuffled() && y.can_be_shuffled() && !result.has_padded_rows();
  const bool either_is_shuffled = x.order() == Order::shuffled || y.order() == Order::shuffled;
  const Order wanted = &z == &x             ? x.order()
                       : &z == &y           ? y.order()
                       : either_is_shuffled ? Order::shuffled
                                            : Order::natural;
  const Order order = may_shuffle ? wanted : Order::natural;
  x.put_in(order);
  y.put_in(order);
  z.show_face(result.spectral);
  z.written_in_shards(order);
  z.overwrite_with([&] {
    for (Index shard = 0; shard < z.shards(); ++shard) {
      z.site()->stream(shard).run(over(work, {&z, &x, &y}, true, shard), x.data(shard),
                                  y.data(shard), z.data(shard));
    }
  });
}

std::vector<fftlift_shard> expose_shards(Array& array) {
  array.make_current_in_shards();
  const Geometry& geometry = array.geometry();
  std::vector<fftlift_shard> shards;
  for (Index index = 0; index < array.shards(); ++index) {
    fftlift_shard shard{-1,
                        (geometry.is_complex() ? FFTLIFT_COMPLEX : FFTLIFT_REAL) |
                            (geometry.precision == Precision::f32 ? FFTLIFT_FLOAT : 0),
                        array.data(index),
                        nullptr,
                        {},
                        {1, 1, 1},
                        {1, 1, 1}};
    if (const Site* site = array.site()) {
      shard.stream = site->stream(index).native();
      if (shard.stream != nullptr) shard.device = static_cast<int>(site->gpu(index).id());
      if (shard.stream == nullptr) site->synchronize();
    }
    const ShardBox box = array.box(index);
    Index stride = 1;
    for (std::size_t axis = box.slices.size(); axis-- > 0;) {
      shard.first[axis] = box.slices[axis].first;
      shard.count[axis] = box.slices[axis].count;
      shard.stride[axis] = stride;
      stride *=
          axis + 1 == box.slices.size() ? box.pitch / geometry.width() : box.slices[axis].count;
    }
    shards.push_back(shard);
  }
  array.written_in_shards(array.order());
  return shards;
}

}  // namespace fftlift::resident
