// Pins the program's own arrays once they have come back, so that DMA can use them directly.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "device/backend.h"
#include "engine/page_watch.h"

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

  // `wake` asks for a call of `tend`, under PageWatch's rules.
  PinCache(Backend& backend, Bytes bound, std::function<void()> wake);

  // Whether the result is pinned follows from the program's calls alone, never from timing.
  Use use(AddressRange range, Side side);
  // Does the slow work: unpins what is stale, and pins what is due.
  void tend();
  // A stale pin still holds its addresses in CUDA's eyes, so whatever CUDA or we next map there
  // would fail. This returns once there is none.
  void drop_stale();
  void forget_all();

 private:
  enum class State : std::uint8_t { seen, watched, due, pinning, pinned, refused };
  using Lock = std::unique_lock<std::mutex>;
  using Entries = std::map<std::uintptr_t, std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(AddressRange range);
  void retire_changed();
  void start_watching(Entry& entry);
  void pin(Entry& entry, Lock& lock);
  void make_room(const Entry& entry);
  void unpin_retired(Lock& lock);
  Entries::iterator retire(Entries::iterator entry);

  Backend& backend_;
  Bytes bound_;
  std::function<void()> wake_;
  std::mutex mutex_;
  std::condition_variable settled_;
  std::atomic<bool> has_news_{false};
  std::unique_ptr<PageWatch> watch_;
  bool watch_refused_ = false;
  Entries entries_;  // by first address; they do not overlap
  std::vector<std::shared_ptr<Entry>> retired_;
  bool unpinning_ = false;
  Bytes pinned_;
  Index clock_ = 0;
};

}  // namespace fftlift
