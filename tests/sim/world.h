// The state of the simulated devices. FFTLIFT_SIM_* variables set them up:
//   DEVICES   how many (1)             MEMORY   of each (4G)
//   SEED      of the order of work     UNLIKE   1: each has its own architecture and NUMA node
//   FAIL_AT   the call that fails      STICKY   1: so do all calls after it
//   TAKEN     by another process       WRONG    element or nan: spoil one number of each FFT
//   CAUSE     memory: what fails, in a stream too, fails for want of memory
//   OLD       a device that cannot run our kernels
//   PEERS     lossy: what is sent from one device to another never arrives
//   SHARING   none: processes cannot share its memory; gpu: only if they use the same device
//   PAGES     1: a pin holds its pages, and DMA fails once the array has others
//   FILES     1: the device has a descriptor, as the driver does, and says when it is torn down
//   HOST      in_place: it reads any host memory, over a link as fast as Grace Hopper's
//   TRACE     1: it prints the name of each range for a profiler
//   START_MS  how long it takes to start, which it then does as CUDA does
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "core/text.h"
#include "device/backend.h"
#include "process/descriptors.h"
#include "sim/held_pages.h"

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

// As CUDA, it registers an exit handler that makes it unusable.
void start_slowly();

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
  // True if work on `device` that reaches this address goes to another device, and is lost.
  [[nodiscard]] bool loses(DeviceId device, const std::byte* address) const;
  void require_current_pages(AddressRange range) const;
  void require_device_memory(const std::byte* start, Bytes bytes) const;

  std::mutex mutex;
  const int device_count;
  const Bytes memory;
  const bool unlike;
  const std::string wrong;
  const DeviceId old_device;
  const bool lossy_peers;
  const bool holds_pages;
  const bool reads_in_place = environment("FFTLIFT_SIM_HOST") == "in_place";
  const bool traces = environment("FFTLIFT_SIM_TRACE") == "1";
  const std::string sharing{environment("FFTLIFT_SIM_SHARING")};
  std::set<DeviceId> started;
  std::map<std::uintptr_t, DeviceId> owners;  // of each allocation
  std::map<std::uintptr_t, HeldPages> pages;  // of each pin
  std::map<DeviceId, Bytes> used;
  Ranges allocations;
  Ranges pins;

 private:
  Index calls_until_failure_;
  bool sticky_;
  bool lacks_memory_;
  KnownDescriptor file_;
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
// How many devices have a context.
extern "C" int fftlift_sim_contexts();
