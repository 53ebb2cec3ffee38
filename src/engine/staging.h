// The bounded pinned memory that pageable arrays cross the link through.
#pragma once

#include <condition_variable>

#include "core/mappings.h"
#include "engine/gpu.h"

namespace fftlift {

inline constexpr Bytes slot_size = 2_MiB;
inline constexpr Index slots_per_bay = 2;  // a thread fills or empties one while the other moves
inline constexpr Index most_bays = 256_MiB / (slot_size * slots_per_bay);

// One thread's slots, each with a stream on every GPU that it has served.
class Bay {
 public:
  Bay(Backend& backend, int node);

  [[nodiscard]] int node() const { return node_; }
  [[nodiscard]] std::byte* slot(Index slot) const { return pages_.data() + slot_size * slot; }
  Stream& stream(Index slot, const Gpu& gpu);

 private:
  Backend& backend_;
  int node_;
  Pages pages_;
  std::unique_ptr<Pin> pin_;
  std::map<std::pair<Index, DeviceId>, std::unique_ptr<Stream>> streams_;
};

class Staging {
 public:
  using Lease = std::unique_ptr<Bay, std::function<void(Bay*)>>;

  explicit Staging(Backend& backend) : backend_(backend) {}

  // Waits if all bays are in use.
  Lease take(int node) { return take(node, true); }
  // Null if none can be had now.
  Lease try_take(int node) noexcept;
  [[nodiscard]] Bytes size();

 private:
  Lease take(int node, bool wait);

  Backend& backend_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Bay>> idle_;
  Index count_ = 0;
};

}  // namespace fftlift
