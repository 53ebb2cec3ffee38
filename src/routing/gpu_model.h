// The time that a GPU is expected to take, and the rules of moving bytes that it rests on.
#pragma once

#include "core/box.h"
#include "routing/machine.h"

namespace fftlift {

struct GpuCost {
  Times times{};
  Index passes = 0;  // each with its own cuFFT plans; none if no GPU can run the problem
};

GpuCost gpu_cost(const Schedule& schedule, const Machine& machine);

inline constexpr Bytes smallest_pin = 64_KiB;
// The least of an array that gets a chunk, or a copy thread, of its own.
inline constexpr Bytes smallest_chunk = 256_KiB;

// True if DMA straight from or to pinned memory would move this box well.
bool suits_dma(const HostBox& box);

// The faster of one GPU and all of them, or all of them in mode gpu.
Schedule choose_schedule(const Problem& problem, const Limits& limits, Mode mode,
                         const Machine& machine);

}  // namespace fftlift
