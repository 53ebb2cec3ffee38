#pragma once

#include "sim/world.h"

namespace fftlift::sim {

// Call each under the world's lock. New memory is poisoned with NaNs.
std::unique_ptr<DeviceMemory> allocate(World& world, DeviceId device, Bytes bytes);
std::unique_ptr<SharedMemory> allocate_shared(World& world, DeviceId device, Bytes bytes);
std::unique_ptr<DeviceMemory> open_shared(World& world, DeviceId device,
                                          const MemoryHandle& handle);

}  // namespace fftlift::sim
