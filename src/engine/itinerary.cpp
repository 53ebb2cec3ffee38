#include "engine/itinerary.h"

#include <map>

namespace fftlift {

PassPrograms::PassPrograms(const Pass& pass, StringOrder strings) {
  if (pass.folds) return;
  const std::vector<Axis>& batch = pass.problem.batch;
  std::map<std::vector<Index>, std::size_t> by_shape;
  tiles.resize(static_cast<std::size_t>(pass.tile_count()));
  for (Index index = 0; Tile & tile : tiles) {
    const std::vector<Index> origin = pass.tile_origin(index++);
    std::vector<Index> shape = pass.tiling.tile;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      shape[i] = std::min(shape[i], batch[i].length - origin[i]);
      tile.offset[0] += real_size(pass.problem.precision) * (origin[i] * batch[i].in);
      tile.offset[1] += real_size(pass.problem.precision) * (origin[i] * batch[i].out);
    }
    if (pass.twiddle) tile.first_phase = origin[pass.twiddle->batch_axis];
    const auto [known, is_new] = by_shape.try_emplace(shape, programs.size());
    if (is_new) programs.push_back(make_tile_program(pass, shape, strings));
    tile.program = known->second;
  }
  for (const TileProgram& program : programs) {
    for (const TilePart& part : program) {
      for (std::size_t i = 0; i < scratch.size(); ++i)
        scratch[i] = std::max(scratch[i], part.scratch(i));
    }
  }
}

Itinerary::Itinerary(Schedule planned, const Limits& within, const Machine& machine)
    : schedule(std::move(planned)), limits(within), cost(gpu_cost(schedule, machine)) {}

bool Itinerary::is_sharded() const {
  return std::ranges::any_of(schedule.passes, [](const Pass& pass) { return pass.tiling.sharded; });
}

}  // namespace fftlift
