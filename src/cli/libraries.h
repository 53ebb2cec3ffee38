// Libraries with FFTW's ABI, as the benchmarks call them.
#pragma once

#include <filesystem>

#include "fftw/client.h"

namespace fftlift::cli {

// Loads the files apart from all else in the process. Throws std::runtime_error.
fftw::Client open_libraries(const std::vector<std::string>& files);
// The same library, for one thread, with no second search for any function.
fftw::Client with_cached_lookups(fftw::Client library);

// The CUDA plug-in, or that library of its, which has this symbol. Throws DeviceError.
std::filesystem::path cuda_file(const char* symbol);

}  // namespace fftlift::cli
