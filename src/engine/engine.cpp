#include "engine/engine.h"

#include <fmt/format.h>

#include <bit>
#include <set>

#include "device/loader.h"
#include "engine/execution.h"
#include "engine/gpu_checks.h"
#include "process/descriptors.h"
#include "process/exits.h"
#include "process/forks.h"
#include "system/host.h"
#include "system/profile_file.h"

namespace fftlift {
namespace {

constexpr Seconds idle_memory_time{2};

StartedGpus start_quietly(Backend& backend, const Options& options) {
  const ContextGuard guard(backend);
  return start_gpus(backend, options, rank_from_environment());
}

// A profile that was not measured on this GPU is scaled to its data sheet, up or down. The
// defaults were measured on PCIe 5 x16.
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
  constexpr Bandwidth pcie5_x16{64e9};
  profile.float_flops = gpu.float_flops * achieved_share;
  profile.double_flops = gpu.double_flops * achieved_share;
  if (gpu.link > Bandwidth{} && gpu.link != pcie5_x16) {
    profile.link = gpu.link * 0.75;
    profile.duplex = profile.link * 1.6;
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

std::vector<int> nodes_of(const Gpus& gpus) {
  std::set<int> nodes;
  for (const auto& gpu : gpus) nodes.insert(gpu->info().numa_node);
  return {nodes.begin(), nodes.end()};
}

}  // namespace

Engine::Engine(const Options& options, const Profile& profile,
               std::shared_ptr<ArrayRegistry> arrays)
    : backend_(load_backend(options.backend)),
      started_(start_quietly(*backend_, options)),
      machine_(machine_with(options, profile, started_)),
      mode_(options.mode),
      pipelines_(*backend_, machine_.copy_threads, nodes_of(started_.gpus)),
      arrays_(std::move(arrays)),
      pins_(*backend_, *arrays_,
            options.pinned_memory.value_or(host_memory() / 2 / machine_.resources.ranks),
            [this] { maintenance_.wake(); }) {
  maintenance_.start("fftlift-pins", [this] { return maintain(); });
}

Engine::~Engine() { maintenance_.stop(); }

std::shared_ptr<CostedSchedule> Engine::schedule_for(const Problem& problem,
                                                     std::optional<DeviceLayout> on_device) {
  return find_schedule({problem, machine_.limits, std::move(on_device)});
}

std::shared_ptr<CostedSchedule> Engine::find_schedule(ScheduleKey key) {
  auto found = schedules_.get(key, [&] {
    return std::make_shared<CostedSchedule>(
        key,
        key.on_device ? make_device_schedule(key.problem, *key.on_device, key.limits.may_shard)
                      : choose_schedule(key.problem, key.limits, mode_, machine_),
        machine_);
  });
  if (!found->declined && (!found->is_sharded() || may_shard())) return found;
  if (!found->is_sharded())
    return std::make_shared<CostedSchedule>(key, Schedule{.reason = "cuFFT declines it"}, machine_);
  key.limits.may_shard = false;
  return find_schedule(std::move(key));
}

Outcome Engine::execute(std::shared_ptr<CostedSchedule> schedule, const Operands& operands,
                        FunctionRef<bool(const GpuCost&)> accepts) {
  if (schedule->schedule.route == Route::fftw)
    throw DeviceError(DeviceError::Cause::declined, schedule->schedule.reason);
  note_use_of_memory();
  for (bool has_retried = false, alone = false;;) {
    const GpuMemoryLock lock(memory_lock_, alone);
    try {
      if (alone) free_idle_memory();
      pins_.drop_stale();
      return {schedule, Execution(*this, *schedule, operands).run()};
    } catch (const DeviceError& error) {
      const auto is_spoilt = [](const ArrayView& view) {
        return view.on_device != nullptr && !view.on_device->is_valid();
      };
      ScheduleKey key = schedule->key;
      const bool is_lost = error.cause() == DeviceError::Cause::lost;
      const bool is_declined = error.cause() == DeviceError::Cause::declined;
      const bool must_shrink = !is_lost && !is_declined && std::exchange(alone, true);
      // An array that another thread frees just now can make one call fail, until its pin is gone.
      // Arrays on the GPUs cannot be cut into smaller tiles.
      if (std::ranges::any_of(operands.views, is_spoilt) ||
          (is_lost && std::exchange(has_retried, true)) || (must_shrink && key.on_device))
        throw;
      if (is_declined) schedule->declined = true;
      if (must_shrink) key.limits = shrink(key.limits);
      schedule = find_schedule(std::move(key));
      if (schedule->schedule.route == Route::fftw || !accepts(schedule->cost)) throw;
    }
  }
}

void Engine::note_use_of_memory() {
  ++executes_;
  if (!holds_memory_.exchange(true)) maintenance_.wake();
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
  // Which rank transforms is not known until they all meet.
  if (problem.distribution) return;
  const auto costed = schedule_for(problem);
  for (const Pass& pass : costed->schedule.passes) {
    if (pass.tiling.sharded) {
      static_cast<void>(sharded(sharded_shape(pass.problem)));
    } else if (!pass.folds) {
      KernelLauncher(*gpus()[0]).prepare(make_tile_kernels(pass, pass.tiling.tile, {})[0].before);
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

SharedAreas::Lease Engine::shared_area(Index key) {
  SharedAreas::Lease area = shared_areas_.take(key);
  note_use_of_memory();
  return area;
}

DeviceUsage Engine::usage() {
  DeviceUsage usage{{}, pipelines_.staging().size(), pipelines_.traffic(), 0, sharded_transforms_};
  std::map<DeviceId, Bytes> peaks;
  for (const auto& gpu : gpus()) {
    usage.peak_gpu_memory = std::max(usage.peak_gpu_memory, peaks[gpu->id()] += gpu->peak());
    usage.allocations += gpu->allocations();
  }
  return usage;
}

// Gives the pooled memory back when the program has moved on, as others may want the card.
std::optional<Seconds> Engine::maintain() {
  const ExitDelay exit_delay;
  if (!exit_delay) return std::nullopt;
  const ForkDelay fork_delay;
  if (!fork_delay) return idle_memory_time;
  if (!driver_descriptors_are_intact() || backend_->was_reset()) return std::nullopt;
  pins_.update();
  if (!holds_memory_) return std::nullopt;
  if (since_last_look_.elapsed() < idle_memory_time) return idle_memory_time;
  since_last_look_ = {};
  const Index executes = executes_;
  const bool has_areas = shared_areas_.free_idle(idle_memory_time);
  if (std::exchange(executes_at_last_look_, executes) != executes) return idle_memory_time;
  const GpuMemoryLock alone(memory_lock_, true);
  free_idle_memory();
  holds_memory_ = false;
  if (!has_areas && executes_ == executes) return std::nullopt;
  holds_memory_ = true;
  return idle_memory_time;
}

}  // namespace fftlift
