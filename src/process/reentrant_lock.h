// The lock for paths that are too short to block signals on, such as making a small plan.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/units.h"

namespace fftlift {

// Its thread may take it again, as a signal handler that calls exit() does, and a forked child
// takes it over from a thread that did not survive the fork. What it guards must be valid at each
// step.
class ReentrantLock {
 public:
  class Hold {
   public:
    explicit Hold(ReentrantLock& lock, Seconds patience = Seconds::max());
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      if (taken_ != nullptr) taken_->owner_.store(0, std::memory_order_release);
    }

    // False if this thread held it already, or gave up waiting.
    [[nodiscard]] bool is_outermost() const { return taken_ != nullptr; }

   private:
    ReentrantLock* taken_ = nullptr;
  };

  // True in the child of a fork that caught another thread holding it.
  [[nodiscard]] bool was_taken_over() const { return was_taken_over_; }

 private:
  std::atomic<std::uint64_t> owner_{0};  // the process above the thread, so one step takes it
  std::atomic<bool> was_taken_over_{false};
};

}  // namespace fftlift
