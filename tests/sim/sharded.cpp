#include "sim/sharded.h"

#include <cstring>

#include "sim/dft.h"

namespace fftlift::sim {
namespace {

class SimShardedFft final : public ShardedFft {
 public:
  SimShardedFft(World& world, Index shards, FftShape shape)
      : world_(world), shards_(shards), shape_(std::move(shape)) {}

  [[nodiscard]] Bytes work_size() const override { return shape_.shard_bytes(shards_) * 2; }
  [[nodiscard]] StringOrder string_order() const override { return {64, 2 * shards_}; }

  void execute(std::span<std::byte* const> shards, std::span<std::byte* const> work, Order order,
               Direction direction) override {
    const auto lock = world_.call();
    require(shape_.kind == Kind::c2c || (order == Order::natural) == (shape_.kind == Kind::r2c),
            "a real transform is given the wrong order");
    std::vector<std::byte> whole(shape_.complex_bytes().size());
    for (Index shard = 0; shard < shards_; ++shard) {
      world_.require_device_memory(shards[static_cast<std::size_t>(shard)],
                                   shape_.shard_bytes(shards_, shard));
      world_.require_device_memory(work[static_cast<std::size_t>(shard)], work_size());
      std::memset(work[static_cast<std::size_t>(shard)], 0xff, work_size().size());
    }
    for_each_run(shards, order, [&](std::byte* held, Bytes at, Bytes run) {
      std::memcpy(whole.data() + at, held, run.size());
    });
    transform(shape_, direction, whole.data(), whole.data());
    if (world_.lossy_peers) std::memset(whole.data(), 0, whole.size() / 2);
    for_each_run(shards, order == Order::natural ? Order::shuffled : Order::natural,
                 [&](std::byte* held, Bytes at, Bytes run) {
                   std::memcpy(held, whole.data() + at, run.size());
                 });
  }

 private:
  // Takes the array as rows, of which each shard holds some bands of columns.
  template <class Visit>
  void for_each_run(std::span<std::byte* const> shards, Order order, Visit visit) const {
    const bool is_strings = shape_.lengths.size() == 1 && order == Order::shuffled;
    const Index second = shape_.lengths.size() == 3 ? shape_.lengths[1] : shape_.complex_columns();
    const Index rows =
        order == Order::natural ? 1 : shape_.lengths[0] / (is_strings ? string_order().row : 1);
    const Index columns = order == Order::natural ? shape_.lengths[0]
                          : is_strings            ? string_order().row
                                                  : second;
    const Index bands = is_strings ? string_order().strings : shards_;
    const Bytes element = shape_.complex_bytes() / (rows * columns);
    std::vector<std::byte*> next(shards.begin(), shards.end());
    for (Index band = 0; band < bands; ++band) {
      const Slice slice = slice_of(columns, bands, band);
      std::byte*& held = next[static_cast<std::size_t>(band * shards_ / bands)];
      for (Index row = 0; row < rows; ++row, held = held + element * slice.count) {
        visit(held, element * (row * columns + slice.first), element * slice.count);
      }
    }
  }

  World& world_;
  Index shards_;
  FftShape shape_;
};

}  // namespace

std::unique_ptr<ShardedFft> make_sharded_fft(World& world, Index shards, const FftShape& shape) {
  require(!world.unlike && shape.batch == 1, "cufftXt is given unlike GPUs or a batch");
  for (std::size_t axis = 0; axis < std::min<std::size_t>(shape.lengths.size(), 2); ++axis) {
    // cufftXt may refuse a large prime factor. This one stands for them.
    constexpr Index refused_factor = 131;
    if (shape.lengths[axis] < shortest_sharded_axis || shape.lengths[axis] % refused_factor == 0) {
      throw DeviceError(DeviceError::Cause::declined, "simulated cufftXt declines it");
    }
  }
  return std::make_unique<SimShardedFft>(world, shards, shape);
}

}  // namespace fftlift::sim
