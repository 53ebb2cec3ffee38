// The simulated cuFFT: right on the input that cuFFT documents, and wrong where cuFFT is.
#pragma once

#include "core/fft_shape.h"

namespace fftlift::sim {

void transform(const FftShape& shape, Direction direction, std::byte* from, std::byte* to);

}  // namespace fftlift::sim
