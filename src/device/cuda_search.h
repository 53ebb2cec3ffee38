// Which CUDA plug-in fits this machine's driver, and where its cuFFT is.
#pragma once

namespace fftlift {

// Such as 12040 for a driver that runs CUDA up to 12.4. Throws DeviceError if there is none.
int cuda_driver_version();

// The handle of the first plug-in whose cuFFT is found. Throws DeviceError, which says what is
// missing. Nothing is ever closed: CUDA does not survive being unloaded.
void* open_cuda_plugin();

}  // namespace fftlift
