// Every Library and Instance that has been found, so that equal ones are the same object.
#pragma once

#include <vector>

#include "fftw/library.h"
#include "process/objects.h"

namespace fftlift::fftw {

// A symbol that FFTW itself defines, and no look-alike does.
std::string core_marker(Precision precision);

// The first definition of each function in `scope`. `core` is the object that has fftw_execute,
// then what it needs. Call it with the objects fixed, which is also what guards the registry.
const Library& register_library(Precision precision, const std::vector<const LoadedObject*>& scope,
                                const std::vector<const LoadedObject*>& core);

}  // namespace fftlift::fftw
