#pragma once

#include <optional>
#include <string>

namespace fftlift {

// Why starting CUDA could take from the program what its resource limits leave it. If the user has
// `insisted` on a GPU, it is enough that CUDA's share is a small one.
std::optional<std::string> why_limits_forbid_cuda(bool insisted);

}  // namespace fftlift
