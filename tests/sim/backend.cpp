// The simulated device's entry point, and its pins.
#include <cstring>

#include "core/text.h"
#include "sim/memory.h"
#include "sim/sharded.h"
#include "sim/stream.h"

namespace fftlift::sim {
namespace {

using Cause = DeviceError::Cause;

class SimPin final : public Pin {
 public:
  SimPin(World& world, AddressRange range) : world_(world), begin_(range.begin) {
    for (const auto& [begin, end] : world.pins) {
      if (range.overlaps({begin, end})) throw DeviceError(Cause::lost, "already pinned");
    }
    world.pins.emplace(range.begin, range.end);
    if (world.holds_pages && range.bytes() <= HeldPages::most)
      world.pages.emplace(range.begin, range);
  }
  ~SimPin() override {
    const std::scoped_lock lock(world_.mutex);
    world_.pins.erase(begin_);
    world_.pages.erase(begin_);
  }

 private:
  World& world_;
  std::uintptr_t begin_;
};

class SimBackend final : public Backend {
 public:
  std::vector<DeviceInfo> devices() override {
    const auto lock = world_.call();
    std::vector<DeviceInfo> infos(static_cast<std::size_t>(world_.device_count),
                                  {"simulated device",
                                   world_.memory,
                                   0,
                                   -1,
                                   67e12,
                                   34e12,
                                   {world_.reads_in_place ? 450e9 : 0}});
    for (int number = 0; DeviceInfo& info : infos) {
      if (world_.unlike) info.architecture = info.numa_node = number;
      info.uuid = std::to_string(number++);
    }
    return infos;
  }

  void start(DeviceId device) override {
    const auto lock = world_.call();
    world_.started.insert(device);
    if (environment("FFTLIFT_SIM_QUEUES").empty()) return;
    const std::string queues(environment("CUDA_DEVICE_MAX_CONNECTIONS"));
    static_cast<void>(std::fprintf(stderr, "simulated device: queues '%s'\n", queues.c_str()));
  }

  void stop(DeviceId device) noexcept override {
    const std::scoped_lock lock(world_.mutex);
    require(world_.used[device] == Bytes{}, "a device is stopped while it holds memory");
    world_.started.erase(device);
  }

  bool reach_peer(DeviceId /*device*/, DeviceId /*peer*/) override {
    const auto lock = world_.call();
    return true;
  }

  Bytes free_memory(DeviceId device) override {
    const auto lock = world_.call();
    return room_on(device);
  }

  void* current_context() noexcept override { return nullptr; }
  void restore_context(void* /*context*/) noexcept override {}
  bool was_reset() noexcept override { return world_.was_reset(); }
  bool program_uses_devices() override { return false; }
  HostAccess host_access() override {
    return world_.reads_in_place ? HostAccess::in_place : HostAccess::pinned;
  }

  std::unique_ptr<DeviceMemory> allocate(DeviceId device, Bytes bytes) override {
    const auto lock = world_.call(Cause::no_memory);
    return sim::allocate(world_, device, if_room_for(device, bytes));
  }

  std::unique_ptr<SharedMemory> allocate_shared(DeviceId device, Bytes bytes) override {
    const auto lock = world_.call(Cause::no_memory);
    return sim::allocate_shared(world_, device, if_room_for(device, bytes));
  }

  std::unique_ptr<DeviceMemory> open_shared(DeviceId device, const MemoryHandle& handle) override {
    const auto lock = world_.call(Cause::declined);
    return sim::open_shared(world_, device, handle);
  }

  std::unique_ptr<Pin> pin(AddressRange range) override {
    const auto lock = world_.call(Cause::no_memory);
    return std::make_unique<SimPin>(world_, range);
  }

  bool is_pinned(AddressRange range) override {
    const std::scoped_lock lock(world_.mutex);
    return World::holds(world_.pins, range);
  }

  std::unique_ptr<Stream> make_stream(DeviceId device) override {
    const auto lock = world_.call();
    return sim::make_stream(world_, device);
  }

  std::unique_ptr<Fft> make_fft(DeviceId device, const FftShape& shape) override {
    const auto lock = world_.call(Cause::declined);
    return sim::make_fft(device, shape);
  }

  std::unique_ptr<ShardedFft> make_sharded_fft(std::span<const DeviceId> devices,
                                               const FftShape& shape) override {
    const auto lock = world_.call(Cause::declined);
    return sim::make_sharded_fft(world_, std::ssize(devices), shape);
  }

 private:
  // FFTLIFT_SIM_TAKEN is what another process holds just now, on FFTLIFT_SIM_TAKEN_ON or on each.
  Bytes room_on(DeviceId device) {
    const auto number = static_cast<Index>(device);
    const bool is_shared =
        parse_integer(environment("FFTLIFT_SIM_TAKEN_ON")).value_or(number) == number;
    return world_.memory - world_.used[device] -
           parse_bytes(is_shared ? environment("FFTLIFT_SIM_TAKEN") : "").value_or(Bytes{});
  }

  Bytes if_room_for(DeviceId device, Bytes bytes) {
    if (bytes > room_on(device)) throw DeviceError(Cause::no_memory, "out of simulated memory");
    return bytes;
  }

  World world_;
};

}  // namespace
}  // namespace fftlift::sim

fftlift::Backend* fftlift_open_backend(int version) {
  fftlift::sim::start_slowly();
  return version == fftlift::backend_version ? new fftlift::sim::SimBackend : nullptr;
}
