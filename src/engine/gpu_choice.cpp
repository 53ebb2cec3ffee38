#include "engine/gpu_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace fftlift {
namespace {

// A GPU that another process has filled, or holds exclusively, would hold back the others.
std::vector<DeviceId> start_roomy(Backend& backend, int count) {
  std::vector<std::pair<DeviceId, Bytes>> started;
  Bytes most_room;
  for (int number = 0; number < std::min<Index>(count, most_shards); ++number) {
    try {
      const auto id = static_cast<DeviceId>(number);
      backend.start(id);
      started.emplace_back(id, backend.free_memory(id));
      most_room = std::max(most_room, started.back().second);
    } catch (const DeviceError&) {
      if (started.empty() && number + 1 == std::min<Index>(count, most_shards)) throw;
    }
  }
  std::vector<DeviceId> ids;
  for (const auto& [id, room] : started) {
    if (room >= most_room / 4) ids.push_back(id);
  }
  return ids;
}

}  // namespace

StartedGpus start_gpus(Backend& backend, const Options& options, const Rank& rank) {
  const std::vector<DeviceInfo> infos = backend.devices();
  const int count = static_cast<int>(infos.size());
  if (count == 0) throw DeviceError(DeviceError::Cause::lost, "no GPU is visible");
  std::vector<DeviceId> ids = options.devices;
  Index sharers = rank.local_count;
  if (ids.empty() && rank.local_count > 1) {
    ids = {static_cast<DeviceId>(rank.local % count)};
    sharers = slice_of(rank.local_count, count, rank.local % count).count;
  }
  for (const DeviceId id : ids) {
    if (static_cast<int>(id) >= count) {
      throw DeviceError(DeviceError::Cause::lost,
                        fmt::format("FFTLIFT_DEVICES names GPU {}, but the last one is {}",
                                    static_cast<int>(id), count - 1));
    }
    backend.start(id);
  }
  if (ids.empty()) ids = start_roomy(backend, count);

  StartedGpus started;
  for (const DeviceId id : ids) {
    const DeviceInfo& info = infos[static_cast<std::size_t>(id)];
    const Bytes usual = info.memory / 10 * 9 / sharers;
    const Bytes bound = std::min(options.gpu_memory.value_or(usual), info.memory);
    started.gpus.push_back(
        std::make_unique<Gpu>(backend, id, info, bound / std::ranges::count(ids, id)));
  }
  started.links =
      static_cast<double>(std::set(ids.begin(), ids.end()).size()) / static_cast<double>(sharers);
  return started;
}

}  // namespace fftlift
