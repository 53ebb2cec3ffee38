#include "sim/memory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace fftlift::sim {
namespace {

// Makes a range count as a device's memory while it lives.
class Registration : public Resource {
 public:
  Registration(World& world, DeviceId device, AddressRange range, Bytes used)
      : world_(world), device_(device), range_(range), used_(used) {
    world_.used[device] += used;
    world_.allocations.emplace(range.begin, range.end);
    world_.owners.emplace(range.begin, device);
  }
  ~Registration() override {
    const std::scoped_lock lock(world_.mutex);
    world_.used[device_] -= used_;
    world_.allocations.erase(range_.begin);
    world_.owners.erase(range_.begin);
  }

  [[nodiscard]] std::byte* data() const { return range_.data(); }

 private:
  World& world_;
  DeviceId device_;
  AddressRange range_;
  Bytes used_;
};

class OwnMemory final : public DeviceMemory {
 public:
  OwnMemory(World& world, DeviceId device, Bytes bytes)
      : data_(bytes.size(), std::byte{0xff}),
        registration_(world, device, AddressRange::of(data_.data(), bytes), bytes) {}

  [[nodiscard]] std::byte* data() const override { return registration_.data(); }

 private:
  std::vector<std::byte> data_;
  Registration registration_;
};

// What a handle holds.
struct File {
  pid_t process;
  int descriptor;
  DeviceId device;
  Bytes size;
};

class MappedMemory final : public SharedMemory {
 public:
  MappedMemory(World& world, File file, bool is_own) : world_(world), file_(file) {
    void* start =
        mmap(nullptr, file.size.size(), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor, 0);
    require(start != MAP_FAILED, "shared memory is opened after its owner has freed it");
    if (is_own) std::memset(start, 0xff, file.size.size());
    registration_.emplace(world, file.device, AddressRange::of(start, file.size),
                          is_own ? file.size : Bytes{});
  }
  ~MappedMemory() override {
    std::byte* start = data();
    registration_.reset();
    munmap(start, file_.size.size());
    close(file_.descriptor);
  }

  [[nodiscard]] std::byte* data() const override { return registration_->data(); }
  [[nodiscard]] MemoryHandle handle() const override {
    const auto lock = world_.call(DeviceError::Cause::declined);
    if (world_.sharing == "none") throw DeviceError(DeviceError::Cause::declined, "no sharing");
    MemoryHandle handle{};
    std::memcpy(handle.data(), &file_, sizeof file_);
    return handle;
  }

 private:
  World& world_;
  File file_;
  std::optional<Registration> registration_;
};

}  // namespace

std::unique_ptr<DeviceMemory> allocate(World& world, DeviceId device, Bytes bytes) {
  return std::make_unique<OwnMemory>(world, device, bytes);
}

std::unique_ptr<SharedMemory> allocate_shared(World& world, DeviceId device, Bytes bytes) {
  const int descriptor = memfd_create("simulated-memory", MFD_CLOEXEC);
  require(ftruncate(descriptor, bytes.count) == 0, "the host has no room for shared memory");
  return std::make_unique<MappedMemory>(world, File{getpid(), descriptor, device, bytes}, true);
}

std::unique_ptr<DeviceMemory> open_shared(World& world, DeviceId device,
                                          const MemoryHandle& handle) {
  File file{};
  std::memcpy(&file, handle.data(), sizeof file);
  require(file.process != getpid(), "a process opens its own memory");
  if (world.sharing == "gpu" && file.device != device)
    throw DeviceError(DeviceError::Cause::declined, "no peer access");
  file.descriptor = open(fmt::format("/proc/{}/fd/{}", file.process, file.descriptor).c_str(),
                         O_RDWR | O_CLOEXEC);
  return std::make_unique<MappedMemory>(world, file, false);
}

}  // namespace fftlift::sim
