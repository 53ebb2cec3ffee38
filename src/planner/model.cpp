#include "planner/model.h"

#include <algorithm>
#include <cmath>

#include "planner/real_kinds.h"
#include "planner/tile_program.h"

namespace fftlift {
namespace {

double real(Index count) { return static_cast<double>(count); }

double copying_cores(const Machine& machine) {
  return std::min(machine.copy_threads, machine.cores);
}

// The time that one side of a tile takes of the link, and of the copy threads.
struct Crossing {
  Seconds link{};
  Seconds host{};
  Seconds alone{};  // of the first or last chunk, when nothing overlaps its copying
};

Crossing crossing_of(const std::vector<Transfer>& transfers, bool pinned, double threads,
                     const Profile& profile) {
  Crossing crossing;
  for (const Transfer& transfer : transfers) {
    const HostBox& box = transfer.box;
    const double run = real(box.run.count);
    if (pinned && suits_dma(box)) {
      crossing.link += box.bytes() / profile.link * (1 + 128 / run);
      continue;
    }
    crossing.link += box.bytes() / profile.link * 1.15;
    // Short runs waste cache lines, and each byte passes through host memory up to three times.
    const double waste =
        box.outer.empty() ? 0 : std::min(real(box.outer[0].stride.count), 256.0) / run;
    const double uncached = std::min(real(box.bytes().count) / real((2_MiB).count), 1.0);
    const Seconds on_cores =
        box.bytes() / (profile.copy_thread * threads) * (1 + (0.3 + 0.5 * uncached) * waste);
    crossing.host +=
        std::max(on_cores, box.bytes() / (profile.host_memory * 0.5) * (1 + 0.5 * waste));
    crossing.alone = on_cores * std::min(real(smallest_chunk.count) / real(box.bytes().count), 1.0);
    // Helpers take a while to join in, and to leave.
    if (threads > 2) crossing.alone += profile.latency * 0.8;
  }
  return crossing;
}

Seconds compute_time(const Problem& problem, double gpus, const Profile& profile) {
  const bool is_float = problem.precision == Precision::f32;
  const double flops = is_float ? profile.float_flops : profile.double_flops;
  const auto bluestein = [](Index prime) { return prime > 127 ? 6.0 : prime > 7 ? 2.0 : 1.0; };
  Seconds time{5 * butterflies(problem, bluestein) / flops / gpus *
               (problem.kind == Kind::r2r ? 3 : 1.5)};
  // cuFFT gives a row of up to 16384 points to one of about this many multiprocessors. For the
  // longest such rows, that takes more than the usual latency covers.
  constexpr double multiprocessors = 110;
  for (const Axis& axis : problem.axes) {
    const Index points = axis.length / (problem.kind == Kind::c2c ? 1 : 2);
    const Bytes row = real_size(problem.precision) * 2 * points;
    if (row <= 64_KiB || points > 16384) continue;
    const Seconds alone{5 * real(points) * std::log2(real(points)) * multiprocessors / flops};
    time = std::max(time, alone);
  }
  return time;
}

Seconds pass_time(const Pass& pass, bool pinned, const Machine& machine) {
  const Profile& profile = machine.profile;
  const Tiling& tiling = pass.tiling;
  if (pass.folds) {
    return traffic_of(pass.problem) /
           std::min(profile.copy_thread * 0.5 * copying_cores(machine), profile.host_memory);
  }
  const TilePart part = make_tile_program(pass, tiling.tile, {tiling.gpus, tiling.gpus})[0];
  const double tiles = real(product_of_lengths(pass.problem.batch)) /
                       real(product_of_lengths(pass.tile_problem(tiling.tile).batch));
  const double parts = tiles * (tiling.sharded ? tiling.gpus : 1);
  const double links = std::min<double>(machine.links, tiling.gpus);
  const Bytes traffic = traffic_of(pass.problem);
  pinned = pinned && traffic >= smallest_pin * 2;
  const double threads = std::clamp(real(traffic / smallest_chunk), 1.0, copying_cores(machine));
  const Crossing up =
      crossing_of(part.uploads, pinned && pass.from != HostArray::scratch, threads, profile);
  const Crossing down =
      crossing_of(part.downloads, pinned && pass.to != HostArray::scratch, threads, profile);

  const Seconds compute = compute_time(pass.problem, std::max(links, 1.0), profile);
  const auto in_turn = [&](const Crossing& side) {
    return std::max(side.link / links + side.alone,
                    side.host + std::min(side.link, smallest_chunk / profile.link));
  };
  const Seconds serial = parts * (in_turn(up) + in_turn(down)) + compute;
  const bool staged = up.host + down.host > Seconds{};
  const Seconds calling = profile.latency / 6 * real(part.calls());
  const Seconds latency = profile.latency * (staged ? 0.8 : 0.5) + calling;
  if (tiling.sharded) {
    // The shards are exchanged over the links too.
    const Seconds exchange = parts * up.link / links * (1 - 1.0 / tiling.gpus);
    return serial + exchange + tiles * 8 * tiling.gpus * latency;
  }
  if (tiling.lanes == 1) return serial + std::ceil(tiles / tiling.gpus) * latency;
  const double both_ways = profile.link.bytes_per_second / profile.duplex.bytes_per_second;
  const Seconds overlapped =
      std::max({parts * std::max({up.link, down.link, (up.link + down.link) * both_ways}) / links,
                parts * (up.host + down.host), compute, tiles * calling});
  return overlapped + serial / tiles / 2 + latency;
}

}  // namespace

double butterflies(const Problem& problem, double (*penalty)(Index prime)) {
  double per_element = 0;
  for (const Axis& axis : problem.axes) {
    const Index length =
        problem.kind == Kind::r2r ? core_fft(axis.kind, axis.length).length : axis.length;
    per_element +=
        std::max(std::log2(real(axis.length)), 2.0) * penalty(largest_prime_factor(length));
  }
  const double elements =
      real(product_of_lengths(problem.axes) * product_of_lengths(problem.batch));
  return elements * per_element * (problem.kind == Kind::c2c ? 1 : 0.5);
}

Bytes traffic_of(const Problem& problem) {
  return layout_of(problem, Side::in).bytes() + layout_of(problem, Side::out).bytes();
}

Seconds gpu_time(const Schedule& schedule, bool pinned, const Machine& machine) {
  // Scratch memory is fresh, so the system must clear it.
  Seconds time =
      schedule.host_scratch / (machine.profile.copy_thread * (0.5 * copying_cores(machine)));
  for (const Pass& pass : schedule.passes) time += pass_time(pass, pinned, machine);
  return time;
}

bool suits_dma(const HostBox& box) {
  // One call copies a run, or one axis of runs.
  return box.outer.empty() || (box.run >= Bytes{128} &&
                               (box.outer.size() == 1 || box.run * box.outer[0].length >= 128_KiB));
}

Schedule choose_schedule(const Problem& problem, const Limits& limits, bool use_all,
                         const Machine& machine) {
  Schedule all = make_schedule(problem, limits);
  if (limits.gpus == 1 || use_all || all.route == Route::fftw) return all;
  Schedule one = make_schedule(problem, {1, limits.gpu_memory});
  const bool all_is_faster =
      one.route == Route::fftw || gpu_time(all, true, machine) < gpu_time(one, true, machine);
  return all_is_faster ? all : one;
}

}  // namespace fftlift
