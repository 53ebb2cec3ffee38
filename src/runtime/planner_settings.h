#pragma once

#include <array>
#include <atomic>

#include "core/scalars.h"

namespace fftlift {

// What the program has told the real FFTW's planner.
struct PlannerSettings {
  std::atomic<int> threads{1};
  std::atomic<bool> has_programs_threads{false};
  std::atomic<double> time_limit{-1};  // in seconds; negative for none
  // Counts what may have changed its wisdom, and so the plan that it would estimate.
  std::atomic<Index> wisdom_changes{0};
};

inline PlannerSettings& planner_settings(Precision precision) {
  static constinit std::array<PlannerSettings, 2> settings;
  return settings[static_cast<std::size_t>(precision)];
}

}  // namespace fftlift
