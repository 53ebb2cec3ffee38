// What other code may ask about attached arrays without a lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace fftlift::resident {

// While there are none, an execute costs one load on their account.
inline constinit std::atomic<std::size_t> attached_arrays{0};
// In bytes. A smaller block of memory holds no attached array.
inline constinit std::atomic<std::size_t> smallest_attached{SIZE_MAX};

}  // namespace fftlift::resident
