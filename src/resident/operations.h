// Work on resident arrays where they lie.
#pragma once

#include <fftlift/fftlift.h>

#include "core/step.h"
#include "resident/array.h"

namespace fftlift::resident {

// Returns the GPUs used, or 0, with the input whole, if the arrays must go through the host.
int transform_in_shards(const Call& call, Array& in, Array& out);

// Only the formula and coefficients of `work` are read. Throws Failure if the arrays do not match.
void apply(Pointwise work, Array& z, Array& x, Array& y);

// The program may write through what this returns.
std::vector<fftlift_shard> expose_shards(Array& array);

}  // namespace fftlift::resident
