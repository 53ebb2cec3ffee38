#include "engine/staging.h"

#include <algorithm>

namespace fftlift {
namespace {

constexpr Index most_bays = 256_MiB / bay_size;

}  // namespace

std::vector<std::vector<Staging::Lease>> Staging::take(std::span<const int> nodes, Index wanted) {
  std::vector<std::vector<Lease>> bays(nodes.size());
  if (nodes.empty()) return bays;
  // After `bays`, whose leases take it again if this throws.
  LeafLock lock(mutex_);
  while (most_bays - lent_ < std::ssize(nodes)) lock.wait(returned_);
  // Half of what is left, so that other threads' executes still find some.
  const Index each = std::clamp<Index>((most_bays - lent_) / 2 / std::ssize(nodes), 1, wanted);
  for (auto& own : bays) own.reserve(static_cast<std::size_t>(each));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    while (std::ssize(bays[i]) < each) bays[i].push_back(take_one(nodes[i]));
  }
  return bays;
}

// The longest idle comes first: its lines have left the cores' caches, where DMA finds them slowly.
Staging::Lease Staging::take_one(int node) {
  auto near = std::ranges::find(idle_, node, [](const auto& bay) { return bay->node; });
  if (near == idle_.end() && lent_ + std::ssize(idle_) == most_bays) near = idle_.begin();
  std::unique_ptr<Bay> bay;
  if (near != idle_.end()) {
    bay = std::move(*near);
    idle_.erase(near);
  } else {
    bay = std::make_unique<Bay>(Bay{node, Pages(bay_size), nullptr});
    bay->pages.populate_on(node);
    bay->pin = backend_.pin(bay->pages.range());
  }
  ++lent_;
  return {bay.release(), [this](Bay* returned) { give_back(returned); }};
}

void Staging::give_back(Bay* bay) {
  const LeafLock lock(mutex_);
  idle_.emplace_back(bay);
  --lent_;
  returned_.notify_all();
}

Bytes Staging::size() {
  const LeafLock lock(mutex_);
  return bay_size * (lent_ + std::ssize(idle_));
}

}  // namespace fftlift
