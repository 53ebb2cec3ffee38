// The time that a GPU is expected to take.
#pragma once

#include "routing/machine.h"

namespace fftlift {

struct GpuCost {
  Times times{};
  Index passes = 0;  // each with its own cuFFT plans; none if no GPU can run the problem
};

// Of the transform alone, spread over this many GPUs.
Seconds gpu_compute_time(const Problem& problem, double gpus, const Machine& machine);
GpuCost gpu_cost(const Schedule& schedule, const Machine& machine);

// The faster of one GPU and all of them, or all of them in mode gpu.
Schedule choose_schedule(const Problem& problem, const Limits& limits, Mode mode,
                         const Machine& machine);

}  // namespace fftlift
