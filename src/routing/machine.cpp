#include "routing/machine.h"

#include <algorithm>
#include <cmath>

#include "planner/kernel_list.h"
#include "planner/real_kinds.h"

namespace fftlift {

Machine machine_for(const Options& options, const Profile& profile, const Resources& resources) {
  constexpr int copy_threads_per_gpu = 16;
  constexpr int most_copy_threads = 48;
  // Mode gpu rules nothing out before it has seen the cards.
  const Bytes assumed_gpu_memory = options.mode == Mode::gpu ? 1024_GiB : 72_GiB;
  const int useful = std::min(resources.cores, copy_threads_per_gpu * resources.gpus);
  const Bytes memory = options.gpu_memory.value_or(assumed_gpu_memory / resources.sharers);
  return {profile,
          resources,
          std::min(options.threads.value_or(useful), most_copy_threads),
          {resources.gpus, memory * resources.cards / resources.gpus},
          options.node_ranks.value_or(INT_MAX)};
}

double butterflies(const Problem& problem, FunctionRef<double(Index prime)> penalty) {
  double per_element = 0;
  for (const Axis& axis : problem.axes) {
    const Index length =
        problem.kind == Kind::r2r ? core_fft(axis.kind, axis.length).length : axis.length;
    per_element += std::max(std::log2(static_cast<double>(axis.length)), 2.0) *
                   penalty(largest_prime_factor(length));
  }
  const Index elements = product_of_lengths(problem.axes) * product_of_lengths(problem.batch);
  return static_cast<double>(elements) * per_element * (problem.kind == Kind::c2c ? 1 : 0.5);
}

Bytes traffic_of(const Problem& problem) {
  return layout_of(problem, Side::in).bytes() + layout_of(problem, Side::out).bytes();
}

}  // namespace fftlift
