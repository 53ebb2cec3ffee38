// What a process has measured late, for its relatives. Without fftlift, the parent would have
// measured once before it forked, so its children should not each do that again.
#pragma once

#include "fftw/library.h"

namespace fftlift::fftw {

// Each needs the planner. The first, which must come before the forks, may throw std::bad_alloc.
void open_shared_wisdom(const Library& library);
void import_shared_wisdom(const Library& library);
void export_shared_wisdom(const Library& library);

}  // namespace fftlift::fftw
