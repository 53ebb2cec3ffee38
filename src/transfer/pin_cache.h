// Pins those of the program's arrays that are used repeatedly, so that DMA can use them directly.
#pragma once

#include <condition_variable>

#include "transfer/array_registry.h"
#include "transfer/page_watch.h"

namespace fftlift {

// Owns the pins, whose records are in the registry and under its mutex. Any thread may use it.
// DMA never uses a pin whose array has had its pages replaced. docs/architecture.md has the states.
class PinCache {
  struct Entry;
  struct Handle;

 public:
  // One execute's use of a range, which stays pinned meanwhile if it is at all.
  class Use {
   public:
    Use(Use&&) noexcept = default;
    Use& operator=(Use&&) = delete;
    ~Use();

    [[nodiscard]] HostAccess access() const { return access_; }

   private:
    friend PinCache;
    Use(PinCache& cache, std::shared_ptr<Entry> entry, HostAccess access)
        : cache_(&cache), entry_(std::move(entry)), access_(access) {}

    PinCache* cache_;
    std::shared_ptr<Entry> entry_;
    HostAccess access_;
  };

  // `wake` asks for a call of `update`, under the rules for PageWatch's listeners.
  PinCache(Backend& backend, ArrayRegistry& registry, Bytes bound, std::function<void()> wake);
  PinCache(const PinCache&) = delete;
  PinCache& operator=(const PinCache&) = delete;
  ~PinCache();

  // The access follows from the program's calls alone, never from timing,
  // unless another thread is forking.
  Use use(AddressRange range, Side side) EXCLUDES(level::leaf);
  // Does the slow work: unpins what is stale, and pins what is due.
  void update() EXCLUDES(level::leaf);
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
  using Record = ArrayRegistry::Record;

  // Null if the record has none, or only one from before a reset of the device.
  [[nodiscard]] std::shared_ptr<Entry> entry_of(const Record& record) const;
  std::shared_ptr<Entry> add_entry(Record& record, Index backoff);
  // Null if the range reaches out of an attached array.
  std::shared_ptr<Entry> entry_for(AddressRange range) REQUIRES(registry_.mutex_);
  std::shared_ptr<Entry> entry_for_attached(Record& record) REQUIRES(registry_.mutex_);
  void forget_oldest() REQUIRES(registry_.mutex_);
  void retire_changed() REQUIRES(registry_.mutex_);
  void start_watching(Entry& entry) REQUIRES(registry_.mutex_);
  void pin(Entry& entry, LeafLock& lock) REQUIRES(registry_.mutex_);
  void make_room(const Entry& entry) REQUIRES(registry_.mutex_);
  void unpin_retired(LeafLock& lock) REQUIRES(registry_.mutex_);

  Backend& backend_;
  Bytes bound_;
  std::function<void()> wake_;
  std::atomic<bool> has_changes_{false};
  const PageWatch::Listener on_change_;
  ArrayRegistry& registry_;
  std::condition_variable settled_;
  PageWatch* watch_ GUARDED_BY(registry_.mutex_) = nullptr;
  bool watch_refused_ GUARDED_BY(registry_.mutex_) = false;
  std::vector<std::shared_ptr<Entry>> retired_ GUARDED_BY(registry_.mutex_);
  bool unpinning_ GUARDED_BY(registry_.mutex_) = false;
  Bytes pinned_ GUARDED_BY(registry_.mutex_);
  Index clock_ GUARDED_BY(registry_.mutex_) = 0;
};

}  // namespace fftlift
