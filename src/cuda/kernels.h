#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "core/step.h"

namespace fftlift::cuda {

cudaError_t launch(const Step& step, const std::byte* from, std::byte* to, cudaStream_t stream);
cudaError_t launch(const Pointwise& work, const std::byte* x, const std::byte* y, std::byte* z,
                   cudaStream_t stream);

}  // namespace fftlift::cuda
