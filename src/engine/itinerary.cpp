#include "engine/itinerary.h"

namespace fftlift {

PassPrograms::PassPrograms(const Pass& pass, StringOrder strings) {
  if (pass.folds) return;
  std::vector<std::vector<Index>> shapes{pass.tiling.tile};
  for (std::size_t axis = 0; axis < pass.tiling.tile.size(); ++axis) {
    const Index rest = pass.problem.batch[axis].length % pass.tiling.tile[axis];
    for (std::size_t i = 0, count = shapes.size(); i < count && rest != 0; ++i) {
      shapes.push_back(shapes[i]);
      shapes.back()[axis] = rest;
    }
  }
  for (const auto& shape : shapes) {
    for (const TilePart& part : by_shape[shape] = make_tile_program(pass, shape, strings)) {
      for (std::size_t i = 0; i < scratch.size(); ++i) {
        scratch[i] = std::max(scratch[i], part.scratch(i));
      }
    }
  }
}

const TileProgram& PassPrograms::at(const Pass& pass, const std::vector<Index>& origin) const {
  std::vector<Index> shape = pass.tiling.tile;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    shape[i] = std::min(shape[i], pass.problem.batch[i].length - origin[i]);
  }
  return by_shape.at(shape);
}

Itinerary::Itinerary(Schedule planned, const Limits& within, const Machine& machine)
    : schedule(std::move(planned)),
      limits(within),
      staged_time(gpu_time(schedule, false, machine)),
      pinned_time(gpu_time(schedule, true, machine)) {}

bool Itinerary::is_sharded() const {
  return std::ranges::any_of(schedule.passes, [](const Pass& pass) { return pass.tiling.sharded; });
}

}  // namespace fftlift
