#pragma once

#include "cuda/context.h"

namespace fftlift::cuda {

std::unique_ptr<Stream> make_stream(const Context& context);

}  // namespace fftlift::cuda
