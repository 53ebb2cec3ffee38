// Pins the program's own arrays once they have come back, so that DMA can use them directly.
#pragma once

#include <condition_variable>
#include <map>

#include "device/backend.h"
#include "engine/page_watch.h"
#include "process/locks.h"

namespace fftlift {

class PinCache {
  struct Entry;

 public:
  // One execute's use of a range, which stays pinned meanwhile if it is at all.
  class Use {
   public:
    Use(Use&&) noexcept = default;
    Use& operator=(Use&&) = delete;
    ~Use();

    [[nodiscard]] bool pinned() const { return pinned_; }

   private:
    friend PinCache;
    Use(PinCache& cache, std::shared_ptr<Entry> entry, bool pinned)
        : cache_(&cache), entry_(std::move(entry)), pinned_(pinned) {}

    PinCache* cache_;
    std::shared_ptr<Entry> entry_;
    bool pinned_;
  };

  // `wake` asks for a call of `tend`, under the rules for PageWatch's listeners.
  PinCache(Backend& backend, Bytes bound, std::function<void()> wake);
  PinCache(const PinCache&) = delete;
  PinCache& operator=(const PinCache&) = delete;
  ~PinCache();

  // Whether the result is pinned follows from the program's calls alone, never from timing,
  // unless another thread is forking.
  Use use(AddressRange range, Side side) EXCLUDES(level::leaf);
  // Does the slow work: unpins what is stale, and pins what is due.
  void tend() EXCLUDES(level::leaf);
  // A stale pin still holds its addresses in CUDA's eyes, so whatever CUDA or we next map there
  // would fail. This returns once there is none.
  void drop_stale() EXCLUDES(level::leaf);
  void forget_all() EXCLUDES(level::leaf);
  // Also waits for other threads' executes to let go of their pins.
  void unpin_all() EXCLUDES(level::leaf);
  [[nodiscard]] bool has_pins() EXCLUDES(level::leaf);

  // If so, it might pin or copy its own arrays, which a pin of ours would disturb.
  [[nodiscard]] bool program_uses_cuda();
  static void note_program_uses_cuda();

 private:
  enum class State : std::uint8_t { seen, watched, due, pinning, pinned, refused };
  using Entries = std::map<std::uintptr_t, std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(AddressRange range) REQUIRES(mutex_);
  void retire_changed() REQUIRES(mutex_);
  void start_watching(Entry& entry) REQUIRES(mutex_);
  void pin(Entry& entry, LeafLock& lock) REQUIRES(mutex_);
  void make_room(const Entry& entry) REQUIRES(mutex_);
  void unpin_retired(LeafLock& lock) REQUIRES(mutex_);
  Entries::iterator retire(Entries::iterator entry) REQUIRES(mutex_);

  Backend& backend_;
  Bytes bound_;
  std::function<void()> wake_;
  std::atomic<bool> has_news_{false};
  const PageWatch::Listener on_change_;
  LeafMutex mutex_;
  std::condition_variable settled_;
  PageWatch* watch_ GUARDED_BY(mutex_) = nullptr;
  bool watch_refused_ GUARDED_BY(mutex_) = false;
  Entries entries_ GUARDED_BY(mutex_);  // by first address; they do not overlap
  std::vector<std::shared_ptr<Entry>> retired_ GUARDED_BY(mutex_);
  bool unpinning_ GUARDED_BY(mutex_) = false;
  Bytes pinned_ GUARDED_BY(mutex_);
  Index clock_ GUARDED_BY(mutex_) = 0;
};

}  // namespace fftlift
