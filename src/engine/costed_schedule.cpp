#include "engine/costed_schedule.h"

#include <map>

namespace fftlift {

PassKernels::PassKernels(const Pass& pass, StringOrder strings) {
  if (pass.folds) return;
  const std::vector<Axis>& batch = pass.problem.batch;
  std::map<std::vector<Index>, std::size_t> by_shape;
  tiles.resize(static_cast<std::size_t>(pass.tile_count()));
  for (Index index = 0; Tile& tile : tiles) {
    const std::vector<Index> origin = pass.tile_origin(index++);
    std::vector<Index> shape = pass.tiling.tile;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      shape[i] = std::min(shape[i], batch[i].length - origin[i]);
      tile.offset[0] += real_size(pass.problem.precision) * (origin[i] * batch[i].in);
      tile.offset[1] += real_size(pass.problem.precision) * (origin[i] * batch[i].out);
    }
    if (pass.twiddle) tile.first_phase = origin[pass.twiddle->batch_axis];
    const auto [known, is_new] = by_shape.try_emplace(shape, shapes.size());
    if (is_new) shapes.push_back(make_tile_kernels(pass, shape, strings));
    tile.shape = known->second;
  }
  for (const TileKernels& parts : shapes) {
    for (const TilePart& part : parts) {
      for (std::size_t i = 0; i < scratch.size(); ++i)
        scratch[i] = std::max(scratch[i], part.scratch(i));
    }
  }
}

CostedSchedule::CostedSchedule(ScheduleKey made_for, Schedule planned, const Machine& machine)
    : key(std::move(made_for)),
      schedule(std::move(planned)),
      cost(key.on_device ? GpuCost{} : gpu_cost(schedule, machine)) {}

std::span<const PassKernels> CostedSchedule::kernels(StringOrder strings) {
  const LeafLock lock(mutex_);
  while (kernels_.size() < schedule.passes.size())
    kernels_.emplace_back(schedule.passes[kernels_.size()], strings);
  return kernels_;
}

bool CostedSchedule::is_sharded() const {
  return std::ranges::any_of(schedule.passes, [](const Pass& pass) { return pass.tiling.sharded; });
}

}  // namespace fftlift
