// What a plan of FFTW's will cost, read from the tree that fftw_sprint_plan prints. One problem's
// plans can differ a thousandfold: some wake all threads again for each row.
#pragma once

#include <optional>
#include <string_view>

#include "core/scalars.h"

namespace fftlift {

struct CpuWork {
  double butterflies = 0;  // by the busiest thread, in the unit of Profile::fftw_in_cache
  double forks = 0;        // parallel loops, one after the other
  double wakes = 0;        // of a thread, in all those loops
  double threads = 1;      // at work at once

  // In the unit of Profile::thread_wake. A loop also waits for its last thread to get up.
  [[nodiscard]] double waking() const { return wakes + 7 * forks; }
};

// Nothing if the text is not such a tree.
std::optional<CpuWork> read_plan(std::string_view text, Precision precision);

}  // namespace fftlift
