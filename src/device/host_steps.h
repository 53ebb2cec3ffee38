// Steps and pointwise work on host memory.
#pragma once

#include <cstddef>

#include "core/step.h"

namespace fftlift {

void run_on_host(const Step& step, const std::byte* from, std::byte* to);
void run_on_host(const Pointwise& work, const std::byte* x, const std::byte* y, std::byte* z);

}  // namespace fftlift
