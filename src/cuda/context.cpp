#include "cuda/context.h"

namespace fftlift::cuda {
namespace {

using Cause = DeviceError::Cause;

[[noreturn]] void fail(Cause cause, const char* doing, const std::string& why) {
  throw DeviceError(cause, std::string(doing) + ": " + why);
}

}  // namespace

void check(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would seem to fail
  fail(result == cudaErrorMemoryAllocation ? Cause::no_memory : Cause::lost, doing,
       cudaGetErrorString(result));
}

void check(CUresult result, const char* doing) {
  if (result == CUDA_SUCCESS) return;
  const char* why = "unknown error";
  cuGetErrorString(result, &why);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Cause::no_memory : Cause::lost, doing,
       why == nullptr ? "unknown error" : why);
}

void check(cufftResult result, const char* doing) {
  if (result == CUFFT_SUCCESS) return;
  if (result == CUFFT_ALLOC_FAILED) fail(Cause::no_memory, doing, "out of memory");
  fail(Cause::lost, doing, "cuFFT error " + std::to_string(result));
}

Context::Context(DeviceId device) : device_(device) {
  unsigned flags = 0;
  check(cuDevicePrimaryCtxGetState(static_cast<int>(device), &flags, &was_active_),
        "starting the GPU");
  check(cudaSetDevice(static_cast<int>(device)), "starting the GPU");
  check(cuCtxGetCurrent(&handle_), "starting the GPU");
  check(cuCtxGetId(handle_, &id_), "starting the GPU");
}

void Context::enter() const { check(cuCtxSetCurrent(handle_), "selecting the GPU"); }

// A reset keeps the handle, and changes the id.
bool Context::is_alive() const noexcept {
  unsigned long long id = 0;
  return cuCtxGetId(handle_, &id) == CUDA_SUCCESS && id == id_;
}

bool Context::try_enter() const noexcept {
  return is_alive() && cuCtxSetCurrent(handle_) == CUDA_SUCCESS;
}

// Our CUDA runtime holds a reference that only a reset drops.
void Context::release(bool program_uses_cuda) const noexcept {
  if (was_active_ == 0 && !program_uses_cuda && try_enter()) cudaDeviceReset();
}

}  // namespace fftlift::cuda
