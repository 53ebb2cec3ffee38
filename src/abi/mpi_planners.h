// fftlift exports none of fftw_mpi's functions, as most programs have no such library. It points
// each module's imports of the planners at stand-ins. The executes all end in fftw_execute_r2r.
#pragma once

#include <string_view>

namespace fftlift::abi {

// Call it whenever libraries may have been loaded.
void bind_mpi_planners();

bool is_mpi_planner(std::string_view symbol);
// What dlsym should give in place of `found`.
void* routed_mpi_planner(std::string_view symbol, void* found);

}  // namespace fftlift::abi
