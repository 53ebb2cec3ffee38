// A schedule with all that can be worked out before an execute.
#pragma once

#include <atomic>

#include "planner/device_schedule.h"
#include "planner/tile_kernels.h"
#include "process/locks.h"
#include "routing/gpu_model.h"

namespace fftlift {

struct PassKernels {
  struct Tile {
    std::size_t shape = 0;          // in `shapes`
    std::array<Bytes, 2> offset{};  // in each side's array
    Index first_phase = 0;          // of a twiddle
  };

  std::vector<TileKernels> shapes{};  // for whole tiles, and for each shape cut short at an edge
  std::vector<Tile> tiles{};
  std::array<Bytes, 2> scratch{};  // of one lane

  PassKernels(const Pass& pass, StringOrder strings);
  [[nodiscard]] const TileKernels& of(std::size_t tile) const { return shapes[tiles[tile].shape]; }
};

struct ScheduleKey {
  Problem problem;
  Limits limits;
  std::optional<DeviceLayout> on_device{};

  auto operator<=>(const ScheduleKey&) const = default;
};

// Shared by all executes with the same key, on any thread.
class CostedSchedule {
 public:
  // Only a schedule for host arrays has a cost.
  CostedSchedule(ScheduleKey made_for, Schedule planned, const Machine& machine);

  [[nodiscard]] bool is_sharded() const;
  // Made at the first call, as a sharded pass's order is known only once cufftXt has planned it.
  std::span<const PassKernels> kernels(StringOrder strings) EXCLUDES(level::leaf);

  const ScheduleKey key;
  const Schedule schedule;
  const GpuCost cost;
  std::atomic<bool> declined{false};  // by cuFFT

 private:
  LeafMutex mutex_;
  std::vector<PassKernels> kernels_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
