// What a device plug-in must offer. Calls may come from any thread, and throw DeviceError.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/fft_shape.h"
#include "core/link.h"
#include "core/pointwise.h"
#include "core/step.h"

namespace fftlift {

class DeviceError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    no_memory,  // less might work
    declined,   // another shape might work
    lost,       // nothing more will
  };

  DeviceError(Cause cause, const std::string& message) : runtime_error(message), cause_(cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

inline bool is_device_lost(const std::exception& error) {
  const auto* device_error = dynamic_cast<const DeviceError*>(&error);
  return device_error != nullptr && device_error->cause() == DeviceError::Cause::lost;
}

struct DeviceInfo {
  std::string name;
  Bytes memory;
  int architecture = 0;
  int numa_node = -1;  // or unknown
  double float_flops = 0;
  double double_flops = 0;
  Bandwidth link{};    // the nominal rate of its link to the host, one way, or 0 if unknown
  std::string uuid{};  // the same in every process, whatever its numbering
};

// Rows of equal width. Either end may be device memory, or host memory that DMA can reach.
struct Copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  Bytes width;
  Index rows = 1;
  Bytes to_pitch{};
  Bytes from_pitch{};
};

// The base of each interface here: an owner that is neither copied nor moved.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

class DeviceMemory : public Resource {
 public:
  [[nodiscard]] virtual std::byte* data() const = 0;
};

// Names device memory to the other processes of a node.
using MemoryHandle = std::array<std::byte, 64>;

// Those that have opened it should close it before it is destroyed.
class SharedMemory : public DeviceMemory {
 public:
  // `declined` where processes cannot share memory.
  [[nodiscard]] virtual MemoryHandle handle() const = 0;
};

// Keeps host memory where the devices can reach it.
class Pin : public Resource {};

// A plan without a work area, so that any number of streams can use it at once.
class Fft : public Resource {
 public:
  [[nodiscard]] virtual Bytes work_size() const = 0;
};

// One in-place transform over several devices, which leaves the data in the other Order.
class ShardedFft : public Resource {
 public:
  [[nodiscard]] virtual Bytes work_size() const = 0;  // on each device
  [[nodiscard]] virtual StringOrder string_order() const = 0;
  // Waits for nothing before it starts, and returns when it is done.
  virtual void execute(std::span<std::byte* const> shards, std::span<std::byte* const> work,
                       Order order, Direction direction) = 0;
};

// Work is done in the order given, some time before `synchronize` returns. One thread at a time
// may use a stream.
class Stream : public Resource {
 public:
  enum class Mark : Index {};

  virtual void copy(const Copy& copy) = 0;
  virtual void run(const Step& step, const std::byte* from, std::byte* to) = 0;
  virtual void run(const Pointwise& pointwise) = 0;
  // Leaves a Scalar at the start of `scratch`, which has room for `reduction_blocks` more.
  virtual void run(const Reduction& reduction, std::byte* scratch) = 0;
  // A c2r may overwrite its input.
  virtual void run(Fft& fft, Direction direction, std::byte* from, std::byte* to,
                   std::byte* work) = 0;
  // Later work waits for all that `other`, a stream of the same device, has been given so far.
  virtual void follow(Stream& other) = 0;
  // Stands for all that the stream has been given so far. Asking about it does not wait.
  [[nodiscard]] virtual Mark mark() = 0;
  [[nodiscard]] virtual bool has_reached(Mark mark) = 0;
  virtual void synchronize() = 0;
  // The cudaStream_t, or null if the device's memory is the host's.
  [[nodiscard]] virtual void* native() = 0;
  // For TraceRange.
  virtual void begin_range(const char* name) noexcept = 0;
  virtual void end_range() noexcept = 0;
};

// Names, for a profiler such as Nsight Systems, the work that this thread queues meanwhile.
class TraceRange : public Resource {
 public:
  TraceRange(Stream& stream, const char* name) : stream_(stream) { stream.begin_range(name); }
  ~TraceRange() override { stream_.end_range(); }

 private:
  Stream& stream_;
};

class Backend : public Resource {
 public:
  [[nodiscard]] virtual std::vector<DeviceInfo> devices() = 0;
  virtual void start(DeviceId device) = 0;
  // Gives back what starting it took, also after a start that failed. Nothing of it may be left.
  virtual void stop(DeviceId device) noexcept = 0;
  // Lets `device`'s kernels and copies use `peer`'s memory directly, as cufftXt will. False if
  // copies between them must pass through the host.
  [[nodiscard]] virtual bool reach_peer(DeviceId device, DeviceId peer) = 0;
  [[nodiscard]] virtual Bytes free_memory(DeviceId device) = 0;

  // The calling thread's CUDA context, which any other call may change.
  [[nodiscard]] virtual void* current_context() noexcept = 0;
  virtual void restore_context(void* context) noexcept = 0;
  // True if the program has reset a started device. All that was made before is then void, but
  // may still be destroyed.
  [[nodiscard]] virtual bool was_reset() noexcept = 0;
  [[nodiscard]] virtual bool program_uses_devices() = 0;
  // The best way for the started devices to reach the program's arrays.
  [[nodiscard]] virtual HostAccess host_access() = 0;

  [[nodiscard]] virtual std::unique_ptr<DeviceMemory> allocate(DeviceId device, Bytes bytes) = 0;
  [[nodiscard]] virtual std::unique_ptr<SharedMemory> allocate_shared(DeviceId device,
                                                                      Bytes bytes) = 0;
  // `declined` if `device` cannot reach that memory.
  [[nodiscard]] virtual std::unique_ptr<DeviceMemory> open_shared(DeviceId device,
                                                                  const MemoryHandle& handle) = 0;
  [[nodiscard]] virtual std::unique_ptr<Pin> pin(AddressRange range) = 0;
  [[nodiscard]] virtual bool is_pinned(AddressRange range) = 0;
  [[nodiscard]] virtual std::unique_ptr<Stream> make_stream(DeviceId device) = 0;
  [[nodiscard]] virtual std::unique_ptr<Fft> make_fft(DeviceId device, const FftShape& shape) = 0;
  [[nodiscard]] virtual std::unique_ptr<ShardedFft> make_sharded_fft(
      std::span<const DeviceId> devices, const FftShape& shape) = 0;
};

// Leaves the thread's context as it was found.
class ContextGuard {
 public:
  explicit ContextGuard(Backend& backend) : backend_(backend), saved_(backend.current_context()) {}
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;
  ~ContextGuard() { backend_.restore_context(saved_); }

 private:
  Backend& backend_;
  void* saved_;
};

// Changes whenever the classes above do.
inline constexpr int backend_version = 6;

}  // namespace fftlift

// The plug-in's one export. Null if it was built for another version.
extern "C" fftlift::Backend* fftlift_open_backend(int version);
