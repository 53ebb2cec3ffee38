// Proof that a range of addresses still has the pages that it had. The kernel tells a userfaultfd
// of every munmap, mremap, MAP_FIXED, MADV_DONTNEED and heap trim, and holds the thread that did it
// until we have read the event. No page is ever write-protected.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "core/units.h"

namespace fftlift {

class PageWatch {
  struct Slot {
    std::atomic<bool> used{false};
    std::atomic<std::uintptr_t> begin{0};
    std::atomic<std::uintptr_t> end{0};
    std::atomic<bool> changed{false};
  };
  struct Release {
    void operator()(Slot* slot) const;
  };

 public:
  static constexpr std::size_t capacity = 1024;
  using Token = std::unique_ptr<Slot, Release>;

  // `on_change` runs on the watch's thread, and must neither lock nor allocate: a thread that is
  // held may own any lock, malloc's too. Throws std::system_error where the kernel refuses.
  explicit PageWatch(std::function<void()> on_change);
  PageWatch(const PageWatch&) = delete;
  PageWatch& operator=(const PageWatch&) = delete;
  ~PageWatch();

  // Null unless the range is private, anonymous memory.
  Token watch(AddressRange range);
  // Returns once every change that has been made is known.
  void settle() const;
  // Also counts a change that another thread is in the middle of.
  [[nodiscard]] bool is_intact(const Token& token) const;
  [[nodiscard]] static bool is_known_changed(const Token& token) { return token->changed; }

 private:
  void read_events();
  [[nodiscard]] bool owns_descriptor() const;

  std::function<void()> on_change_;
  int descriptor_;
  ino_t inode_ = 0;
  int stop_ = -1;
  std::atomic<bool> reading_{false};
  std::atomic<bool> lost_{false};
  std::array<Slot, capacity> slots_;
  std::thread reader_;
};

}  // namespace fftlift
