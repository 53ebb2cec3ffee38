#pragma once

#include "core/problem.h"
#include "transfer/copy_threads.h"

namespace fftlift {

// For an r2c, turns the spectra of real rows taken as complex pairs into the rows' own half
// spectra. For a c2r, the reverse. Both sides are complex, and may be the same array.
void fold_spectra(const Problem& rows, const Planes& from, const Planes& to,
                  CopyThreads& copy_threads);

}  // namespace fftlift
