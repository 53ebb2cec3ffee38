// The MPI that the program has loaded, through the plug-in for its ABI.
#pragma once

#include "distributed/mpi.h"

namespace fftlift::distributed {

struct MpiLibrary {
  Mpi* calls = nullptr;
  std::string why_none{};
};

// The first call loads the plug-in, and must be shielded.
const MpiLibrary& mpi_library();

}  // namespace fftlift::distributed
