// The CUDA plug-in's entry point, its devices and its memory.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>

#include "core/text.h"
#include "cuda/ffts.h"
#include "cuda/program_scan.h"
#include "cuda/stream.h"
#include "system/files.h"

namespace fftlift::cuda {
namespace {

// Containers and some systems refuse IPC, with any of several errors.
void check_sharing(cudaError_t result) {
  if (result == cudaSuccess) return;
  cudaGetLastError();
  throw DeviceError(DeviceError::Cause::declined,
                    std::string("sharing GPU memory: ") + cudaGetErrorString(result));
}

class CudaMemory final : public SharedMemory {
 public:
  CudaMemory(const Context& context, Bytes bytes) : context_(context) {
    context_.enter();
    check(cudaMalloc(&data_, bytes.size()), "allocating GPU memory");
  }
  ~CudaMemory() override {
    if (context_.try_enter()) cudaFree(data_);
  }

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(data_); }
  [[nodiscard]] MemoryHandle handle() const override {
    context_.enter();
    cudaIpcMemHandle_t handle{};
    check_sharing(cudaIpcGetMemHandle(&handle, data_));
    return std::bit_cast<MemoryHandle>(handle);
  }

 private:
  const Context& context_;
  void* data_ = nullptr;
};

class OpenedMemory final : public DeviceMemory {
 public:
  OpenedMemory(const Context& context, const MemoryHandle& handle) : context_(context) {
    context_.enter();
    check_sharing(cudaIpcOpenMemHandle(&data_, std::bit_cast<cudaIpcMemHandle_t>(handle),
                                       cudaIpcMemLazyEnablePeerAccess));
  }
  ~OpenedMemory() override {
    if (context_.try_enter()) cuIpcCloseMemHandle(reinterpret_cast<CUdeviceptr>(data_));
  }

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(data_); }

 private:
  const Context& context_;
  void* data_ = nullptr;
};

class CudaPin final : public Pin {
 public:
  CudaPin(const Context& context, AddressRange range) : context_(context), range_(range) {
    context_.enter();
    check(cudaHostRegister(range.data(), range.bytes().size(), cudaHostRegisterPortable),
          "pinning host memory");
  }
  ~CudaPin() override {
    if (context_.try_enter()) cuMemHostUnregister(range_.data());
  }

 private:
  const Context& context_;
  AddressRange range_;
};

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "asking about the GPU");
  return value;
}

// Among the machines that CUDA 12 runs on, only those with NVLink-C2C have this.
bool uses_host_page_tables(int device) {
  return attribute(cudaDevAttrPageableMemoryAccessUsesHostPageTables, device) != 0;
}

DeviceInfo describe(int device) {
  std::array<char, 256> name{};
  std::array<char, 32> address{};
  std::size_t memory = 0;
  CUuuid uuid{};
  check(cuDeviceGetUuid_v2(&uuid, device), "asking about the GPU");
  check(cuDeviceGetName(name.data(), name.size(), device), "asking about the GPU");
  check(cuDeviceGetPCIBusId(address.data(), address.size(), device), "asking about the GPU");
  check(cuDeviceTotalMem(&memory, device), "asking about the GPU");
  const auto pci = [&](const char* file, double unknown) {
    const auto text = read_file("/sys/bus/pci/devices/" + lowered(address.data()) + "/" + file);
    return text ? static_cast<double>(std::strtol(text->c_str(), nullptr, 10)) : unknown;
  };
  constexpr double flops_per_clock = 128;  // of a multiprocessor; later ones do twice that
  const double flops = flops_per_clock * attribute(cudaDevAttrMultiProcessorCount, device) *
                       attribute(cudaDevAttrClockRate, device) * 1e3;
  const int major = attribute(cudaDevAttrComputeCapabilityMajor, device);
  const double float_flops = flops * (major >= 9 ? 2 : 1);
  // An idle card lowers its link's speed but not its width, and the port may be the slower end.
  const double gigatransfers = std::min(pci("max_link_speed", 0), pci("../max_link_speed", 1e3));
  constexpr Bandwidth nvlink_c2c{450e9};
  const Bandwidth pcie{gigatransfers * 1e9 * pci("current_link_width", 0) / 8};
  return {
      .name = name.data(),
      .memory = {static_cast<Index>(memory)},
      .architecture = 10 * major + attribute(cudaDevAttrComputeCapabilityMinor, device),
      .numa_node = static_cast<int>(pci("numa_node", -1)),
      .float_flops = float_flops,
      .double_flops = float_flops / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device),
      .link = uses_host_page_tables(device) ? nvlink_c2c : pcie,
      .uuid = std::string(uuid.bytes, sizeof uuid.bytes)};
}

