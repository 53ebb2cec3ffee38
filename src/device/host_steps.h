// Steps, pointwise work and reductions on host memory.
#pragma once

#include <cstddef>

#include "core/pointwise.h"
#include "core/step.h"

namespace fftlift {

void run_on_host(const Step& step, const std::byte* from, std::byte* to);
void run_on_host(const Pointwise& work);
Scalar run_on_host(const Reduction& work);

}  // namespace fftlift
