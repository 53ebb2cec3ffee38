#include "routing/distributed_model.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/link.h"
#include "planner/group_work.h"

namespace fftlift {
namespace {

// One InfiniBand link of 100 Gb/s for each node. This is assumed, not measured.
constexpr Bandwidth network{12e9};

Index nodes_in(const Places& places) {
  std::set<Index> nodes;
  for (const Place& place : places) nodes.insert(place.node);
  return std::ssize(nodes);
}

// Of the first rank, which holds the most.
Bytes largest_slab(const DistributedSchedule& schedule, const Cut& cut) {
  return schedule.slab_bytes(cut, cut.block);
}

// Of `ranks` that share something. Those past the problem's own are taken to run others like it.
Bytes slabs_of(const DistributedSchedule& schedule, const Cut& cut, Index ranks) {
  return schedule.slab_bytes(
      cut, std::min(cut.block * ranks, cut.length * divide_up(ranks, schedule.ranks())));
}

// FFTW and the GPUs send the same bytes between the nodes.
Seconds network_time(const DistributedSchedule& schedule, const Cut& cut, const Machine& machine) {
  const Index nodes = divide_up(schedule.ranks(), machine.resources.ranks);
  return slabs_of(schedule, cut, machine.resources.ranks) / network * (1 - 1 / as_real(nodes));
}

// Of copying each rank's slab once, on its core.
Seconds copying_time(const DistributedSchedule& schedule, const Cut& cut, const Machine& machine) {
  return std::max(largest_slab(schedule, cut) / machine.profile.copy_thread,
                  slabs_of(schedule, cut, machine.resources.ranks) / machine.profile.host_memory *
                      machine.weights.mpi_memory);
}

Seconds agreement_time(const DistributedSchedule& schedule, const Machine& machine) {
  return machine.profile.latency * machine.weights.mpi_agreement *
         std::log2(as_real(schedule.ranks()));
}

GpuCost out_of_core_cost(const DistributedSchedule& schedule, const Machine& machine) {
  Seconds time{};
  for (std::size_t index = 0; const auto& [axes, cut] : schedule.passes()) {
    if (index > 0) {
      time += std::max(copying_time(schedule, cut, machine) * machine.weights.mpi_host_exchange,
                       network_time(schedule, cut, machine));
    }
    if (axes != SlabPass::Axes::none) {
      const Problem local = schedule.local_problem(index, cut.block, true);
      const GpuCost cost = gpu_cost(make_schedule(local, machine.limits), machine);
      if (cost.passes == 0) return {};
      time += cost.times.fresh + agreement_time(schedule, machine);
    }
    ++index;
  }
  return {{time, time}, std::ssize(schedule.passes())};
}

}  // namespace

Route route_of(const DistributedSchedule& schedule) {
  return schedule.is_out_of_core() ? Route::out_of_core
         : schedule.groups() > 1   ? Route::multi_gpu
                                   : Route::gpu;
}

std::string reason_of(const DistributedSchedule& schedule) {
  if (schedule.is_out_of_core())
    return "each rank streams its slab through a GPU, as the slabs do not fit";
  if (schedule.groups() == 1) return "all ranks' slabs side by side on one GPU";
  const Index nodes = nodes_in(schedule.places());
  return fmt::format("{} groups of ranks, which exchange {}", schedule.groups(),
                     nodes == 1                   ? "between their GPUs"
                     : nodes == schedule.groups() ? "through MPI"
                                                  : "between their GPUs and through MPI");
}

DistributedSchedule expected_schedule(const Problem& problem, const Machine& machine) {
  const Resources& resources = machine.resources;
  const Index ranks = problem.distribution->ranks;
  const Index on_node = std::min(resources.ranks, machine.node_ranks);
  const Index on_gpu = divide_up(resources.sharers, resources.gpus);
  Places places;
  for (Index rank = 0; rank < ranks; ++rank)
    places.push_back({rank - rank % on_node % on_gpu, rank - rank % on_node});
  DistributedSchedule schedule(problem, places);
  const Bytes room = machine.limits.gpu_memory * std::ranges::count(places, Index{}, &Place::group);
  for (std::size_t pass = 0; pass < schedule.passes().size(); ++pass) {
    const GroupPass work = make_group_pass(schedule, pass, 0);
    if (work.buffer_size * 2 + expected_work_size(work.kernels) > room)
      return {problem, each_rank_alone(ranks), true};
  }
  return schedule;
}

GpuCost gpu_cost(const DistributedSchedule& schedule, const Machine& machine) {
  if (schedule.is_out_of_core()) return out_of_core_cost(schedule, machine);
  const Profile& profile = machine.profile;
  const Weights& weights = machine.weights;
  const Index on_card = divide_up(machine.resources.sharers, machine.resources.cards);
  const auto on_link = [&](const Cut& cut) { return slabs_of(schedule, cut, on_card); };
  const Seconds turn = agreement_time(schedule, machine) +
                       profile.latency * (1 + weights.mpi_sharer * as_real(on_card - 1));
  Times times;
  for (const Side side : both_sides) {
    const Cut& cut = schedule.cut(side);
    const Seconds link = on_link(cut) / profile.link;
    const Seconds staged =
        std::max(link * weights.staged_link, copying_time(schedule, cut, machine));
    times.reused += turn + (largest_slab(schedule, cut) >= smallest_pin ? link : staged);
    times.fresh += turn + staged;
  }
  const Index members = std::ranges::count(schedule.places(), Index{}, &Place::group);
  const double leaving = 1 - 1 / as_real(nodes_in(schedule.places()));
  Seconds between{};
  for (std::size_t index = 0; const auto& [axes, cut] : schedule.passes()) {
    if (index > 0) {
      const Bytes moved = on_link(cut);
      const Seconds copied = moved / profile.link * (machine.resources.cards > 1 ? 1 : 0.1);
      const Seconds sent = moved * 2 / profile.duplex + copying_time(schedule, cut, machine);
      between += turn + std::max(copied * (1 - leaving) + sent * leaving,
                                 network_time(schedule, cut, machine));
    }
    if (axes != SlabPass::Axes::none) {
      // The groups on one card take turns.
      const double turns = as_real(divide_up(on_card, members));
      const Problem local = schedule.local_problem(index, schedule.group_length(cut, 0), false);
      between += agreement_time(schedule, machine) + gpu_compute_time(local, 1 / turns, machine) +
                 profile.latency * (1 + weights.context_switch * (turns - 1));
    }
    ++index;
  }
  return {{times.reused + between, times.fresh + between}, std::ssize(schedule.passes())};
}

Times fftw_mpi_times(const Problem& problem, CpuPlan plan, const Machine& machine) {
  if (why_not_distributed(problem) != nullptr) return {};
  const DistributedSchedule schedule(problem, each_rank_alone(problem.distribution->ranks));
  Times times;
  for (std::size_t index = 0; const auto& [axes, cut] : schedule.passes()) {
    if (index > 0) {
      const double copies =
          index == 1 ? machine.weights.mpi_transpose : machine.weights.mpi_second_transpose;
      const Seconds transpose = copying_time(schedule, cut, machine) * copies +
                                network_time(schedule, cut, machine) +
                                agreement_time(schedule, machine);
      times = {times.reused + transpose, times.fresh + transpose};
    }
    if (axes != SlabPass::Axes::none) {
      const Times local = fftw_times(schedule.local_problem(index, cut.block, true), plan, machine);
      times = {times.reused + local.reused, times.fresh + local.fresh};
    }
    ++index;
  }
  return times;
}

}  // namespace fftlift