class CudaBackend final : public Backend {
 public:
  std::vector<DeviceInfo> devices() override {
    int count = 0;
    check(cudaGetDeviceCount(&count), "starting CUDA");
    std::vector<DeviceInfo> infos(static_cast<std::size_t>(count));
    std::ranges::generate(infos, [device = 0]() mutable { return describe(device++); });
    return infos;
  }

  void start(DeviceId device) override {
    contexts_.try_emplace(device, device);
    reads_in_place_ = reads_in_place_ && uses_host_page_tables(static_cast<int>(device));
  }

  void stop(DeviceId device) noexcept override {
    if (const auto node = contexts_.extract(device)) node.mapped().release(program_links_cuda());
  }

  bool reach_peer(DeviceId device, DeviceId peer) override {
    if (device == peer) return true;
    int can = 0;
    check(cuDeviceCanAccessPeer(&can, static_cast<int>(device), static_cast<int>(peer)),
          "asking about the GPU");
    contexts_.at(device).enter();
    const CUresult result = can == 0 ? CUDA_ERROR_PEER_ACCESS_UNSUPPORTED
                                     : cuCtxEnablePeerAccess(contexts_.at(peer).handle(), 0);
    return result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  }

  Bytes free_memory(DeviceId device) override {
    contexts_.at(device).enter();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for free GPU memory");
    return {static_cast<Index>(free)};
  }

  void* current_context() noexcept override {
    CUcontext context = nullptr;
    cuCtxGetCurrent(&context);
    return context;
  }

  void restore_context(void* context) noexcept override {
    cuCtxSetCurrent(static_cast<CUcontext>(context));
  }

  bool was_reset() noexcept override {
    return !std::ranges::all_of(contexts_, [](const auto& each) { return each.second.is_alive(); });
  }

  bool program_uses_devices() override { return program_links_cuda(); }

  // A program that uses CUDA might pin or copy its own arrays, which a pin of ours would disturb.
  HostAccess host_access() override {
    if (reads_in_place_) return HostAccess::in_place;
    return program_links_cuda() ? HostAccess::staged : HostAccess::pinned;
  }

  std::unique_ptr<DeviceMemory> allocate(DeviceId device, Bytes bytes) override {
    return std::make_unique<CudaMemory>(contexts_.at(device), bytes);
  }

  // A handle gives away whole blocks of this size, with whatever else is in them.
  std::unique_ptr<SharedMemory> allocate_shared(DeviceId device, Bytes bytes) override {
    return std::make_unique<CudaMemory>(contexts_.at(device), round_up(bytes, 2_MiB));
  }

  std::unique_ptr<DeviceMemory> open_shared(DeviceId device, const MemoryHandle& handle) override {
    return std::make_unique<OpenedMemory>(contexts_.at(device), handle);
  }

  std::unique_ptr<Pin> pin(AddressRange range) override {
    return std::make_unique<CudaPin>(contexts_.begin()->second, range);
  }

  bool is_pinned(AddressRange range) override {
    contexts_.begin()->second.enter();
    unsigned type = 0;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    std::array which{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                     CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, 3> values{&type, &start, &size};
    return cuPointerGetAttributes(which.size(), which.data(), values.data(), range.begin) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_HOST && AddressRange{start, start + size}.contains(range);
  }

  std::unique_ptr<Stream> make_stream(DeviceId device) override {
    return cuda::make_stream(contexts_.at(device));
  }

  std::unique_ptr<Fft> make_fft(DeviceId device, const FftShape& shape) override {
    return std::make_unique<CudaFft>(contexts_.at(device), shape);
  }

  std::unique_ptr<ShardedFft> make_sharded_fft(std::span<const DeviceId> devices,
                                               const FftShape& shape) override {
    std::vector<const Context*> contexts;
    for (const DeviceId device : devices) contexts.push_back(&contexts_.at(device));
    return std::make_unique<CudaShardedFft>(std::move(contexts), shape);
  }

 private:
  std::map<DeviceId, Context> contexts_;  // complete before a second thread sees the backend
  bool reads_in_place_ = true;
};

}  // namespace
}  // namespace fftlift::cuda

fftlift::Backend* fftlift_open_backend(int version) {
  return version == fftlift::backend_version ? new fftlift::cuda::CudaBackend : nullptr;
}
