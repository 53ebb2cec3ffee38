// Keeping fftlift's work and the program's thread state apart.
//
// An asynchronous cancellation that unwinds a frame with a destructor ends the process. So these
// are functions and not guard objects, and an execute has no destructor outside of them.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "core/function_ref.h"

namespace fftlift {

// Holds back cancellation, and keeps errno. `work` must not throw.
void uncancellable(FunctionRef<void()> work);

// Also holds back signals, so that no handler exits or jumps out of `work`, and keeps the program's
// floating-point traps, flags and rounding out of it. Threads that start meanwhile, CUDA's too,
// inherit the mask and never take the program's signals. Every Mutex is taken under this.
void shielded(FunctionRef<void()> work);

// As `shielded`, for work that may throw and can be done without. False if it threw.
bool succeeds(FunctionRef<void()> work);

// True while this thread is in `shielded`, and so does fftlift's work and not the program's.
bool is_shielded();

// The same of any thread, and whether it came from the program's own dlopen.
enum class Shield : std::uint8_t { none, outside_loader, inside_loader };
Shield shield_of(pid_t thread);

}  // namespace fftlift
