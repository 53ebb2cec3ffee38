// Code that fftlift does not see may destroy a plan, and its address is nearly always the next
// plan's. So what fftlift knows of a handle counts only while the plan behind it looks the same.
#pragma once

#include <cstdint>

#include "fftw/library.h"

namespace fftlift::fftw {

enum class Fingerprint : std::uint64_t {};

// Of the transform and the arrays of a live plan. It only reads.
Fingerprint fingerprint_of(Vendor vendor, const void* plan);

}  // namespace fftlift::fftw
