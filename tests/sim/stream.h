#pragma once

#include "sim/world.h"

namespace fftlift::sim {

std::unique_ptr<Stream> make_stream(World& world, DeviceId device);
std::unique_ptr<Fft> make_fft(DeviceId device, const FftShape& shape);

}  // namespace fftlift::sim
