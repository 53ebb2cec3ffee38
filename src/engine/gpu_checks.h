// Trying GPUs on known data, before they are given the program's.
#pragma once

#include "engine/gpu.h"

namespace fftlift {

// Runs one of fftlift's own kernels. Throws DeviceError if the GPU cannot, or gets it wrong.
void check_kernels(Backend& backend, DeviceId id);

// Between each pair, in each way that cufftXt and resident arrays use. NVIDIA documents that such
// transfers can lose data, with no error, under an IOMMU that translates addresses.
bool peers_carry_data(Backend& backend, const Gpus& gpus);

}  // namespace fftlift
