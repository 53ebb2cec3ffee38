#include "distributed/plan.h"

#include "planner/tile_kernels.h"

namespace fftlift::distributed {

RankWork::RankWork(DistributedSchedule chosen, Index rank, const Machine& machine)
    : schedule(std::move(chosen)), cost(gpu_cost(schedule, machine)), exchanges(1) {
  const std::size_t count = schedule.passes().size();
  for (std::size_t pass = 1; pass < count; ++pass)
    exchanges.push_back(make_exchange(schedule, pass, rank));
  if (schedule.is_out_of_core()) {
    for (const auto& [axes, cut] : schedule.passes())
      buffer_size = std::max(buffer_size, schedule.slab_bytes(cut, cut.of(rank).count));
    buffer_size = round_up(buffer_size + Bytes{1}, device_alignment);
    return;
  }
  const Place own = schedule.place_of(rank);
  for (Index group = 0; group < schedule.ranks(); ++group) {
    if (schedule.place_of(group) != Place{group, own.node}) continue;
    std::vector<GroupPass> theirs;
    theirs.reserve(count);
    for (std::size_t pass = 0; pass < count; ++pass)
      theirs.push_back(make_group_pass(schedule, pass, group));
    const Bytes size = std::ranges::max(theirs, {}, &GroupPass::buffer_size).buffer_size;
    // An exchange moves the data to the other buffer.
    for (Bytes in; const GroupPass& pass : theirs) {
      const Bytes out = pass.result == Buffer::first ? in : size - in;
      offsets[group].push_back({in, out});
      in = size - out;
    }
    if (group != own.group) continue;
    passes = std::move(theirs);
    buffer_size = size;
  }
}

std::array<Layout, 2> DistributedPlan::slabs() const {
  const DistributedSchedule schedule(problem_, each_rank_alone(ranks_->size()));
  return {schedule.slab(Side::in, ranks_->rank()), schedule.slab(Side::out, ranks_->rank())};
}

void DistributedPlan::place(Index gpu, const Machine& machine) {
  gpus_ = gather(*ranks_, gpu);
  make_work(machine);
}

bool DistributedPlan::step_down(Standing obstacle, const Machine& machine) {
  if (sharing_ == Sharing::out_of_core || gpus_.empty()) return false;
  sharing_ = obstacle == Standing::cannot_share
                 ? static_cast<Sharing>(std::to_underlying(sharing_) + 1)
                 : Sharing::out_of_core;
  make_work(machine);
  return true;
}

void DistributedPlan::make_work(const Machine& machine) {
  Places places = each_rank_alone(ranks_->size());
  std::map<std::pair<Index, Index>, Index> leaders;
  for (std::size_t rank = 0; rank < places.size() && sharing_ < Sharing::none; ++rank) {
    const Index node = membership_->nodes[rank];
    const Index group = leaders.try_emplace({node, gpus_[rank]}, rank).first->second;
    places[rank] = {group, sharing_ == Sharing::node ? node : group};
  }
  work_.emplace(DistributedSchedule{problem_, std::move(places), sharing_ == Sharing::out_of_core},
                ranks_->rank(), machine);
}

}  // namespace fftlift::distributed
