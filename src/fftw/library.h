// The real FFTW as one caller sees it. A process may hold several, and MKL's look-alike.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "fftw/functions.h"
#include "process/reentrant_lock.h"

namespace fftlift::fftw {

struct Library;
struct SharedWisdom;

enum class Vendor : std::uint8_t { fftw, mkl, other };

// See planner_gate.h.
struct PlannerGate {
  std::atomic<int> users{0};              // calls of the program's
  std::atomic<pid_t> helper{0};           // the thread that has closed it
  std::atomic<pid_t> helpers_process{0};  // as a child may be forked meanwhile
};

// One loaded copy in one precision, which has one planner, and what the program has told that.
// Any thread may use it. It is never destroyed.
struct Instance {
  Vendor vendor = Vendor::other;
  int (*mkl_threads)() = nullptr;
  // The program has asked for that. FFTW's OpenMP library ignores it, so fftlift has a lock too.
  std::atomic<bool> is_thread_safe{false};
  ReentrantLock planner{};
  PlannerGate gate{};
  std::atomic<bool> has_programs_hooks{false};
  std::atomic<bool> may_have_marks{false};  // in its wisdom
  std::atomic<bool> has_skipped{false};     // any measuring, in this process
  std::atomic<SharedWisdom*> shared_wisdom{nullptr};
  std::atomic<int> threads{1};
  std::atomic<const Library*> threads_library{nullptr};  // that `threads` was set through
  std::atomic<bool> has_programs_threads{false};
  std::atomic<double> time_limit{-1};  // in seconds; negative for none
  // Counts what may have changed its wisdom, and so the plan that it would estimate.
  std::atomic<Index> wisdom_changes{0};

  void note_import() {
    ++wisdom_changes;
    may_have_marks = true;
  }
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
