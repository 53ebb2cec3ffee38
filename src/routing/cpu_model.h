// The time that FFTW, or whichever library would have run, is expected to take.
#pragma once

#include "routing/machine.h"
#include "routing/plan_reading.h"

namespace fftlift {

// The Python package knows these by their numbers.
enum class CpuLibrary : std::uint8_t { fftw, mkl, numpy, scipy };
inline constexpr std::array cpu_library_names{"FFTW", "MKL", "NumPy", "SciPy"};

// How the CPU would run a plan.
struct CpuPlan {
  int threads = 1;
  bool measured = false;
  CpuLibrary library = CpuLibrary::fftw;
  bool threads_sleep = true;  // as FFTW's own do between loops; OpenMP's spin
};

// In elements, whatever the kind and the lengths.
inline constexpr Index always_too_small = 1024;
// True if one core is sure to be done before a GPU would be.
bool is_too_small_for_a_gpu(const Problem& problem);

// Of these `workers`, those that SciPy finds work for. It never divides one row.
int busy_workers(const Problem& problem, int workers);

// Of a plan that does this `work`, or else of a good plan.
Times fftw_times(const Problem& problem, CpuPlan plan, const Machine& machine,
                 const std::optional<CpuWork>& work = {});

// Of the threads, in all parallel loops, in units of Profile::thread_wake.
double waking(const CpuWork& work, bool threads_sleep, const Weights& weights);

}  // namespace fftlift
