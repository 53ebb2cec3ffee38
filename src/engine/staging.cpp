#include "engine/staging.h"

#include <cstring>

namespace fftlift {

Bay::Bay(Backend& backend, int node)
    : backend_(backend), node_(node), pages_(slot_size * slots_per_bay) {
  // The first touch places the pages on this thread's NUMA node.
  std::memset(pages_.data(), 0, pages_.range().bytes().size());
  pin_ = backend.pin(pages_.range());
}

Stream& Bay::stream(Index slot, const Gpu& gpu) {
  auto& stream = streams_[{slot, gpu.id()}];
  if (!stream) stream = backend_.make_stream(gpu.id());
  return *stream;
}

Staging::Lease Staging::take(int node, bool wait) {
  const auto give_back = [this](Bay* bay) {
    const std::lock_guard lock(mutex_);
    if (bay == nullptr) --count_;
    if (bay != nullptr) idle_.emplace_back(bay);
    returned_.notify_one();
  };
  std::unique_lock lock(mutex_);
  const auto can_take = [&] { return !idle_.empty() || count_ < most_bays; };
  if (!wait && !can_take()) return nullptr;
  returned_.wait(lock, can_take);
  auto near = std::ranges::find(idle_, node, &Bay::node);
  if (near == idle_.end() && count_ == most_bays) near = idle_.begin();
  if (near != idle_.end()) {
    Lease lease(near->release(), give_back);
    idle_.erase(near);
    return lease;
  }
  ++count_;
  lock.unlock();
  try {
    return {new Bay(backend_, node), give_back};
  } catch (...) {
    give_back(nullptr);
    throw;
  }
}

Staging::Lease Staging::try_take(int node) noexcept {
  try {
    return take(node, false);
  } catch (const std::exception&) {
    return nullptr;
  }
}

Bytes Staging::size() {
  const std::lock_guard lock(mutex_);
  return slot_size * slots_per_bay * count_;
}

}  // namespace fftlift
