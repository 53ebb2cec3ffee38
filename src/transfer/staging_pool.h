// The bounded pinned memory that pageable arrays cross the link through.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <span>

#include "device/backend.h"
#include "process/locks.h"
#include "system/mappings.h"

namespace fftlift {

inline constexpr Bytes staging_block_size = 4_MiB;

// Pinned memory on one NUMA node, which a pipeline cuts into slots.
struct StagingBlock {
  int node;
  Pages pages;
  std::unique_ptr<Pin> pin;
};

// Owns the blocks, and lends them to any thread. It must outlive its leases.
class StagingPool {
 public:
  using Lease = std::unique_ptr<StagingBlock, std::function<void(StagingBlock*)>>;

  explicit StagingPool(Backend& backend) : backend_(backend) {}

  // Up to `wanted` blocks for each of these NUMA nodes. Waits until each can have one.
  std::vector<std::vector<Lease>> take(std::span<const int> nodes, Index wanted)
      EXCLUDES(level::leaf);
  [[nodiscard]] Bytes size() EXCLUDES(level::leaf);

 private:
  Lease take_one(int node) REQUIRES(mutex_);
  void give_back(StagingBlock* block) EXCLUDES(level::leaf);

  Backend& backend_;
  LeafMutex mutex_;
  std::condition_variable returned_;
  std::deque<std::unique_ptr<StagingBlock>> idle_ GUARDED_BY(mutex_);
  Index lent_ GUARDED_BY(mutex_) = 0;
};

}  // namespace fftlift
