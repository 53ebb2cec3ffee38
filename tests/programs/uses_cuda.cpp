// A program with CUDA work of its own, which fftlift must not disturb.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "cases.h"

namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

void transform(const char* label, double* array, int length) {
  fftw_plan plan =
      fftw_plan_dft_1d(length, as_complex(array), as_complex(array), FFTW_FORWARD, FFTW_ESTIMATE);
  for (unsigned turn = 1; turn < 7; ++turn) {
    std::ranges::copy(noise(2 * static_cast<std::size_t>(length), turn), array);
    fftw_execute(plan);
    show(label, array, 50);
  }
  fftw_destroy_plan(plan);
}

}  // namespace

int main() {
  constexpr int length = 1 << 16;
  constexpr std::size_t bytes = sizeof(fftw_complex) * length;
  std::vector<double> array(2UL * length);
  cuInit(0);
  transform("before", array.data(), length);
  state("no_context", current_context() == nullptr ? 1 : 0);

  state("pins_it_itself", cudaHostRegister(array.data(), bytes, cudaHostRegisterDefault));
  transform("registered", array.data(), length);
  state("unpins", cudaHostUnregister(array.data()));
  transform("unregistered", array.data(), length);

  CUcontext own = nullptr;
#if CUDA_VERSION >= 13000
  state("own_context", cuCtxCreate(&own, nullptr, 0, 0));
#else
  state("own_context", cuCtxCreate(&own, 0, 0));
#endif
  transform("in_own_context", array.data(), length);
  state("context_kept", current_context() == own ? 1 : 0);
  cuCtxDestroy(own);

  for (int round = 0; round < 2; ++round) {
    cudaSetDevice(0);
    state("reset", cudaDeviceReset());
    transform("after_reset", array.data(), length);
    void* pinned = nullptr;
    state("allocates", cudaMallocHost(&pinned, bytes));
    transform("pinned", static_cast<double*>(pinned), length);
    state("no_error", cudaDeviceSynchronize() + cudaGetLastError());
  }
}
