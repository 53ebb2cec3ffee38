// The stand-ins of libc.cpp, for a process that has opened fftlift with dlopen. The loader gives
// them no calls then, so each module's imports are pointed at them.
#pragma once

namespace fftlift::abi {

// For the modules that are new since the last call. It does nothing if the loader has seen to it.
void bind_libc_imports();
// Whether that has ever had work to do.
bool has_bound_libc_imports();

}  // namespace fftlift::abi
