// FFTW's planner is for one thread at a time, and the program sees to that among its own. fftlift
// must also use it when the program does not expect that, so it waits for a moment when no thread
// of the program is in it, and keeps them out until it is done.
//
// The program's threads never wait here for each other. One that has left the planner by longjmp,
// or was in it at a fork, stays counted, and rightly: that planner is no longer sound.
#pragma once

#include <functional>

#include "fftw/library.h"

namespace fftlift::fftw {

// Around each of the program's calls that uses the planner. They may nest.
class PlannerUse {
 public:
  explicit PlannerUse(Instance& instance);
  PlannerUse(const PlannerUse&) = delete;
  PlannerUse& operator=(const PlannerUse&) = delete;
  ~PlannerUse();

 private:
  Instance& instance_;
  ReentrantLock::Hold turn_;
};

// Has FFTW itself count the planning that fftlift does not see, such as fftw_mpi's. If the program
// has set FFTW's hooks, its own lock in them does that job.
void count_unseen_planning(const Library& library);

// Runs `work`, which must not throw, at such a moment, if one comes soon. It runs on a helper
// thread, so that it needs no stack here, and ends well even if a signal handler jumps out of this
// call.
void with_planner_idle(Instance& instance, std::function<void()> work);

}  // namespace fftlift::fftw
