// What the mover is asked to do.
#pragma once

#include <atomic>

#include "core/box.h"
#include "engine/gpu.h"

namespace fftlift {

// Between a box of a host array and its dense image on a GPU.
struct Move {
  std::byte* host = nullptr;
  const HostBox* box = nullptr;
  std::byte* device = nullptr;
  const Gpu* gpu = nullptr;
  Stream* stream = nullptr;  // that the tile is computed on
  // That the bytes cross on. Tiles that share it cross one after the other, where on their own
  // streams they would share the link and all be late.
  Stream* link = stream;
  bool direct = false;  // by DMA from or to the array itself, which must be pinned
};

struct TileMoves {
  std::vector<Move> uploads{};
  std::vector<Move> downloads{};

  [[nodiscard]] const std::vector<Move>& on(Side side) const {
    return side == Side::in ? uploads : downloads;
  }
};

struct Trip {
  std::vector<TileMoves> tiles{};
  std::size_t lanes = 1;  // each tile reuses the device memory of the one this many before it
  // Runs on the calling thread, while the first uploads are under way.
  std::function<void()> prepare{};
  // Puts a tile's work on its streams.
  std::function<void(std::size_t tile)> compute{};
  bool fresh_output = false;  // its pages may not exist yet
  // If given, set before the first write to the host, once the device is known to have been sound.
  std::atomic<bool>* has_written = nullptr;
};

}  // namespace fftlift
