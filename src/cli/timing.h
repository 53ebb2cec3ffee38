#pragma once

#include <algorithm>
#include <vector>

#include "core/units.h"

namespace fftlift::cli {

constexpr int calls_until_pinned = 4;

inline Seconds median(std::vector<Seconds> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

// The median of what `sample()` returns, over enough calls to be steady.
template <class Sample>
Seconds median_of(Sample sample) {
  constexpr Seconds enough{0.15};
  constexpr Seconds too_long{1.5};
  std::vector<Seconds> times;
  for (const Stopwatch all;
       times.empty() || all.elapsed() < (times.size() < 5 ? too_long : enough);) {
    times.push_back(sample());
  }
  return median(std::move(times));
}

template <class Work>
Seconds time_of(Work work) {
  const Stopwatch stopwatch;
  work();
  return stopwatch.elapsed();
}

template <class Work>
Seconds median_time(Work work) {
  work();
  return median_of([&] { return time_of(work); });
}

}  // namespace fftlift::cli
