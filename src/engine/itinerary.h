// A schedule with all that can be worked out before an execute.
#pragma once

#include <atomic>
#include <map>

#include "engine/sharded.h"
#include "planner/model.h"
#include "planner/tile_program.h"

namespace fftlift {

struct PassPrograms {
  // For whole tiles, and for each shape that is cut short at an edge.
  std::map<std::vector<Index>, TileProgram> by_shape{};
  std::array<Bytes, 2> scratch{};  // of one lane

  PassPrograms(const Pass& pass, StringOrder strings);
  [[nodiscard]] const TileProgram& at(const Pass& pass, const std::vector<Index>& origin) const;
};

struct Itinerary {
  Itinerary(Schedule planned, const Limits& within, const Machine& machine);

  [[nodiscard]] Seconds time(bool pinned) const { return pinned ? pinned_time : staged_time; }
  [[nodiscard]] bool is_sharded() const;

  Schedule schedule;
  Limits limits;
  Seconds staged_time{};
  Seconds pinned_time{};
  // A sharded pass's order is known only once cufftXt has planned it, so these wait for an execute.
  std::vector<PassPrograms> programs{};
  std::mutex making_programs{};
  std::atomic<bool> declined{false};
};

}  // namespace fftlift
