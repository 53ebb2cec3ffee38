#include "transfer/staging_pool.h"

#include <algorithm>

namespace fftlift {
namespace {

constexpr Index most_blocks = 256_MiB / staging_block_size;

}  // namespace

std::vector<std::vector<StagingPool::Lease>> StagingPool::take(std::span<const int> nodes,
                                                               Index wanted) {
  std::vector<std::vector<Lease>> blocks(nodes.size());
  if (nodes.empty()) return blocks;
  // After `blocks`, whose leases take it again if this throws.
  LeafLock lock(mutex_);
  while (most_blocks - lent_ < std::ssize(nodes)) lock.wait(returned_);
  // Half of what is left, so that other threads' executes still find some.
  const Index each = std::clamp<Index>((most_blocks - lent_) / 2 / std::ssize(nodes), 1, wanted);
  for (auto& own : blocks) own.reserve(static_cast<std::size_t>(each));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    while (std::ssize(blocks[i]) < each) blocks[i].push_back(take_one(nodes[i]));
  }
  return blocks;
}

// The longest idle comes first: its lines have left the cores' caches, where DMA finds them slowly.
StagingPool::Lease StagingPool::take_one(int node) {
  auto near = std::ranges::find(idle_, node, [](const auto& block) { return block->node; });
  if (near == idle_.end() && lent_ + std::ssize(idle_) == most_blocks) near = idle_.begin();
  std::unique_ptr<StagingBlock> block;
  if (near != idle_.end()) {
    block = std::move(*near);
    idle_.erase(near);
  } else {
    block = std::make_unique<StagingBlock>(StagingBlock{node, Pages(staging_block_size), nullptr});
    block->pages.populate_on(node);
    block->pin = backend_.pin(block->pages.range());
  }
  ++lent_;
  return {block.release(), [this](StagingBlock* returned) { give_back(returned); }};
}

void StagingPool::give_back(StagingBlock* block) {
  const LeafLock lock(mutex_);
  idle_.emplace_back(block);
  --lent_;
  returned_.notify_all();
}

Bytes StagingPool::size() {
  const LeafLock lock(mutex_);
  return staging_block_size * (lent_ + std::ssize(idle_));
}

}  // namespace fftlift
