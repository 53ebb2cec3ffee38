// All that happens to one tile: the boxes that cross the link, and the device work between.
#pragma once

#include "planner/program.h"
#include "planner/schedule.h"

namespace fftlift {

struct Transfer {
  std::size_t plane = 0;
  HostBox box;  // from the tile's first element
  Location image;
};

// One GPU's share of a tile. In a sharded tile, the transform comes between the two programs.
struct TilePart {
  std::vector<Transfer> uploads{};
  Program before{};
  Buffer shard = Buffer::first;
  Program after{};
  std::vector<Transfer> downloads{};

  [[nodiscard]] const std::vector<Transfer>& transfers(Side side) const {
    return side == Side::in ? uploads : downloads;
  }
  [[nodiscard]] Bytes scratch(std::size_t buffer) const;
  // About how many copies and kernels the host must launch.
  [[nodiscard]] Index calls() const;
};

using TileProgram = std::vector<TilePart>;

// What cuFFT's alignment needs, and what keeps DMA on whole lines.
inline constexpr Bytes device_alignment{256};

// For a tile of these `lengths` on the batch axes. Only a sharded 1D transform uses `strings`.
TileProgram make_tile_program(const Pass& pass, const std::vector<Index>& lengths,
                              StringOrder strings);

// The transform of a problem that can_shard accepts.
FftShape sharded_shape(const Problem& problem);

// What one lane is expected to need on each GPU.
Bytes expected_memory(const Pass& pass, const TileProgram& program);

}  // namespace fftlift
