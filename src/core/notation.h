// One line of text for a problem, the same in logs, reports, tests and benchmarks:
//   c2c:256x256x256   r2c:4096,batch=8192,float   dct2+dst1:512x511,inplace
#pragma once

#include <string>
#include <string_view>

#include "core/problem.h"

namespace fftlift {

std::string to_text(const Problem& problem);

// Throws BadInput.
// `ranks` is for an fftw_mpi problem that does not give its own.
Problem parse_problem(std::string_view text, std::optional<Index> ranks = {});

}  // namespace fftlift
