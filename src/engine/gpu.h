#pragma once

#include <functional>
#include <map>

#include "device/backend.h"
#include "engine/lru_cache.h"

namespace fftlift {

// One listed GPU. It owns its memory, within a bound, its streams and its cuFFT plans, and keeps
// them for reuse. Any thread may borrow them.
class Gpu {
 public:
  // These go back to the Gpu, which must outlive them. No work on them may be pending by then.
  using Block = std::unique_ptr<DeviceMemory, std::function<void(DeviceMemory*)>>;
  using SharedBlock = std::unique_ptr<SharedMemory, std::function<void(SharedMemory*)>>;
  using StreamLease = std::unique_ptr<Stream, std::function<void(Stream*)>>;

  Gpu(Backend& backend, DeviceId id, DeviceInfo info, Bytes bound);

  [[nodiscard]] DeviceId id() const { return id_; }
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] Bytes bound() const { return bound_; }

  // For one execute: at least `bytes`, from the pool if it has that. Null for 0 bytes.
  Block borrow(Bytes bytes) EXCLUDES(level::leaf);
  // For long use: exactly `bytes`, and freed afterwards.
  Block reserve(Bytes bytes) EXCLUDES(level::leaf);
  // The same for this many ranks, who pool their bounds.
  SharedBlock reserve_shared(Bytes bytes, Index ranks) EXCLUDES(level::leaf);
  StreamLease stream() EXCLUDES(level::leaf);
  std::shared_ptr<Fft> fft(const FftShape& shape) EXCLUDES(level::leaf);

  void free_idle_memory() EXCLUDES(level::leaf);
  // What neither the bound nor other processes keep from us.
  [[nodiscard]] Bytes available() EXCLUDES(level::leaf);
  [[nodiscard]] Bytes peak() EXCLUDES(level::leaf);
  [[nodiscard]] Index allocations() EXCLUDES(level::leaf);

 private:
  std::unique_ptr<DeviceMemory> allocate(Bytes bytes) REQUIRES(mutex_);
  void expect_room(Bytes bytes) const REQUIRES(mutex_);
  void count_allocation(Bytes bytes) REQUIRES(mutex_);
  void drop_idle_blocks() REQUIRES(mutex_);

  Backend& backend_;
  DeviceId id_;
  DeviceInfo info_;
  Bytes bound_;
  LeafMutex mutex_;
  Bytes allocated_ GUARDED_BY(mutex_);
  Bytes for_other_ranks_ GUARDED_BY(mutex_);  // more, which counts against their bounds
  Bytes peak_ GUARDED_BY(mutex_);
  Index allocations_ GUARDED_BY(mutex_) = 0;
  std::multimap<Bytes, std::unique_ptr<DeviceMemory>> idle_blocks_ GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Stream>> idle_streams_ GUARDED_BY(mutex_);
  LruCache<FftShape, Fft> ffts_;
};

using Gpus = std::vector<std::unique_ptr<Gpu>>;

// For cleaning up after a failure, when a second one says nothing new.
void drain(Stream& stream) noexcept;

}  // namespace fftlift
