#pragma once

#include "sim/world.h"

namespace fftlift::sim {

std::unique_ptr<ShardedFft> make_sharded_fft(World& world, Index shards, const FftShape& shape);

}  // namespace fftlift::sim
