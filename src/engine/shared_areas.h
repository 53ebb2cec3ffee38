#pragma once

#include "engine/gpu.h"
#include "planner/distributed_schedule.h"
#include "system/mappings.h"

namespace fftlift {

// The memory in which one set of MPI ranks transforms, as this rank sees it. All their plans use
// it.
struct SharedArea {
  Places places{};         // that it has been set up for, if it has
  Gpu::SharedBlock own{};  // of a leader
  Pages on_host{};         // in its place, out of core
  Bytes size{};            // of either
  std::map<Index, std::unique_ptr<DeviceMemory>> opened{};  // other leaders', by their rank

  void close() {
    places.clear();
    opened.clear();
  }
};

// Owns the areas, and lends each to one thread at a time. It must outlive its leases.
class SharedAreas {
 public:
  using Lease = std::unique_ptr<SharedArea, std::function<void(SharedArea*)>>;

  // `key` stands for the ranks. Null while another thread has their area.
  Lease take(Index key) EXCLUDES(level::leaf);
  // Closes those that have been idle this long. It frees them much later, when the other ranks have
  // closed them too. False if none is left.
  bool free_idle(Seconds idle_time) EXCLUDES(level::leaf);

 private:
  struct Entry {
    SharedArea area;
    bool is_lent = false;
    Stopwatch idle;
  };

  LeafMutex mutex_;
  std::map<Index, Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
