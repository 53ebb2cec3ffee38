// The real FFTW as one caller sees it. A process may hold several, and MKL's look-alike.
#pragma once

#include <atomic>
#include <optional>

#include "fftw/functions.h"
#include "process/reentrant_lock.h"

namespace fftlift::fftw {

struct Library;

enum class Vendor : std::uint8_t { fftw, mkl, other };

// One loaded copy in one precision, which has one planner, and what the program has told that.
// Any thread may use it. It is never destroyed.
struct Instance {
  Vendor vendor = Vendor::other;
  int (*mkl_threads)() = nullptr;
  // Held through each call that uses FFTW's planner, so that fftlift can use it too.
  ReentrantLock planner{};
  std::atomic<int> threads{1};
  std::atomic<const Library*> threads_library{nullptr};  // that `threads` was set through
  std::atomic<bool> has_programs_threads{false};
  std::atomic<double> time_limit{-1};  // in seconds; negative for none
  // Counts what may have changed its wisdom, and so the plan that it would estimate.
  std::atomic<Index> wisdom_changes{0};
};

// Other vendors' planners may run side by side, and fftlift never plans on them by itself.
class PlannerHold {
 public:
  explicit PlannerHold(Instance& instance) {
    if (instance.vendor == Vendor::fftw) hold_.emplace(instance.planner);
  }

 private:
  std::optional<ReentrantLock::Hold> hold_;
};

// Callers that share an Instance may still differ in their threads library. It never changes.
struct Library {
  Precision precision = Precision::f64;
  std::array<void*, function_names.size()> functions{};
  Instance& instance;
  bool has_own_threads = false;  // and not OpenMP's or MKL's

  // Null if it has none.
  [[nodiscard]] void* find(Function function) const { return functions[index_of(function)]; }
};

}  // namespace fftlift::fftw
