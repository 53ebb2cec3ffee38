#pragma once

#include <memory>
#include <string>

#include "device/backend.h"

namespace fftlift {

// Opens the plug-in at `path`, or the CUDA one if that is empty. Throws DeviceError.
std::unique_ptr<Backend> load_backend(const std::string& path);

}  // namespace fftlift
