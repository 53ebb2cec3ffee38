// All attached arrays of the process.
#pragma once

#include "core/function_ref.h"
#include "resident/array.h"
#include "resident/attached.h"
#include "runtime/runtime.h"

namespace fftlift::resident {

struct Residence;

// Sole use of the arrays, and of the engine that they are on. Make it shielded, on a large stack.
// Its functions throw Failure.
class Visit {
 public:
  explicit Visit(bool starts_engine = false);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  void attach(void* host, const Geometry& geometry);
  void release(const void* host);
  Array& array(const void* host);
  std::vector<Array*> arrays_over(const std::vector<AddressRange>& ranges);
  // Copies each array that only a GPU holds to the host, and keeps later ones there too.
  void leave_gpus();

 private:
  Residence& all_;
  ResidentLock lock_;
  std::optional<Lifecycle::Access> engine_;
};

// True if any attached array lies in one of the ranges.
bool touches_any(const std::vector<AddressRange>& ranges);

// For a plan whose arrays may be resident. False if they are now on the host, and it has yet to
// run. The caller must be shielded.
bool execute(const Plan& plan, const Arrays& arrays);

}  // namespace fftlift::resident
