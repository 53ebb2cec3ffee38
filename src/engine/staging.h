// The bounded pinned memory that pageable arrays cross the link through.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <span>

#include "core/mappings.h"
#include "device/backend.h"
#include "process/locks.h"

namespace fftlift {

inline constexpr Bytes bay_size = 4_MiB;

// A block of it.
struct Bay {
  int node;
  Pages pages;
  std::unique_ptr<Pin> pin;
};

class Staging {
 public:
  using Lease = std::unique_ptr<Bay, std::function<void(Bay*)>>;

  explicit Staging(Backend& backend) : backend_(backend) {}

  // Up to `wanted` bays for each of these NUMA nodes. Waits until each can have one.
  std::vector<std::vector<Lease>> take(std::span<const int> nodes, Index wanted)
      EXCLUDES(level::leaf);
  [[nodiscard]] Bytes size() EXCLUDES(level::leaf);

 private:
  Lease take_one(int node) REQUIRES(mutex_);
  void give_back(Bay* bay) EXCLUDES(level::leaf);

  Backend& backend_;
  LeafMutex mutex_;
  std::condition_variable returned_;
  std::deque<std::unique_ptr<Bay>> idle_ GUARDED_BY(mutex_);
  Index lent_ GUARDED_BY(mutex_) = 0;
};

}  // namespace fftlift
