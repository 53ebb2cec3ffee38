// Memory for Python's results. A freed one is kept for the next call, which then finds its pages
// made and pinned.
#pragma once

#include <vector>

#include "engine/maintenance_thread.h"
#include "process/locks.h"

namespace fftlift {

// Owns the idle blocks, and frees each a few seconds after its last use. All blocks are malloc's,
// so one that never comes back here is ordinary memory. Any shielded thread may use it.
class ResultPool {
 public:
  // Of the idle blocks.
  explicit ResultPool(Bytes bound);

  // Null if there is no memory.
  void* take(Bytes bytes) EXCLUDES(level::leaf);
  void give_back(void* block) EXCLUDES(level::leaf);

 private:
  struct Idle {
    void* block;
    Bytes size;
    Stopwatch since{};
  };

  // Frees the oldest, until the rest are within both limits.
  void trim(Bytes most, Seconds oldest) EXCLUDES(level::leaf);

  const Bytes bound_;
  LeafMutex mutex_;
  std::vector<Idle> idle_ GUARDED_BY(mutex_);    // the oldest first
  bool is_trimming_ GUARDED_BY(mutex_) = false;  // the helper will look again by itself
  MaintenanceThread maintenance_;
};

}  // namespace fftlift
