// All that a DistributedExecution does before it moves any data.
#include <fmt/format.h>

#include "core/text.h"
#include "distributed/execution.h"
#include "system/host.h"

namespace fftlift::distributed {
namespace {

// A card that is listed twice counts as two.
Index identity_of(const Gpus& gpus, Index index) {
  const auto listed = gpus.begin() + index;
  const std::string& uuid = (*listed)->info().uuid;
  const auto earlier = std::count_if(gpus.begin(), listed,
                                     [&](const auto& gpu) { return gpu->info().uuid == uuid; });
  return static_cast<Index>(std::hash<std::string>{}(fmt::format("{} {}", uuid, earlier)));
}

struct Offer {
  MemoryHandle handle;
  Index token;  // that the memory starts with
};

const HostBox token_box{{}, Bytes{sizeof(Index)}};

}  // namespace

Vote DistributedExecution::prepare(Accepts accepts) {
  while (true) {
    Vote outcome = step([&] { return acquire(accepts); });
    if (outcome.standing == Standing::needs_setup) {
      if (plan_.work() == nullptr) {
        plan_.place(identity_of(engine_.gpus(), gpu_), engine_.machine());
        continue;
      }
      outcome = share_memory();
      if (outcome.is_ready()) continue;
    }
    if (outcome.standing != Standing::lacks_memory && outcome.standing != Standing::cannot_share)
      return outcome;
    if (!plan_.step_down(outcome.standing, engine_.machine()))
      return {Standing::never, outcome.rank};
    failure_.clear();
    area_.reset();
  }
}

Standing DistributedExecution::acquire(Accepts accepts) {
  if (plan_.work() == nullptr) return Standing::needs_setup;
  if (!accepts(work().cost, true)) return Standing::never;
  if (!is_out_of_core()) pin_arrays();
  if (!is_direct() && slab_range(Side::in).bytes() >= smallest_pin && !accepts(work().cost, false))
    return Standing::not_now;
  if (!area_) area_ = engine_.shared_area(plan_.key() ^ (is_out_of_core() ? 1 : 0));
  if (!area_) return Standing::not_now;

  engine_.pins().drop_stale();
  workspace_.stream(gpu_);
  const auto has_messages = [](const Exchange& each) {
    return !each.sends.empty() || !each.receives.empty();
  };
  if (staging_.empty() && std::ranges::any_of(work().exchanges, has_messages)) {
    for (const Side side : both_sides) workspace_.link(gpu_, side);
    staging_ = std::move(engine_.pipelines().staging().take(
        std::array{workspace_.gpu(gpu_).info().numa_node}, message_blocks)[0]);
  }
  needed_ = {};
  if (leads()) {
    for (const GroupPass& pass : work().passes)
      needed_ = std::max(needed_, launcher_.prepare(pass.kernels));
    needed_ += work().buffer_size * 2;
  }
  return area_->places == schedule().places() && area_->size >= needed_ ? Standing::ready
                                                                        : Standing::needs_setup;
}

void DistributedExecution::pin_arrays() {
  if (!pins_.empty()) return;
  const AddressRange in = slab_range(Side::in);
  const AddressRange out = slab_range(Side::out);
  const bool is_one = in.begin == out.begin || in.overlaps(out);
  pins_.push_back(engine_.pins().use(is_one ? in.joined(out) : in, Side::in));
  if (!is_one) pins_.push_back(engine_.pins().use(out, Side::out));
}

// Each rank closes the old memory before its leader frees that.
Vote DistributedExecution::share_memory() {
  area_->close();
  vote(plan_.ranks(), Standing::ready);
  const Index node = schedule().place_of(rank_).node;
  Offer offer{{}, std::chrono::steady_clock::now().time_since_epoch().count()};
  Vote outcome = step([&] {
    allocate();
    return Standing::ready;
  });
  if (!outcome.is_ready()) return outcome;
  outcome = step(
      [&] {
        if (!leads() || std::ranges::count(schedule().places(), node, &Place::node) == 1)
          return Standing::ready;
        offer.handle = area_->own->handle();
        move(Side::in, workspace_.staged_copy(gpu_, reinterpret_cast<std::byte*>(&offer.token),
                                              token_box, memory_of(rank_)));
        return Standing::ready;
      },
      Standing::cannot_share);
  if (!outcome.is_ready()) return outcome;
  const std::vector<Offer> offers = gather(plan_.ranks(), offer);
  outcome = step(
      [&] {
        for (const auto& [leader, offsets] : work().offsets) {
          const auto& [handle, token] = offers[static_cast<std::size_t>(leader)];
          if (leader != rank_ && (leads() || leader == group())) open_memory(leader, handle, token);
        }
        return Standing::ready;
      },
      Standing::cannot_share);
  if (outcome.is_ready()) area_->places = schedule().places();
  return outcome;
}

void DistributedExecution::allocate() {
  if (leads() && area_->size >= needed_) return;
  *area_ = {};
  if (is_out_of_core()) {
    if (needed_ > available_host_memory() / engine_.machine().resources.ranks) {
      throw DeviceError(DeviceError::Cause::no_memory,
                        "the host has no room for " + to_text(needed_) + " of scratch space");
    }
    area_->on_host = Pages(needed_);
  } else if (leads()) {
    area_->own = workspace_.gpu(gpu_).reserve_shared(
        needed_, std::ranges::count(schedule().places(), rank_, &Place::group));
  }
  area_->size = needed_;
}

// Some machines lose what one GPU reads from another, and report no error.
void DistributedExecution::open_memory(Index leader, const MemoryHandle& handle, Index token) {
  area_->opened[leader] = engine_.backend().open_shared(workspace_.gpu(gpu_).id(), handle);
  std::byte* sample = memory_of(leader);
  if (leads()) {
    sample = memory_of(rank_) + token_box.run;
    workspace_.stream(gpu_).copy({sample, memory_of(leader), token_box.run});
  }
  Index found = 0;
  move(Side::out,
       workspace_.staged_copy(gpu_, reinterpret_cast<std::byte*>(&found), token_box, sample));
  if (found != token)
    throw DeviceError(DeviceError::Cause::declined, "data is lost between the GPUs");
}

}  // namespace fftlift::distributed
