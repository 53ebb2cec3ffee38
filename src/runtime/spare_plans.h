// FFTW can take far longer to make even an estimated plan than to run it. So a few plans outlive
// their destruction, for programs that plan again for each call.
#pragma once

#include <vector>

#include "runtime/plan_table.h"

namespace fftlift {

class SparePlans {
 public:
  SparePlans();

  // Returns the handle that FFTW should now destroy: this one, an older one, or null.
  void* keep(void* handle, std::unique_ptr<Plan> plan);
  // A handle that FFTW's new-array calls can execute as `plan`, or null.
  void* take(Plan& plan);
  std::vector<void*> take_all(Precision precision);

 private:
  struct Spare {
    void* handle;
    std::unique_ptr<Plan> plan;
  };

  std::array<std::vector<Spare>, 2> spares_;  // by precision, the oldest first
};

}  // namespace fftlift
