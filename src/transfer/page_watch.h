// Proof that a range of addresses still has the pages that it had. The kernel tells a userfaultfd
// of every munmap, mremap, MAP_FIXED, MADV_DONTNEED and heap trim, and holds the thread that did it
// until we have read the event. No page is ever write-protected.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>

#include "core/units.h"
#include "process/descriptors.h"

namespace fftlift {

// One for each process, which any thread may use. Its reader never ends, and has the userfaultfd in
// a descriptor table of its own: whatever the program closes, no thread is left waiting.
class PageWatch {
 public:
  // It must neither lock nor allocate: a thread that is held may own any lock, malloc's too.
  using Listener = std::function<void()>;

 private:
  struct Slot {
    std::atomic<bool> used{false};
    std::atomic<std::uintptr_t> begin{0};
    std::atomic<std::uintptr_t> end{0};
    std::atomic<bool> changed{false};
    std::atomic<const Listener*> listener{nullptr};
  };
  struct Release {
    void operator()(Slot* slot) const;
  };

 public:
  static constexpr std::size_t capacity = 1024;
  using Token = std::unique_ptr<Slot, Release>;

  // Throws std::system_error where the kernel refuses.
  static PageWatch& get();
  // Null if this process has not needed one.
  static PageWatch* find();

  // Null unless the range is private, anonymous memory. The listener must outlive the token, and a
  // `settle` after it.
  Token watch(AddressRange range, const Listener& on_change);
  // Returns once every change that has been made is known.
  void settle() const;
  // Also counts a change that another thread is in the middle of.
  [[nodiscard]] bool is_intact(const Token& token) const;
  [[nodiscard]] static bool is_known_changed(const Token& token) { return token->changed; }

  // For a change that the kernel does not report.
  void note_change(AddressRange range);
  // Leaves the mappings over this range to another userfaultfd, as each can have only one.
  void give_up(AddressRange range);

 private:
  PageWatch();

  [[noreturn]] void read_events();
  [[nodiscard]] bool register_mapping(AddressRange whole) const;

  KnownDescriptor descriptor_;  // the copy in the program's table, for the other threads' requests
  std::atomic<int> noting_{0};
  std::array<Slot, capacity> slots_;
};

}  // namespace fftlift
