// The state of the simulated devices. FFTLIFT_SIM_* variables set them up:
//   DEVICES   how many (1)             MEMORY   of each (4G)
//   SEED      of the order of work     UNLIKE   1: each has its own architecture and NUMA node
//   FAIL_AT   the call that fails      STICKY   1: so do all calls after it
//   TAKEN     by another process       WRONG    element or nan: spoil one number of each FFT
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <random>

#include "device/backend.h"

namespace fftlift::sim {

struct Queue {
  struct Work {
    std::function<void()> run;
    std::shared_ptr<Queue> awaited{};
    Index awaited_count = 0;
  };

  std::deque<Work> pending;
  Index done = 0;
};

// A misuse that real hardware might let pass, or turn into wrong numbers.
void require(bool holds, const char* what);

// Every member is used under `mutex`.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  // Takes the lock for one call that may fail, with this cause unless the failure is sticky.
  [[nodiscard]] std::unique_lock<std::mutex> call(
      DeviceError::Cause cause = DeviceError::Cause::lost);
  [[nodiscard]] bool was_reset() const;

  // Work runs late, and in any order that the streams allow.
  void enqueue(const std::shared_ptr<Queue>& queue, Queue::Work work);
  void run_some();
  void finish(const Queue& queue);
  void drop_work();

  using Ranges = std::map<std::uintptr_t, std::uintptr_t>;
  [[nodiscard]] static bool holds(const Ranges& ranges, AddressRange range);
  void require_device_memory(const std::byte* start, Bytes bytes) const;

  std::mutex mutex;
  const int device_count;
  const Bytes memory;
  const bool unlike;
  const std::string wrong;
  std::map<DeviceId, Bytes> used;
  Ranges allocations;
  Ranges pins;

 private:
  Index calls_until_failure_;
  bool sticky_;
  bool lost_ = false;
  int resets_at_start_;
  std::mt19937 random_;
  std::vector<std::shared_ptr<Queue>> busy_;
};

}  // namespace fftlift::sim

// As cudaDeviceReset.
extern "C" void fftlift_sim_reset();
// How many have been staged in this process.
extern "C" int fftlift_sim_failures();
