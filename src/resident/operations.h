// Work on resident arrays where they lie. Each call needs the resident lock, and throws Failure.
#pragma once

#include <fftlift/fftlift.h>

#include "resident/array.h"

namespace fftlift::resident {

// An operand that the formula lacks is an empty Field. One that is not a vector field serves each
// component, and one with lengths of 1 is repeated along those axes.
void assign(const Assignment<Field>& assignment);

// Over all components. Only a dot product has a `y`, which is repeated in the same ways.
Scalar reduce(ReductionKind kind, const Field& x, const Field& y = {}, double scale = 1);
double norm(const Field& x);

// The program may write through what this returns. With --verify, it is not the host's array.
std::vector<fftlift_shard> expose_shards(ResidentArray& array, bool verifies);

}  // namespace fftlift::resident
