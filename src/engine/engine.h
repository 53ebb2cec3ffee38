// Runs problems on the GPUs. Any number of threads may use one engine, each under a ContextGuard.
#pragma once

#include "core/options.h"
#include "engine/gpu_choice.h"
#include "engine/housekeeper.h"
#include "engine/itinerary.h"
#include "engine/mover.h"
#include "engine/pin_cache.h"

namespace fftlift {

// A call's arrays, noted as used once more, and held pinned if they are.
class Claim {
 public:
  [[nodiscard]] bool is_pinned(Side side) const { return pinned_[static_cast<std::size_t>(side)]; }
  [[nodiscard]] bool is_pinned() const { return pinned_[0] && pinned_[1]; }

 private:
  friend class Engine;
  std::vector<PinCache::Use> uses_;
  std::array<bool, 2> pinned_{};
};

struct Outcome {
  std::shared_ptr<const Itinerary> itinerary;  // that ran
  bool direct = false;
};

class Engine {
 public:
  // Throws DeviceError if there is no GPU to use.
  Engine(const Options& options, const Profile& profile);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Its route is FFTW if the GPUs cannot run the problem.
  std::shared_ptr<Itinerary> itinerary(const Problem& problem);
  Claim claim(const Call& call);

  // Finds another route if memory is short or cuFFT declines, and takes it if the caller `accepts`
  // its cost. If this throws, the input is whole. If the input is lost, it ends the process.
  Outcome execute(std::shared_ptr<Itinerary> route, const Call& call, const Claim& claim,
                  FunctionRef<bool(const GpuCost&)> accepts, const std::byte* filter = nullptr);
  Outcome execute(const Call& call, const std::byte* filter = nullptr) {
    const auto any = [](const GpuCost& /*cost*/) { return true; };
    return execute(itinerary(call.problem), call, claim(call), any, filter);
  }

  // Makes the plans that an execute of `problem` would.
  void warm_up(const Problem& problem);

  [[nodiscard]] Backend& backend() { return *backend_; }
  [[nodiscard]] const Gpus& gpus() const { return started_.gpus; }
  [[nodiscard]] Mover& mover() { return mover_; }
  [[nodiscard]] PinCache& pins() { return pins_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const Limits& limits() const { return machine_.limits; }
  // False for unlike GPUs, and if they lose data between them. The first call tries that.
  [[nodiscard]] bool may_shard();
  [[nodiscard]] std::shared_ptr<ShardedTransform> sharded(const FftShape& shape);
  [[nodiscard]] DeviceUsage usage();

 private:
  std::shared_ptr<Itinerary> itinerary(const Problem& problem, Limits limits);
  void free_idle_memory() const;
  [[nodiscard]] Limits shrink(Limits limits) const;
  std::optional<Seconds> do_chores();

  std::unique_ptr<Backend> backend_;
  StartedGpus started_;
  Machine machine_;
  Mode mode_;
  Mutex<level::transfer> checking_peers_;
  std::optional<bool> peers_work_ GUARDED_BY(checking_peers_);
  std::atomic<Index> sharded_transforms_{0};
  LruCache<FftShape, ShardedTransform> sharded_{16};
  LruCache<std::pair<Problem, Limits>, Itinerary> itineraries_{1024};
  Mover mover_;
  Housekeeper housekeeper_;
  PinCache pins_;
  GpuMemoryMutex memory_turn_;  // an execute that found no memory tries again alone
  std::atomic<Index> executes_{0};
  std::atomic<bool> holds_memory_{false};
  Index executes_at_last_look_ = 0;
  Stopwatch since_last_look_;
};

}  // namespace fftlift
