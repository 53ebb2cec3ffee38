#include "cuda/ffts.h"

#include <algorithm>

namespace fftlift::cuda {
namespace {

cufftType type_of(const FftShape& shape) {
  const bool single = shape.precision == Precision::f32;
  if (shape.kind == Kind::r2c) return single ? CUFFT_R2C : CUFFT_D2Z;
  if (shape.kind == Kind::c2r) return single ? CUFFT_C2R : CUFFT_Z2D;
  return single ? CUFFT_C2C : CUFFT_Z2Z;
}

}  // namespace

CufftPlan::CufftPlan(std::vector<const Context*> contexts, const FftShape& shape)
    : contexts_(std::move(contexts)) {
  contexts_[0]->enter();
  check(cufftCreate(&handle_), "creating a cuFFT plan");
  const cufftResult result = make(shape);
  if (result == CUFFT_SUCCESS) return;
  destroy();
  // cuFFT calls it an internal error when there is no room for its kernels.
  constexpr Bytes room_for_kernels = 64_MiB;
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "planning with cuFFT");
  const bool no_memory = result == CUFFT_ALLOC_FAILED || free < room_for_kernels.size();
  throw DeviceError(no_memory ? DeviceError::Cause::no_memory : DeviceError::Cause::declined,
                    no_memory ? "no GPU memory for a cuFFT plan"
                              : "cuFFT declines it with error " + std::to_string(result));
}

cufftResult CufftPlan::make(const FftShape& shape) {
  std::vector<int> devices;
  devices.reserve(contexts_.size());
  for (const Context* context : contexts_) devices.push_back(static_cast<int>(context->device()));
  const bool sharded = devices.size() > 1;
  cufftResult result = cufftSetAutoAllocation(handle_, 0);
  if (result == CUFFT_SUCCESS && sharded) {
    result = cufftXtSetGPUs(handle_, static_cast<int>(devices.size()), devices.data());
  }
  if (result != CUFFT_SUCCESS) return result;

  std::vector<long long> lengths(shape.lengths.begin(), shape.lengths.end());
  // Without embeds, cuFFT takes real rows as padded in place and unpadded otherwise.
  std::vector<long long> real = lengths;
  std::vector<long long> complex = lengths;
  real.back() = shape.real_pitch();
  complex.back() = shape.complex_columns();
  const bool embeds = shape.padded && !sharded;
  const auto embed = [&](Kind real_side) {
    return embeds ? (shape.kind == real_side ? real : complex).data() : nullptr;
  };
  const auto distance = [&](Kind real_side) {
    return shape.rows() / shape.batch * (shape.kind == real_side ? real : complex).back();
  };
  std::vector<std::size_t> work(devices.size());
  result = cufftMakePlanMany64(handle_, static_cast<int>(lengths.size()), lengths.data(),
                               embed(Kind::r2c), 1, distance(Kind::r2c), embed(Kind::c2r), 1,
                               distance(Kind::c2r), type_of(shape), shape.batch, work.data());
  work_size_ = {static_cast<Index>(std::ranges::max(work))};
  return result;
}

void CufftPlan::destroy() noexcept {
  if (std::ranges::all_of(contexts_, &Context::is_alive) && contexts_[0]->try_enter()) {
    cufftDestroy(handle_);
  }
}

void CudaFft::enqueue(Direction direction, std::byte* from, std::byte* to, std::byte* work,
                      cudaStream_t stream) {
  const std::scoped_lock lock(mutex_);
  check(cufftSetStream(plan_.handle(), stream), "setting cuFFT's stream");
  if (work_size() > Bytes{}) {
    check(cufftSetWorkArea(plan_.handle(), work), "setting cuFFT's work area");
  }
  check(cufftXtExec(plan_.handle(), from, to, static_cast<int>(direction)), "running cuFFT");
}

CudaShardedFft::CudaShardedFft(std::vector<const Context*> contexts, const FftShape& shape)
    : plan_(std::move(contexts), shape), shape_(shape) {
  if (shape.lengths.size() > 1) return;
  cufftXt1dFactors factors{};
  check(cufftXtQueryPlan(plan_.handle(), &factors, CUFFT_QUERY_1D_FACTORS), "querying cufftXt");
  strings_ = {factors.factor1, factors.stringCount};
}

// The descriptor only points at the caller's memory, so one pool serves every route.
void CudaShardedFft::execute(std::span<std::byte* const> shards, std::span<std::byte* const> work,
                             Order order, Direction direction) {
  const auto& contexts = plan_.contexts();
  cudaXtDesc memory{};
  memory.nGPUs = static_cast<int>(shards.size());
  for (std::size_t i = 0; i < shards.size(); ++i) {
    memory.GPUs[i] = static_cast<int>(contexts[i]->device());
    memory.data[i] = shards[i];
    memory.size[i] = shape_.shard_bytes(std::ssize(shards), static_cast<Index>(i)).size();
  }
  cudaLibXtDesc descriptor{};
  descriptor.descriptor = &memory;
  descriptor.library = LIB_FORMAT_CUFFT;
  descriptor.subFormat =
      order == Order::natural ? CUFFT_XT_FORMAT_INPLACE : CUFFT_XT_FORMAT_INPLACE_SHUFFLED;
  std::vector<void*> areas(work.begin(), work.end());
  contexts[0]->enter();
  check(cufftXtSetWorkArea(plan_.handle(), areas.data()), "setting cufftXt's work areas");
  check(
      cufftXtExecDescriptor(plan_.handle(), &descriptor, &descriptor, static_cast<int>(direction)),
      "running cufftXt");
  for (const Context* context : contexts) {
    context->enter();
    check(cudaDeviceSynchronize(), "running cufftXt");
  }
}

}  // namespace fftlift::cuda
