// The time that FFTW is expected to take.
#pragma once

#include "planner/model.h"
#include "planner/plan_reading.h"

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

// Of a plan that does this `work`, or else of a good plan. It errs towards too little, so that a
// tie stays with FFTW.
Seconds fftw_time(const Problem& problem, CpuPlan plan, const Machine& machine,
                  std::optional<CpuWork> work = {});

}  // namespace fftlift
