// Expected times, from arithmetic alone: no route depends on a race.
#pragma once

#include "core/box.h"
#include "planner/profile.h"
#include "planner/schedule.h"

namespace fftlift {

struct Machine {
  Profile profile{};
  int cores = 1;
  int copy_threads = 1;
  double links = 1;  // that this process has to itself: less than 1 if ranks share a GPU
};

// The n log2 n of the complex transform that is as much work, with `penalty(p)` for an axis whose
// largest prime factor is p.
double butterflies(const Problem& problem, double (*penalty)(Index prime));
// Read plus written.
Bytes traffic_of(const Problem& problem);

// `pinned` arrays need no copy threads where their runs are long enough.
Seconds gpu_time(const Schedule& schedule, bool pinned, const Machine& machine);

inline constexpr Bytes smallest_pin = 64_KiB;
// The least of an array that gets a chunk, or a copy thread, of its own.
inline constexpr Bytes smallest_chunk = 256_KiB;

// True if DMA straight from or to pinned memory would move this box well.
bool suits_dma(const HostBox& box);

// The faster of one GPU and all of them, or all of them if `use_all`.
Schedule choose_schedule(const Problem& problem, const Limits& limits, bool use_all,
                         const Machine& machine);

}  // namespace fftlift
