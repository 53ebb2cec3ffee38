#pragma once

#include "distributed/exchange.h"
#include "distributed/plan.h"
#include "engine/engine.h"
#include "engine/kernel_launcher.h"

namespace fftlift::distributed {

// This rank's part in one execute of a plan on the GPUs. Each step ends with a vote, so all ranks
// go on or stop together. The program's array is written only in the last.
//
// It runs on the program's thread, shielded and under a ContextGuard. A rank that cannot make one
// must cast one vote of `never` or `not_now` in its place.
class DistributedExecution {
 public:
  // Whether the Router wants a route of this cost, on arrays that are pinned or not.
  using Accepts = FunctionRef<bool(const GpuCost& cost, bool pinned)>;

  DistributedExecution(Engine& engine, DistributedPlan& plan, const Arrays& arrays);

  // `ready` if it is done. Otherwise the input is whole on every rank, and the answer is `never` or
  // `not_now`. If the input is lost on any rank, it ends the process on all.
  Vote run(Accepts accepts);

  // Of this rank.
  [[nodiscard]] const std::exception_ptr& error() const { return failure_.error(); }
  [[nodiscard]] bool is_direct() const;

 private:
  // In setup.cpp.
  Vote prepare(Accepts accepts);
  Standing acquire(Accepts accepts);
  void pin_arrays();
  Vote share_memory();
  void allocate();
  void open_memory(Index leader, const MemoryHandle& handle, Index token);

  // In execution.cpp.
  Vote transform();
  void move_slab(Side side);
  void exchange(std::size_t pass);
  void compute(std::size_t pass);
  void move(Side side, const BoxCopy& copy);
  // Does the work, waits for it, and votes. If the device has declined it, that means `declined`.
  Vote step(FunctionRef<Standing()> work, Standing declined = Standing::lacks_memory);
  [[nodiscard]] std::byte* address(Index group, std::size_t pass, Side side) const;
  [[nodiscard]] std::byte* memory_of(Index group) const;
  [[nodiscard]] AddressRange slab_range(Side side) const;

  [[nodiscard]] const RankWork& work() const { return *plan_.work(); }
  [[nodiscard]] const DistributedSchedule& schedule() const { return work().schedule; }
  [[nodiscard]] bool is_out_of_core() const { return schedule().is_out_of_core(); }
  [[nodiscard]] Index group() const { return schedule().place_of(rank_).group; }
  [[nodiscard]] bool leads() const { return group() == rank_; }

  Engine& engine_;
  DistributedPlan& plan_;
  const Arrays& arrays_;
  const Index rank_;
  const Index gpu_;  // its place in the engine's list
  Workspace workspace_;
  KernelLauncher launcher_;
  SharedAreas::Lease area_;
  Bytes needed_;  // of a leader's area
  std::vector<StagingPool::Lease> staging_;
  std::vector<PinCache::Use> pins_;  // for each side, or one for both
  FirstFailure failure_;
};

}  // namespace fftlift::distributed
