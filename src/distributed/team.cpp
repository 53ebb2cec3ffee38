#include "distributed/team.h"

#include <unistd.h>

#include <climits>
#include <map>
#include <random>
#include <thread>

#include "process/objects.h"

namespace fftlift::distributed {
namespace {

// In turns and not by the clock, so that a job that was suspended does not give up.
bool arrives_in_time(Communicator& ranks, std::size_t slot) {
  constexpr int busy_turns = 1000;
  constexpr int milliseconds = 10'000;
  for (int turn = 0; turn < busy_turns + milliseconds; ++turn) {
    if (ranks.is_done(slot)) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(turn < busy_turns ? 0 : 1));
  }
  return false;
}

// A barrier that can be given up. No rank gets through it unless all have entered it.
bool all_answer(Communicator& ranks) {
  for (Index step = 1; step < ranks.size(); step *= 2) {
    ranks.receive(0, (ranks.rank() - step + ranks.size()) % ranks.size(), {});
    ranks.send(1, (ranks.rank() + step) % ranks.size(), {});
    if (!arrives_in_time(ranks, 0) || !arrives_in_time(ranks, 1)) {
      ranks.cancel(0);
      return false;
    }
  }
  return true;
}

// The ranks without fftlift took our MPI_Comm_dup for the one that FFTW's planner begins with. So
// FFTW must get its result here too.
void hand_to_fftw(Communicator& ranks, const void* fftws_code) {
  void* stand_in = ranks.hand_over();
  for_each_object([&](const LoadedObject& object) {
    if (!object.contains(fftws_code)) return;
    object.for_each_import([&](const LoadedObject::Import& import) {
      if (import.name == "MPI_Comm_dup")
        object.bind(std::array{LoadedObject::Binding{import.slot, stand_in}});
    });
  });
}

struct Member {
  Index token;  // of its process
  Index node;
  Index node_ranks;
};

Membership membership_of(Communicator& ranks, const Options& options) {
  static const Index token = Index{std::random_device{}()} << 22U | getpid();
  const auto members = gather(
      ranks, Member{token, ranks.first_rank_on_node(), options.node_ranks.value_or(INT_MAX)});
  const Index node_ranks = std::ranges::min(members, {}, &Member::node_ranks).node_ranks;
  Membership membership{static_cast<Index>(std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(members.data()), std::span(members).size_bytes()}))};
  std::map<Index, Slice> filling;  // the latest part of each real node
  for (Index rank = 0; const Member& member : members) {
    Slice& part = filling[member.node];
    if (part.count++ % node_ranks == 0) part.first = rank;
    membership.nodes.push_back(part.first);
    ++rank;
  }
  return membership;
}

}  // namespace

Team* Team::of(Mpi& mpi, CommHandle comm, const void* fftws_code) {
  static constinit std::atomic<bool> has_met_strangers{false};
  std::unique_ptr<Resource>& team = mpi.attachment(comm);
  if (team || has_met_strangers) return static_cast<Team*>(team.get());
  std::unique_ptr<Communicator> ranks = mpi.duplicate(comm);
  if (all_answer(*ranks)) {
    team = std::make_unique<Team>(std::move(ranks));
  } else {
    has_met_strangers = true;
    hand_to_fftw(*ranks, fftws_code);
  }
  return static_cast<Team*>(team.get());
}

std::unique_ptr<DistributedPlan> Team::make_plan(const Problem& problem, const Options& options) {
  if (!membership_) membership_ = std::make_shared<Membership>(membership_of(*ranks_, options));
  const bool verifies = !admit(!options.verify).is_ready();
  return std::make_unique<DistributedPlan>(problem, ranks_->duplicate(), membership_, verifies);
}

}  // namespace fftlift::distributed
