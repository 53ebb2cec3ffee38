// A plan that goes to a GPU is not measured, so FFTW has no wisdom for it. A program that saves its
// wisdom must still get that plan under FFTW_WISDOM_ONLY, and one that never planned it must not.
// So the skipped measuring leaves a mark in FFTW's own wisdom: a tiny plan whose stride is a hash
// of the problem. FFTW then exports, imports and forgets the mark with all the rest.
#pragma once

#include "core/problem.h"
#include "fftw/library.h"

namespace fftlift::fftw {

// Both use the planner.
void mark_as_measured(const Library& library, const Problem& problem, unsigned flags);
// True if it was marked with at least the rigor that `flags` ask for.
bool is_marked_as_measured(const Library& library, const Problem& problem, unsigned flags);

// True if any problem has been marked, here or in wisdom that was imported.
bool has_any_mark(const Library& library);

}  // namespace fftlift::fftw
