// All that happens to one tile: the boxes that cross the link, and the device work between.
#pragma once

#include "planner/kernel_list.h"
#include "planner/schedule.h"

namespace fftlift {

struct Transfer {
  std::size_t plane = 0;
  HostBox box;  // from the tile's first element
  Location image;
};

// One GPU's share of a tile. In a sharded tile, the transform comes between the two kernel lists.
struct TilePart {
  std::vector<Transfer> uploads{};
  KernelList before{};
  Buffer shard = Buffer::first;
  KernelList after{};
  std::vector<Transfer> downloads{};

  [[nodiscard]] const std::vector<Transfer>& transfers(Side side) const {
    return side == Side::in ? uploads : downloads;
  }
  [[nodiscard]] Bytes scratch(std::size_t buffer) const;
  // About how many copies and kernels the host must launch.
  [[nodiscard]] Index calls() const;
};

// One part, or one for each GPU if the tile is spread over them.
using TileKernels = std::vector<TilePart>;

// What cuFFT's alignment needs, and what keeps DMA on whole lines.
inline constexpr Bytes device_alignment{256};

// For a tile of these `lengths` on the batch axes. Only a sharded 1D transform uses `strings`.
TileKernels make_tile_kernels(const Pass& pass, const std::vector<Index>& lengths,
                              StringOrder strings);

// The transform of a problem that can_shard accepts.
FftShape sharded_shape(const Problem& problem);

// What one lane is expected to need on each GPU.
Bytes expected_memory(const Pass& pass, const TileKernels& parts);

}  // namespace fftlift
