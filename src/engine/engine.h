#pragma once

#include "core/options.h"
#include "engine/costed_schedule.h"
#include "engine/gpu_choice.h"
#include "engine/maintenance_thread.h"
#include "engine/operands.h"
#include "engine/sharded.h"
#include "engine/shared_areas.h"

namespace fftlift {

struct Outcome {
  std::shared_ptr<const CostedSchedule> ran;
  bool direct = false;  // nothing went through the staging slots
};

// Runs problems on the GPUs. It owns the backend, the GPUs, the pins and the cached schedules. Any
// number of threads may use one, each under a ContextGuard.
class Engine {
 public:
  // Throws DeviceError if there is no GPU to use.
  Engine(const Options& options, const Profile& profile,
         std::shared_ptr<ArrayRegistry> arrays = std::make_shared<ArrayRegistry>());
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Its route is FFTW if the GPUs cannot run the problem.
  std::shared_ptr<CostedSchedule> schedule_for(const Problem& problem,
                                               std::optional<DeviceLayout> on_device = {});

  // Finds another schedule if memory is short or cuFFT declines, and takes it if the caller
  // `accepts` its cost. If this throws, an input on the host is whole, and one on the GPUs is whole
  // or marked invalid. If an input on the host is lost, it ends the process.
  Outcome execute(std::shared_ptr<CostedSchedule> schedule, const Operands& operands,
                  FunctionRef<bool(const GpuCost&)> accepts);
  Outcome execute(std::shared_ptr<CostedSchedule> schedule, const Operands& operands) {
    return execute(std::move(schedule), operands, [](const GpuCost& /*any*/) { return true; });
  }
  Outcome execute(const Call& call) {
    return execute(schedule_for(call.problem), host_operands(call, pins_));
  }

  // Makes the plans that an execute of `problem` would.
  void warm_up(const Problem& problem);

  [[nodiscard]] Backend& backend() { return *backend_; }
  [[nodiscard]] const Gpus& gpus() const { return started_.gpus; }
  [[nodiscard]] PipelineRunner& pipelines() { return pipelines_; }
  [[nodiscard]] PinCache& pins() { return pins_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  // False for unlike GPUs, and if they lose data between them. The first call tries that.
  [[nodiscard]] bool may_shard();
  [[nodiscard]] std::shared_ptr<ShardedTransform> sharded(const FftShape& shape);
  [[nodiscard]] SharedAreas::Lease shared_area(Index key);
  [[nodiscard]] DeviceUsage usage();

 private:
  std::shared_ptr<CostedSchedule> find_schedule(ScheduleKey key);
  void note_use_of_memory();
  void free_idle_memory() const;
  [[nodiscard]] Limits shrink(Limits limits) const;
  std::optional<Seconds> maintain();

  std::unique_ptr<Backend> backend_;
  StartedGpus started_;
  Machine machine_;
  Mode mode_;
  Mutex<level::transfer> checking_peers_;
  std::optional<bool> peers_work_ GUARDED_BY(checking_peers_);
  std::atomic<Index> sharded_transforms_{0};
  LruCache<FftShape, ShardedTransform> sharded_{16};
  LruCache<ScheduleKey, CostedSchedule> schedules_{1024};
  SharedAreas shared_areas_;
  PipelineRunner pipelines_;
  MaintenanceThread maintenance_;
  std::shared_ptr<ArrayRegistry> arrays_;
  PinCache pins_;
  GpuMemoryMutex memory_lock_;  // an execute that found no memory tries again alone
  std::atomic<Index> executes_{0};
  std::atomic<bool> holds_memory_{false};
  Index executes_at_last_look_ = 0;
  Stopwatch since_last_look_;
};

}  // namespace fftlift
