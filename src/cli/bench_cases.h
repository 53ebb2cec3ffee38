// What `fftlift bench` times.
#pragma once

#include "cli/commands.h"
#include "core/problem.h"

namespace fftlift::cli {

// How a program uses its plan.
struct Habits {
  bool estimate = false;
  bool fresh = false;
  bool replan = false;
  bool fftw_malloc = false;
  bool fortran = false;

  [[nodiscard]] std::vector<std::string> words() const;
};

struct Case {
  Problem problem;
  Habits habits;
};

// `ranks` is for fftw_mpi problems that do not give their own.
std::vector<Case> cases_for(const BenchSettings& settings, Index ranks = 1);

}  // namespace fftlift::cli
