#include "engine/engine.h"

#include <fmt/format.h>

#include <bit>
#include <set>

#include "core/host.h"
#include "device/loader.h"
#include "engine/execution.h"
#include "engine/gpu_checks.h"
#include "engine/profile_file.h"
#include "process/descriptors.h"
#include "process/exits.h"
#include "process/forks.h"

namespace fftlift {
namespace {

constexpr Seconds idle_memory_time{2};
// An array that is mostly gaps would pin far more than it moves.
constexpr Index sparsest_pin = 8;

StartedGpus start_quietly(Backend& backend, const Options& options) {
  const ContextGuard guard(backend);
  return start_gpus(backend, options, rank_from_environment());
}

// A profile that was not measured on this GPU is scaled to its data sheet.
Profile fitted_to(Profile profile, const DeviceInfo& gpu) {
  if (profile.gpu == gpu.name) return profile;
  if (!profile.gpu.empty()) {
    log(LogLevel::warn,
        fmt::format(
            "ignoring the profile {}: it is for {}, not {}; `fftlift tune` writes a new one",
            profile_path().string(), profile.gpu, gpu.name));
    profile = {};
  }
  constexpr double achieved_share = 0.15;
  constexpr Bandwidth pcie5_x16{63e9};
  profile.float_flops = gpu.float_flops * achieved_share;
  profile.double_flops = gpu.double_flops * achieved_share;
  if (gpu.link > Bandwidth{} && gpu.link < pcie5_x16) {
    profile.link = gpu.link * 0.75;
    profile.duplex = std::min(profile.duplex, profile.link * 1.6);
  }
  return profile;
}

Limits limits_of(const Gpus& gpus) {
  Limits limits{static_cast<int>(gpus.size()), gpus[0]->bound()};
  for (const auto& gpu : gpus) {
    limits.gpu_memory = std::min(limits.gpu_memory, gpu->bound());
    if (gpu->info().architecture != gpus[0]->info().architecture) limits.may_shard = false;
  }
  return limits;
}

Machine machine_with(const Options& options, const Profile& profile, const StartedGpus& started) {
  Machine machine =
      machine_for(options, fitted_to(profile, started.gpus[0]->info()), started.resources);
  machine.limits = limits_of(started.gpus);
  return machine;
}

// Planes that interleave, and the two sides of an array in place, are one range to pin.
std::vector<AddressRange> joined(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  std::vector<AddressRange> wholes;
  for (const AddressRange range : ranges) {
    if (wholes.empty() || !wholes.back().overlaps(range)) wholes.push_back(range);
    wholes.back() = wholes.back().joined(range);
  }
  return wholes;
}

std::vector<int> nodes_of(const Gpus& gpus) {
  std::set<int> nodes;
  for (const auto& gpu : gpus) nodes.insert(gpu->info().numa_node);
  return {nodes.begin(), nodes.end()};
}

}  // namespace

Engine::Engine(const Options& options, const Profile& profile)
    : backend_(load_backend(options.backend)),
      started_(start_quietly(*backend_, options)),
      machine_(machine_with(options, profile, started_)),
      mode_(options.mode),
      mover_(*backend_, machine_.copy_threads, nodes_of(started_.gpus)),
      pins_(*backend_, options.pinned_memory.value_or(host_memory() / 2 / machine_.resources.ranks),
            [this] { housekeeper_.wake(); }) {
  housekeeper_.start([this] { return do_chores(); });
}

Engine::~Engine() { housekeeper_.stop(); }

std::shared_ptr<Itinerary> Engine::itinerary(const Problem& problem) {
  return itinerary(problem, machine_.limits);
}

std::shared_ptr<Itinerary> Engine::itinerary(const Problem& problem, Limits limits) {
  auto found = itineraries_.get({problem, limits}, [&] {
    return std::make_shared<Itinerary>(choose_schedule(problem, limits, mode_, machine_), limits,
                                       machine_);
  });
  if (!found->declined && (!found->is_sharded() || may_shard())) return found;
  if (!found->is_sharded()) {
    return std::make_shared<Itinerary>(Schedule{.reason = "cuFFT declines it"}, limits, machine_);
  }
  limits.may_shard = false;
  return itinerary(problem, limits);
}

Claim Engine::claim(const Call& call) {
  Claim claim;
  const bool shared = call.problem.placement != Placement::separate;
  for (const Side side : both_sides) {
    std::vector<AddressRange> ranges = spans_of(call, side);
    if (shared) std::ranges::copy(spans_of(call, Side::out), std::back_inserter(ranges));
    const Layout layout = layout_of(call.problem, side);
    bool pinned = suits_dma(pack(layout, side).box);
    for (const AddressRange range : pinned ? joined(ranges) : std::vector<AddressRange>{}) {
      const bool dense = range.bytes() <= layout.bytes() * sparsest_pin;
      if (dense) claim.uses_.push_back(pins_.use(range, side));
      pinned = pinned && dense && claim.uses_.back().pinned();
    }
    claim.pinned_[static_cast<std::size_t>(side)] = pinned;
    if (shared) {
      claim.pinned_.fill(pinned);
      break;
    }
  }
  return claim;
}

Outcome Engine::execute(std::shared_ptr<Itinerary> route, const Call& call, const Claim& claim,
                        FunctionRef<bool(const GpuCost&)> accepts, const std::byte* filter) {
  if (route->schedule.route == Route::fftw) {
    throw DeviceError(DeviceError::Cause::declined, route->schedule.reason);
  }
  ++executes_;
  if (!holds_memory_.exchange(true)) housekeeper_.wake();
  for (bool has_retried = false, alone = false;;) {
    const GpuMemoryLock turn(memory_turn_, alone);
    try {
      if (alone) free_idle_memory();
      pins_.drop_stale();
      return {route, Execution(*this, *route, call, claim, filter).run()};
    } catch (const DeviceError& error) {
      Limits limits = route->limits;
      if (error.cause() == DeviceError::Cause::lost) {
        // An array that another thread frees just now can make one call fail, until its pin is
        // gone.
        if (std::exchange(has_retried, true)) throw;
      } else if (error.cause() == DeviceError::Cause::declined) {
        route->declined = true;
      } else if (std::exchange(alone, true)) {
        limits = shrink(limits);
      }
      route = itinerary(call.problem, limits);
      if (route->schedule.route == Route::fftw || !accepts(route->cost)) throw;
    }
  }
}

void Engine::free_idle_memory() const {
  for (const auto& gpu : gpus()) gpu->free_idle_memory();
}

// Powers of two, so that free memory that wavers still finds its schedule and plans cached.
Limits Engine::shrink(Limits limits) const {
  free_idle_memory();
  Bytes memory = limits.gpu_memory - Bytes{1};
  for (const auto& gpu : gpus()) memory = std::min(memory, gpu->available());
  limits.gpu_memory = {static_cast<Index>(std::bit_floor(std::max(memory, Bytes{}).size()))};
  return limits;
}

void Engine::warm_up(const Problem& problem) {
  const auto route = itinerary(problem);
  for (const Pass& pass : route->schedule.passes) {
    if (pass.tiling.sharded) {
      static_cast<void>(sharded(sharded_shape(pass.problem)));
    } else if (!pass.folds) {
      ProgramRunner(*gpus()[0]).prepare(make_tile_program(pass, pass.tiling.tile, {})[0].before);
    }
  }
}

bool Engine::may_shard() {
  if (!machine_.limits.may_shard) return false;
  const TransferLock lock(checking_peers_);
  if (!peers_work_) peers_work_ = peers_carry_data(*backend_, gpus());
  return *peers_work_;
}

std::shared_ptr<ShardedTransform> Engine::sharded(const FftShape& shape) {
  return sharded_.get(shape, [&] {
    return std::make_shared<ShardedTransform>(*backend_, gpus(), shape, sharded_transforms_);
  });
}

DeviceUsage Engine::usage() {
  DeviceUsage usage{{}, mover_.staging_size(), mover_.traffic(), 0, sharded_transforms_};
  std::map<DeviceId, Bytes> peaks;
  for (const auto& gpu : gpus()) {
    usage.peak_gpu_memory = std::max(usage.peak_gpu_memory, peaks[gpu->id()] += gpu->peak());
    usage.allocations += gpu->allocations();
  }
  return usage;
}

// Gives the pooled memory back when the program has moved on, as others may want the card.
std::optional<Seconds> Engine::do_chores() {
  const ExitDelay exit_delay;
  if (!exit_delay) return std::nullopt;
  const ForkDelay fork_delay;
  if (!fork_delay) return idle_memory_time;
  if (!driver_descriptors_are_intact() || backend_->was_reset()) return std::nullopt;
  pins_.tend();
  if (!holds_memory_) return std::nullopt;
  if (since_last_look_.elapsed() < idle_memory_time) return idle_memory_time;
  since_last_look_ = {};
  const Index executes = executes_;
  if (std::exchange(executes_at_last_look_, executes) != executes) return idle_memory_time;
  const GpuMemoryLock alone(memory_turn_, true);
  holds_memory_ = false;
  free_idle_memory();
  return std::nullopt;
}

}  // namespace fftlift
