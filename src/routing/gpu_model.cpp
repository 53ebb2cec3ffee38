#include "routing/gpu_model.h"

#include <algorithm>
#include <cmath>

#include "core/link.h"
#include "planner/tile_kernels.h"

namespace fftlift {
namespace {

double copying_cores(const Machine& machine) {
  return std::min(machine.copy_threads, machine.resources.cores);
}

// The time that one side of a tile takes of the link, and of the copy threads.
struct Crossing {
  Seconds link{};
  Seconds host{};
  Seconds alone{};  // of the first or last chunk, when nothing overlaps its copying
};

Crossing crossing_of(const std::vector<Transfer>& transfers, bool pinned, double threads,
                     const Machine& machine) {
  const Profile& profile = machine.profile;
  const Weights& weights = machine.weights;
  Crossing crossing;
  for (const Transfer& transfer : transfers) {
    const HostBox& box = transfer.box;
    const double run = as_real(box.run.count);
    if (pinned && suits_dma(box)) {
      crossing.link += box.bytes() / profile.link * (1 + weights.run_overhead / run);
      continue;
    }
    crossing.link += box.bytes() / profile.link * weights.staged_link;
    // Short runs waste cache lines.
    const double waste =
        box.outer.empty() ? 0 : std::min(as_real(box.outer[0].stride.count), 256.0) / run;
    const Seconds on_cores = box.bytes() / (profile.copy_thread * threads) * weights.staged_copy *
                             (pinned ? weights.cached_copy : 1) *
                             (1 + weights.gaps_on_cores * waste);
    const Seconds in_memory = box.bytes() * machine.resources.ranks / profile.host_memory *
                              weights.staged_memory * (1 + weights.gaps_in_memory * waste);
    crossing.host += std::max(on_cores, in_memory);
    crossing.alone =
        on_cores * std::min(as_real(smallest_chunk.count) / as_real(box.bytes().count), 1.0);
    if (threads > 2) crossing.alone += profile.latency * weights.copy_threads_join;
  }
  return crossing;
}

Seconds pass_time(const Pass& pass, bool reused, const Machine& machine) {
  const Profile& profile = machine.profile;
  const Weights& weights = machine.weights;
  const Tiling& tiling = pass.tiling;
  if (pass.folds) {
    return traffic_of(pass.problem) /
           std::min(profile.copy_thread * 0.5 * copying_cores(machine), profile.host_memory);
  }
  const TilePart part = make_tile_kernels(pass, tiling.tile, {tiling.gpus, tiling.gpus})[0];
  const double tiles = as_real(product_of_lengths(pass.problem.batch)) /
                       as_real(product_of_lengths(pass.tile_problem(tiling.tile).batch));
  const double parts = tiles * (tiling.sharded ? tiling.gpus : 1);
  // Ranks that share a card use both of its directions at once, even if each uses them in turn.
  const double both_ways = profile.link.bytes_per_second / profile.duplex.bytes_per_second;
  const bool overlaps_others = machine.resources.sharers > 1 && tiling.lanes == 1;
  const double links =
      std::min<double>(machine.resources.links() / (overlaps_others ? both_ways : 1), tiling.gpus);
  const Bytes traffic = traffic_of(pass.problem);
  const bool pinned = reused && traffic >= smallest_pin * 2;
  const double threads = std::clamp(as_real(traffic / smallest_chunk), 1.0, copying_cores(machine));
  const Crossing up =
      crossing_of(part.uploads, pinned && pass.from != ArrayRole::scratch, threads, machine);
  const Crossing down =
      crossing_of(part.downloads, pinned && pass.to != ArrayRole::scratch, threads, machine);

  const Seconds compute = gpu_compute_time(pass.problem, links, machine);
  const auto in_turn = [&](const Crossing& side) {
    return std::max(side.link / links + side.alone,
                    side.host + std::min(side.link, smallest_chunk / profile.link));
  };
  const Seconds serial = parts * (in_turn(up) + in_turn(down)) + compute;
  const bool staged = up.host + down.host > Seconds{};
  const Seconds calling = profile.latency * weights.cuda_call * as_real(part.calls());
  const Seconds latency =
      profile.latency * ((staged ? weights.staged_latency : weights.direct_latency) +
                         (reused ? 0 : weights.cold_latency)) +
      calling;
  if (tiling.sharded) {
    // The shards are exchanged over the links too.
    const Seconds exchange = parts * up.link / links * (1 - 1.0 / tiling.gpus);
    return serial + exchange + tiles * 8 * tiling.gpus * latency;
  }
  if (tiling.lanes == 1) return serial + std::ceil(tiles / tiling.gpus) * latency;
  const Seconds overlapped =
      std::max({parts * std::max({up.link, down.link, (up.link + down.link) * both_ways}) / links,
                parts * (up.host + down.host), compute, tiles * calling});
  return overlapped + serial / tiles * weights.pipeline_fill + latency;
}

Seconds gpu_time(const Schedule& schedule, bool reused, const Machine& machine) {
  // Scratch memory is fresh, so the system must clear it.
  Seconds time =
      schedule.host_scratch / (machine.profile.copy_thread * (0.5 * copying_cores(machine)));
  for (const Pass& pass : schedule.passes) time += pass_time(pass, reused, machine);
  // The card runs one rank's kernels at a time, while other ranks' data cross the link.
  const Weights& weights = machine.weights;
  const Seconds switching =
      machine.profile.latency * weights.context_switch * (machine.resources.sharers - 1);
  return std::max(time, switching) + std::min(time, switching) * weights.unhidden_switching;
}

}  // namespace

Seconds gpu_compute_time(const Problem& problem, double gpus, const Machine& machine) {
  const bool is_float = problem.precision == Precision::f32;
  const double flops = is_float ? machine.profile.float_flops : machine.profile.double_flops;
  const auto bluestein = [](Index prime) { return prime > 127 ? 6.0 : prime > 7 ? 2.0 : 1.0; };
  Seconds time{5 * butterflies(problem, bluestein) / flops / gpus *
               (problem.kind == Kind::r2r ? machine.weights.gpu_r2r : machine.weights.gpu_fft)};
  // cuFFT gives a row of up to 16384 points to one of about this many multiprocessors. For the
  // longest such rows, that takes more than the usual latency covers.
  constexpr double multiprocessors = 110;
  for (const Axis& axis : problem.axes) {
    const Index points = axis.length / (problem.kind == Kind::c2c ? 1 : 2);
    const Bytes row = real_size(problem.precision) * 2 * points;
    if (row <= 64_KiB || points > 16384) continue;
    const Seconds alone{5 * as_real(points) * std::log2(as_real(points)) * multiprocessors / flops};
    time = std::max(time, alone);
  }
  return time;
}

GpuCost gpu_cost(const Schedule& schedule, const Machine& machine) {
  if (schedule.route == Route::fftw) return {};
  return {{gpu_time(schedule, true, machine), gpu_time(schedule, false, machine)},
          std::ssize(schedule.passes)};
}

Schedule choose_schedule(const Problem& problem, const Limits& limits, Mode mode,
                         const Machine& machine) {
  Schedule all = make_schedule(problem, limits);
  if (limits.gpus == 1 || mode == Mode::gpu || all.route == Route::fftw) return all;
  Schedule one = make_schedule(problem, {1, limits.gpu_memory});
  const bool all_is_faster =
      one.route == Route::fftw || gpu_time(all, true, machine) < gpu_time(one, true, machine);
  if (all_is_faster) return all;
  return one;
}

}  // namespace fftlift
