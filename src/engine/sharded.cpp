#include "engine/sharded.h"

#include "planner/tile_kernels.h"

namespace fftlift {
namespace {

void synchronize(std::span<const ShardMemory> shards) {
  for (const ShardMemory& shard : shards) shard.stream->synchronize();
}

}  // namespace

ShardedTransform::ShardedTransform(Backend& backend, const Gpus& gpus, const FftShape& shape,
                                   std::atomic<Index>& counter)
    : shape_(shape), counter_(counter) {
  std::vector<DeviceId> ids;
  for (const auto& gpu : gpus) ids.push_back(gpu->id());
  fft_ = backend.make_sharded_fft(ids, shape);
  work_size_ = fft_->work_size();
  for (Index shard = 0; shard < std::ssize(ids) && shape.kind == Kind::c2r; ++shard) {
    const auto& repair = repairs_.emplace_back(plane_repair(shape, std::ssize(ids), shard));
    if (repair) work_size_ = std::max(work_size_, real_size(shape.precision) * repair->reals);
  }
  work_size_ = round_up(work_size_, device_alignment);
}

void ShardedTransform::run(std::span<const ShardMemory> shards, Order order, Direction direction) {
  repair_planes(shards);
  synchronize(shards);
  std::vector<std::byte*> data;
  std::vector<std::byte*> work;
  for (const ShardMemory& shard : shards) {
    data.push_back(shard.data);
    work.push_back(shard.work);
  }
  const LeafLock lock(mutex_);
  fft_->execute(data, work, order, direction);
  ++counter_;
}

// The work areas are free until the transform starts, so they hold the planes.
void ShardedTransform::repair_planes(std::span<const ShardMemory> shards) const {
  const Bytes real = real_size(shape_.precision);
  const auto for_each_repair = [&](auto visit) {
    for (std::size_t i = 0; i < repairs_.size(); ++i) {
      if (const auto& repair = repairs_[i]) visit(*repair, shards[i]);
    }
  };
  for_each_repair([&](const PlaneRepair& repair, const ShardMemory& shard) {
    shard.stream->run(repair.extract, shard.data + real * repair.data_offset,
                      shard.work + real * repair.part.first);
  });
  // In three dimensions an element's mirror image is on another GPU.
  if (shape_.kind == Kind::c2r && shape_.lengths.size() == 3) {
    synchronize(shards);
    for_each_repair([&](const PlaneRepair& repair, const ShardMemory& owner) {
      const Bytes first = real * repair.part.first;
      for (const ShardMemory& other : shards) {
        if (&other == &owner) continue;
        other.stream->copy({other.work + first, owner.work + first, real * repair.part.count});
      }
    });
  }
  for_each_repair([&](const PlaneRepair& repair, const ShardMemory& shard) {
    shard.stream->run(repair.symmetrize, shard.work, shard.data + real * repair.data_offset);
  });
}

}  // namespace fftlift
