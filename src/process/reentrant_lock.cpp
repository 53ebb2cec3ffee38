#include "process/reentrant_lock.h"

#include "process/forks.h"
#include "process/shield.h"
#include "process/threads.h"

namespace fftlift {

ReentrantLock::Hold::Hold(ReentrantLock& lock, bool is_needed) {
  if (!is_needed) return;
  const auto process = static_cast<std::uint64_t>(process_id());
  const std::uint64_t self = process << 32U | static_cast<std::uint32_t>(thread_id());
  const auto is_mine = [&] {
    std::uint64_t owner = lock.owner_.load(std::memory_order_relaxed);
    if (owner >> 32U == process) return owner == self;
    if (!lock.owner_.compare_exchange_strong(owner, self, std::memory_order_acquire)) return false;
    taken_ = &lock;
    return true;
  };
  if (!is_mine()) uncancellable([&] { sleep_until(is_mine); });
}

}  // namespace fftlift
