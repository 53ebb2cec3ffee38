// A schedule with all that can be worked out before an execute.
#pragma once

#include <atomic>

#include "engine/sharded.h"
#include "planner/tile_program.h"
#include "routing/gpu_model.h"

namespace fftlift {

struct PassPrograms {
  struct Tile {
    std::size_t program = 0;
    std::array<Bytes, 2> offset{};  // in each side's array
    Index first_phase = 0;          // of a twiddle
  };

  std::vector<TileProgram> programs{};  // for whole tiles, and for each shape cut short at an edge
  std::vector<Tile> tiles{};
  std::array<Bytes, 2> scratch{};  // of one lane

  PassPrograms(const Pass& pass, StringOrder strings);
  [[nodiscard]] const TileProgram& of(std::size_t tile) const {
    return programs[tiles[tile].program];
  }
};

struct Itinerary {
  Itinerary(Schedule planned, const Limits& within, const Machine& machine);

  [[nodiscard]] bool is_sharded() const;

  Schedule schedule;
  Limits limits;
  GpuCost cost;
  // A sharded pass's order is known only once cufftXt has planned it, so these wait for an execute.
  std::vector<PassPrograms> passes{};
  LeafMutex making_programs{};
  std::atomic<bool> declined{false};
};

}  // namespace fftlift
