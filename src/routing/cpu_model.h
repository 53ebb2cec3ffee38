// The time that FFTW is expected to take.
#pragma once

#include "routing/machine.h"
#include "routing/plan_reading.h"

namespace fftlift {

// How the CPU would run a plan.
struct CpuPlan {
  int threads = 1;
  bool measured = false;
  bool mkl = false;
  bool threads_sleep = true;  // as FFTW's own do between loops; OpenMP's spin
};

// True if one core is sure to be done before a GPU would be.
bool is_too_small_for_a_gpu(const Problem& problem);

// Of a plan that does this `work`, or else of a good plan.
Times fftw_times(const Problem& problem, CpuPlan plan, const Machine& machine,
                 const std::optional<CpuWork>& work = {});

// Of the threads, in all parallel loops, in units of Profile::thread_wake.
double waking(const CpuWork& work, bool threads_sleep, const Weights& weights);

}  // namespace fftlift
