// All that the model knows of the machine.
#pragma once

#include <climits>

#include "core/function_ref.h"
#include "core/options.h"
#include "core/profile.h"
#include "core/resources.h"
#include "planner/schedule.h"

namespace fftlift {

inline double as_real(Index count) { return static_cast<double>(count); }

struct Weights {
#define WEIGHT(name, value) double name = value;
#include "routing/weights.inc"
#undef WEIGHT
};

struct Machine {
  Profile profile{};
  Resources resources{};
  int copy_threads = 1;
  Limits limits{};
  int node_ranks = INT_MAX;  // the most that may share GPU memory
  Weights weights{};
};

// Its GPUs' memory is assumed, unless the options give it.
Machine machine_for(const Options& options, const Profile& profile, const Resources& resources);

// On Profile::cuda_start. The driver makes contexts one at a time.
inline double start_factor(const Resources& resources) {
  return 1 + (resources.cards * resources.sharers - 1) / 4.0;
}

// The time of an execute on arrays that were used just before, and on arrays that are new: those
// are in no cache, and are not pinned.
struct Times {
  Seconds reused{};
  Seconds fresh{};

  [[nodiscard]] Seconds on(bool reused_arrays) const { return reused_arrays ? reused : fresh; }
  Times operator*(double factor) const { return {reused * factor, fresh * factor}; }
};

// The n log2 n of the complex transform that is as much work, with `penalty(p)` for an axis whose
// largest prime factor is p.
double butterflies(const Problem& problem, FunctionRef<double(Index prime)> penalty);
// Read plus written.
Bytes traffic_of(const Problem& problem);

}  // namespace fftlift
