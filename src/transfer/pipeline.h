// What a PipelineRunner is asked to do.
#pragma once

#include <atomic>
#include <functional>

#include "device/backend.h"

namespace fftlift {

// Between a box of a host array and its dense image on a GPU. It owns nothing.
struct BoxCopy {
  std::byte* host = nullptr;
  const HostBox* box = nullptr;
  std::byte* device = nullptr;
  const DeviceInfo* gpu = nullptr;  // a card that is listed twice has two
  Stream* stream = nullptr;         // that the tile is computed on
  // That the bytes cross on. Tiles that share it cross one after the other, where on their own
  // streams they would share the link and all be late.
  Stream* link = stream;
  bool direct = false;  // by DMA from or to the array itself, and not through the staging slots
};

struct TileCopies {
  std::vector<BoxCopy> uploads{};
  std::vector<BoxCopy> downloads{};

  [[nodiscard]] const std::vector<BoxCopy>& on(Side side) const {
    return side == Side::in ? uploads : downloads;
  }
};

struct Pipeline {
  std::vector<TileCopies> tiles{};
  std::size_t lanes = 1;  // each tile reuses the device memory of the one this many before it
  // Runs on the calling thread, while the first uploads are under way.
  std::function<void()> prepare{};
  // Puts a tile's work on its streams.
  std::function<void(std::size_t tile)> compute{};
  bool fresh_output = false;  // its pages may not exist yet
  // Given if the downloads overwrite the input. It is set before the first of them writes, which
  // waits until the device has computed a tile. From then on, FFTW cannot take over.
  std::atomic<bool>* has_overwritten_input = nullptr;
};

}  // namespace fftlift
