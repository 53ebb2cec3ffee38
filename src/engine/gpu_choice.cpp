#include "engine/gpu_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/gpu_checks.h"
#include "process/driver_settings.h"
#include "process/exits.h"
#include "system/host.h"

namespace fftlift {
namespace {

// Starts GPUs, and stops again those that will not be used.
class Candidates {
 public:
  Candidates(Backend& backend, const std::vector<DeviceInfo>& infos,
             const std::vector<DeviceId>& ids, bool warns_if_busy)
      : backend_(backend), infos_(infos) {
    for (const DeviceId id : std::set(ids.begin(), ids.end())) {
      try {
        backend.start(id);
        room_[id] = backend.free_memory(id);
      } catch (const DeviceError& error) {
        drop(id, error, warns_if_busy);
      }
    }
  }

  // A GPU that another process has filled would hold back the others.
  void keep_roomy() {
    Bytes most_room;
    for (const auto& [id, room] : room_) most_room = std::max(most_room, room);
    for (const auto& [id, room] : std::map(room_)) {
      if (room < most_room / 4)
        drop(id, {DeviceError::Cause::no_memory, "its memory is in use"}, false);
    }
  }

  // Those of `ids` that are left, and run fftlift's kernels. Throws if there is none.
  std::vector<DeviceId> working(std::vector<DeviceId> ids) {
    for (const auto& [id, room] : std::map(room_)) {
      try {
        check_kernels(backend_, id);
      } catch (const DeviceError& error) {
        drop(id, error, true);
      }
    }
    if (room_.empty()) throw DeviceError(DeviceError::Cause::lost, complaints_.back().first);
    for (const auto& [complaint, warns] : complaints_)
      log(warns ? LogLevel::warn : LogLevel::info, complaint);
    std::erase_if(ids, [&](DeviceId id) { return !room_.contains(id); });
    return ids;
  }

 private:
  void drop(DeviceId id, const DeviceError& why, bool warns) {
    backend_.stop(id);
    room_.erase(id);
    complaints_.emplace_back(fmt::format("GPU {} ({}) is left out: {}", static_cast<int>(id),
                                         infos_[static_cast<std::size_t>(id)].name, why.what()),
                             warns);
  }

  Backend& backend_;
  const std::vector<DeviceInfo>& infos_;
  std::map<DeviceId, Bytes> room_;
  std::vector<std::pair<std::string, bool>> complaints_;
};

}  // namespace

StartedGpus start_gpus(Backend& backend, const Options& options, const Rank& rank) {
  // A program that uses CUDA shares the context, and may want more.
  std::optional<OneWorkQueue> one_queue;
  if (!backend.program_uses_devices()) one_queue.emplace();
  const std::vector<DeviceInfo> infos = backend.devices();
  const int count = static_cast<int>(infos.size());
  if (count == 0) throw DeviceError(DeviceError::Cause::lost, "no GPU is visible");
  std::vector<DeviceId> ids = options.devices;
  const GpuShare share = gpu_share(rank, count);
  const int sharers = ids.empty() ? share.sharers : share.viewers;
  for (const DeviceId id : ids) {
    if (static_cast<int>(id) >= count) {
      throw DeviceError(DeviceError::Cause::lost,
                        fmt::format("FFTLIFT_DEVICES names GPU {}, but the last one is {}",
                                    static_cast<int>(id), count - 1));
    }
  }
  const bool is_chosen = !ids.empty() || share.viewers > 1;
  for (int number = 0; options.devices.empty() && number < share.count; ++number)
    ids.push_back(static_cast<DeviceId>(share.first + number));
  // The exit waits for the start, of which the contexts are the longer part.
  if (!ExitDelay()) throw DeviceError(DeviceError::Cause::lost, "the process is exiting");
  Candidates candidates(backend, infos, ids, is_chosen);
  if (!is_chosen) candidates.keep_roomy();
  ids = candidates.working(ids);

  StartedGpus started;
  for (const DeviceId id : ids) {
    const DeviceInfo& info = infos[static_cast<std::size_t>(id)];
    const Bytes usual = info.memory / 10 * 9 / sharers;
    const Bytes bound = std::min(options.gpu_memory.value_or(usual), info.memory);
    started.gpus.push_back(
        std::make_unique<Gpu>(backend, id, info, bound / std::ranges::count(ids, id)));
  }
  started.resources = {usable_cores(), rank.local_count, static_cast<int>(ids.size()),
                       static_cast<int>(std::set(ids.begin(), ids.end()).size()), sharers};
  return started;
}

}  // namespace fftlift
