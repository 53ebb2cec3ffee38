#pragma once

#include <optional>

#include "planner/schedule.h"

namespace fftlift {

// Cuts a pass's batch into tiles that fit the GPUs, or shards each member. Nothing if neither fits.
std::optional<Tiling> choose_tiling(Pass pass, const Limits& limits);

// True if cufftXt is known to take one member of `problem` on this many GPUs.
bool can_shard(const Problem& problem, int gpus);

}  // namespace fftlift
