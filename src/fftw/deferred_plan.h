// The measuring that a plan skipped on its way to a GPU, to be done if it runs on the CPU after
// all.
#pragma once

#include "fftw/client.h"

namespace fftlift::fftw {

// Any thread may use it. Make it, and destroy it, inside a PlannerUse.
class DeferredPlan {
 public:
  // False if a plan that is made now could not be measured later.
  static bool is_possible(const Library& library, const Problem& problem, const Arrays& arrays);

  // Notes the planner's present settings. `problem` must outlive it.
  DeferredPlan(const Library& library, const Problem& problem, const Arrays& arrays,
               unsigned flags);

  // Null until it has been measured. It suits the arrays that the program's plan does.
  [[nodiscard]] const OwnedPlan* measured() const { return is_measured_ ? &*plan_ : nullptr; }

  // Measures on scratch arrays, unless memory is short. The caller has the planner, and cannot be
  // cancelled.
  void measure_while_planning() noexcept;
  // The same at any other time, unless the planner stays in use.
  void measure();
  // Measures once it is clear that the CPU's turn was not a single one.
  void note_cpu_execute();

 private:
  const Library& library_;
  const Problem& problem_;
  Arrays arrays_;
  unsigned flags_;
  int threads_;
  double time_limit_;
  std::atomic<std::size_t> cpu_executes_{0};
  std::optional<OwnedPlan> plan_;
  std::atomic<bool> is_measured_{false};
};

}  // namespace fftlift::fftw
