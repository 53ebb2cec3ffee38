#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace fftlift {

// By its file's name: true for what the CUDA plug-in and the driver load.
inline bool is_cuda_library(std::string_view name) {
  constexpr std::array stems{"libcuda.so", "libcufft", "libnvJitLink", "libnvrtc", "libnvidia-"};
  return std::ranges::any_of(stems, [&](const char* stem) { return name.starts_with(stem); });
}

}  // namespace fftlift
