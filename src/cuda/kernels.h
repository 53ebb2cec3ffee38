#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "core/pointwise.h"
#include "core/step.h"

namespace fftlift::cuda {

cudaError_t launch(const Step& step, const std::byte* from, std::byte* to, cudaStream_t stream);
cudaError_t launch(const Pointwise& work, cudaStream_t stream);
cudaError_t launch(const Reduction& work, std::byte* scratch, cudaStream_t stream);

}  // namespace fftlift::cuda
