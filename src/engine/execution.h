#pragma once

#include "engine/engine.h"
#include "engine/kernel_launcher.h"
#include "system/mappings.h"

namespace fftlift {

// One attempt to run a schedule, by one thread. It takes all its memory and plans before its first
// write to the operands. With operands on the host, it is done when `run` returns. With operands on
// the GPUs, it is queued on their workspace's streams.
class Execution {
 public:
  Execution(Engine& engine, CostedSchedule& costed, const Operands& operands);

  // Returns whether every copy was direct.
  bool run();

 private:
  // A stream with buffers of its own, which takes one tile at a time.
  struct Lane {
    Index gpu;
    Stream* stream;
    Bindings bindings;
  };

  void run_passes();
  void acquire_buffers();
  void acquire_plans();
  void upload_filter();
  void run_from_host(std::size_t index);
  void run_on_device(std::size_t index, const OnDevice& on_device);
  std::vector<BoxCopy> copies_of(std::size_t index, std::size_t tile, Index lane_index, Side side);
  void compute(std::size_t index, std::size_t tile, Index lane_index);
  [[nodiscard]] Lane lane(std::size_t index, Index lane_index, std::size_t part);
  [[nodiscard]] ArrayView view_of(ArrayRole role) const;
  [[nodiscard]] DeviceArray& device_array(ArrayRole role) const;
  [[nodiscard]] bool writes_input(const Pass& pass) const;

  Engine& engine_;
  const Problem& problem_;
  const Schedule& schedule_;
  const std::vector<Pass>& passes_;
  const Operands& operands_;
  const std::shared_ptr<ShardedTransform> sharded_;
  const std::span<const PassKernels> kernels_;  // for each pass
  Workspace own_workspace_;
  Workspace& workspace_;
  std::vector<KernelLauncher> launchers_;  // for each GPU that is used
  std::vector<Bytes> work_sizes_;  // of one lane, for each pass; empty until the plans are made
  Pages scratch_;
  std::atomic<bool> has_overwritten_input_{false};
  bool direct_ = true;
};

}  // namespace fftlift
