#pragma once

#include <atomic>
#include <cstddef>

namespace fftlift::resident {

// While there are none, an execute costs one load on their account.
inline constinit std::atomic<std::size_t> attached_arrays{0};

}  // namespace fftlift::resident
