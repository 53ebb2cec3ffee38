// FFTW can take longer to make even an estimated plan than a GPU takes to run it. So a few plans of
// routed problems outlive their destruction, for programs that plan again for each call.
#pragma once

#include <deque>

#include "runtime/plan_table.h"

namespace fftlift {

class SparePlans {
 public:
  // Returns the handle that FFTW should now destroy: this one, an older one, or null.
  void* keep(void* handle, const Plan& plan);
  // A handle that FFTW's new-array calls can execute as `plan`, or null.
  void* take(const Plan& plan);
  std::vector<void*> take_all(Precision precision);

 private:
  struct Spare {
    void* handle;
    Plan plan;
  };

  std::array<std::deque<Spare>, 2> spares_;  // by precision, the oldest first
};

}  // namespace fftlift
