// Moves tiles up, has them computed, and moves them down, with all three overlapped.
#pragma once

#include "core/box.h"
#include "engine/crew.h"
#include "engine/staging.h"

namespace fftlift {

// Between a box of a host array and its dense image on a GPU.
struct Move {
  std::byte* host = nullptr;
  const HostBox* box = nullptr;
  std::byte* device = nullptr;
  const Gpu* gpu = nullptr;
  Stream* stream = nullptr;  // that the tile is computed on
  bool direct = false;       // by DMA from or to the array itself, which must be pinned
};

struct TileMoves {
  std::vector<Move> uploads{};
  std::vector<Move> downloads{};
};

struct Trip {
  std::vector<TileMoves> tiles{};
  Index lanes = 1;  // each tile reuses the device memory of the one this many before it
  // Runs on the calling thread, while the first uploads are under way.
  std::function<void()> prepare{};
  // Puts a tile's work on its streams.
  std::function<void(Index tile)> compute{};
  bool fresh_output = false;  // its pages may not exist yet
  // If given, set before the first write to the host, once the device is known to have been sound.
  std::atomic<bool>* has_written = nullptr;
};

class Mover {
 public:
  Mover(Backend& backend, int threads, std::vector<int> nodes)
      : staging_(backend), spans_nodes_(nodes.size() > 1), crew_(threads, std::move(nodes)) {}

  // Nothing is in flight once this has returned or thrown.
  void run(const Trip& trip);

  [[nodiscard]] Crew& crew() { return crew_; }
  [[nodiscard]] Bytes staging_size() { return staging_.size(); }
  [[nodiscard]] Bytes traffic() const { return {traffic_}; }

 private:
  Staging staging_;
  bool spans_nodes_;
  Crew crew_;
  std::atomic<Index> traffic_{0};
};

}  // namespace fftlift
