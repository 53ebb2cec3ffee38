// What all ranks keep of an fftw_mpi plan that may run on the GPUs.
#pragma once

#include <map>

#include "distributed/vote.h"
#include "planner/group_work.h"
#include "routing/distributed_model.h"

namespace fftlift::distributed {

struct Membership {
  Index key = 0;               // the same for any communicator of these processes in this order
  std::vector<Index> nodes{};  // of each rank, by the node's lowest
};

// This rank's part of a schedule.
struct RankWork {
  RankWork(DistributedSchedule chosen, Index rank, const Machine& machine);

  DistributedSchedule schedule;
  GpuCost cost;
  std::vector<GroupPass> passes;    // of its group, unless it is out of core
  std::vector<Exchange> exchanges;  // before each pass
  Bytes buffer_size;                // of each of the two in its group's memory
  // For each group of the node and each pass: where its input and its output start in that memory.
  std::map<Index, std::vector<std::array<Bytes, 2>>> offsets;
};

// Executes of one plan come one at a time, as FFTW's do. All that changes here follows from a vote,
// and so is the same on every rank.
class DistributedPlan {
 public:
  DistributedPlan(Problem problem, std::unique_ptr<Communicator> ranks,
                  std::shared_ptr<const Membership> membership, bool verifies)
      : problem_(std::move(problem)),
        ranks_(std::move(ranks)),
        membership_(std::move(membership)),
        verifies_(verifies) {}

  [[nodiscard]] Communicator& ranks() const { return *ranks_; }
  [[nodiscard]] Index key() const { return membership_->key; }
  [[nodiscard]] bool verifies() const { return verifies_; }
  // Of this rank's slab, as DistributedSchedule::slab.
  [[nodiscard]] std::array<Layout, 2> slabs() const;

  // It then stays on FFTW, with no more votes.
  void retire() { is_retired_ = true; }
  [[nodiscard]] bool is_retired() const { return is_retired_; }

  // Null until the ranks have been placed.
  [[nodiscard]] const RankWork* work() const { return work_ ? &*work_ : nullptr; }
  // Collective. Ranks of a node that give the same `gpu` form a group.
  void place(Index gpu, const Machine& machine);
  // Takes the next best route after this obstacle. False if there is none.
  bool step_down(Standing obstacle, const Machine& machine);

 private:
  // Who reads whose GPU memory, from the best way to the worst.
  enum class Sharing : std::uint8_t { node, gpu, none, out_of_core };

  void make_work(const Machine& machine);

  Problem problem_;
  std::unique_ptr<Communicator> ranks_;
  std::shared_ptr<const Membership> membership_;
  bool verifies_;
  bool is_retired_ = false;
  std::vector<Index> gpus_;  // of each rank
  Sharing sharing_ = Sharing::node;
  std::optional<RankWork> work_;
};

}  // namespace fftlift::distributed
