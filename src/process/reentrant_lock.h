// The lock for paths that are too short to block signals on, such as making a small plan.
#pragma once

#include <atomic>
#include <cstdint>

namespace fftlift {

// Its thread may take it again, as a signal handler that calls exit() does, and a forked child
// takes it over from a thread that did not survive the fork. What it guards must be valid at each
// step.
class ReentrantLock {
 public:
  class Hold {
   public:
    explicit Hold(ReentrantLock& lock, bool is_needed = true);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
      if (taken_ != nullptr) taken_->owner_.store(0, std::memory_order_release);
    }

   private:
    ReentrantLock* taken_ = nullptr;
  };

 private:
  std::atomic<std::uint64_t> owner_{0};  // the process above the thread, so one step takes it
};

}  // namespace fftlift
