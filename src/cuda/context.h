// CUDA's errors, and the contexts that the plug-in works in.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>

#include "device/backend.h"

namespace fftlift::cuda {

// Each throws the DeviceError that its result stands for.
void check(cudaError_t result, const char* doing);
void check(CUresult result, const char* doing);
void check(cufftResult result, const char* doing);

// A device's primary context, which the program shares and may reset. cufftXt can use no other.
class Context {
 public:
  explicit Context(DeviceId device);

  [[nodiscard]] DeviceId device() const { return device_; }
  [[nodiscard]] CUcontext handle() const { return handle_; }
  void enter() const;
  [[nodiscard]] bool is_alive() const noexcept;
  // For destructors: false if there is nothing left to destroy.
  [[nodiscard]] bool try_enter() const noexcept;
  // Frees the context, unless the program has, or may have, a use for it.
  void release(bool program_uses_cuda) const noexcept;

 private:
  DeviceId device_;
  CUcontext handle_ = nullptr;
  unsigned long long id_ = 0;
  int was_active_ = 0;
};

}  // namespace fftlift::cuda
