#include "planner/tiling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "planner/tile_kernels.h"

namespace fftlift {
namespace {

constexpr Index overlapping_lanes = 3;  // one each to upload, compute and download
constexpr Index most_lanes = 16;        // so that the link never waits for a free one

// In place, a tile may be written while a later one is still unread. That is safe along the batch
// axes on which each member's output lands on no other member's input.
std::vector<bool> cuttable_axes(const Problem& problem) {
  std::vector<bool> cuttable(problem.batch.size(), problem.placement != Placement::overlapping);
  if (problem.placement != Placement::in_place) return cuttable;
  const Layout in = layout_of(problem, Side::in);
  const Layout out = layout_of(problem, Side::out);
  if (in.extents == out.extents && in.element == out.element) return cuttable;

  std::vector<std::size_t> order(in.extents.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::size_t axis) {
    return std::max(std::abs(in.extents[axis].stride), std::abs(out.extents[axis].stride));
  });
  std::array<Index, 2> low{};
  std::array<Index, 2> high{in.width(), out.width()};
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::array extents{in.extents[order[i]], out.extents[order[i]]};
    const Index inner_span = std::ranges::max(high) - std::ranges::min(low);
    if (extents[0] != extents[1] || std::abs(extents[0].stride) < inner_span ||
        in.planes() + out.planes() > 2) {
      for (std::size_t j = 0; j <= i; ++j) {
        if (order[j] < cuttable.size()) cuttable[order[j]] = false;
      }
    }
    for (std::size_t side = 0; side < 2; ++side) {
      const auto [length, stride] = extents[side];
      (stride < 0 ? low : high)[side] += (length - 1) * stride;
    }
  }
  return cuttable;
}

class Tiler {
 public:
  Tiler(Pass pass, const Limits& limits)
      : pass_(std::move(pass)), limits_(limits), cuttable_(cuttable_axes(pass_.problem)) {}

  std::optional<Tiling> dealt() {
    // Each run costs a walk of the page tables, so short ones cost more than a pipeline of few
    // tiles does, and very short ones more than no overlap at all.
    struct Choice {
      Bytes run;
      Index tiles = 0;  // at least, for each GPU
      Index lanes = overlapping_lanes;
    };
    constexpr std::array<Choice, 11> choices{{{64_KiB, 16},
                                              {16_KiB, 16},
                                              {8_KiB, 8},
                                              {4_KiB, 8},
                                              {2_KiB, 8},
                                              {{512}},
                                              {{256}},
                                              {{512}, 0, 1},
                                              {{128}, 0, 1},
                                              {{32}, 0, 1},
                                              {{1}, 0, 1}}};
    for (const auto& [run, tiles, lanes] : choices) {
      pass_.tiling = {smallest_tile(run)};
      if (pass_.tile_count() < tiles * limits_.gpus || !fits(lanes)) continue;
      grow(lanes);
      Tiling& tiling = pass_.tiling;
      const Bytes lane = lane_memory();
      const Index gpus = std::min<Index>(limits_.gpus, pass_.tile_count());
      tiling.gpus = static_cast<int>(gpus);
      // Beyond the lanes that overlap needs, more are not worth much memory.
      const Index wanted = std::clamp(256_MiB / lane, overlapping_lanes, most_lanes);
      tiling.lanes = static_cast<int>(
          std::min({wanted, limits_.gpu_memory / lane, divide_up(pass_.tile_count(), gpus)}));
      tiling.memory = lane * tiling.lanes;
      return tiling;
    }
    return std::nullopt;
  }

  std::optional<Tiling> sharded() {
    const Problem& problem = pass_.problem;
    if (!limits_.may_shard || pass_.twiddle || !can_shard(problem, limits_.gpus) ||
        std::ranges::contains(cuttable_, false)) {
      return std::nullopt;
    }
    pass_.tiling = {
        .tile = std::vector<Index>(problem.batch.size(), 1), .gpus = limits_.gpus, .sharded = true};
    pass_.tiling.memory = lane_memory();
    if (pass_.tiling.memory > limits_.gpu_memory) return std::nullopt;
    return pass_.tiling;
  }

 private:
  // Takes enough of each axis that neighbouring members make a run of this size.
  [[nodiscard]] std::vector<Index> smallest_tile(Bytes run) const {
    const Index reals = run / real_size(pass_.problem.precision);
    std::vector<Index> tile;
    for (const Axis& axis : pass_.problem.batch) {
      const Index stride =
          std::min(std::abs(axis.out), std::abs(axis.in == 0 ? axis.out : axis.in));
      const Index wanted = cuttable_[tile.size()] ? reals / stride : axis.length;
      tile.push_back(std::clamp<Index>(wanted, 1, axis.length));
    }
    return tile;
  }

  // Small tiles fill the pipeline sooner, and large ones need fewer calls.
  void grow(Index lanes) {
    const Bytes share = tile_bytes(pass_.problem) / limits_.gpus;
    // A filter can afford larger tiles, as its next job keeps the link busy.
    const Bytes as_long_as_a_call = pass_.problem.filtered ? 512_KiB : 160_KiB;
    const Bytes hiding_calls =
        as_long_as_a_call * make_tile_kernels(pass_, pass_.tiling.tile, {})[0].calls();
    const Bytes balanced{static_cast<Index>(512 * std::sqrt(static_cast<double>(share.count)))};
    const Bytes target = std::min(share, std::max(balanced, hiding_calls));
    std::vector<Index>& tile = pass_.tiling.tile;
    for (std::size_t axis = tile.size(); axis-- > 0;) {
      while (tile[axis] < pass_.problem.batch[axis].length) {
        const Index before = tile[axis];
        tile[axis] = std::min(2 * before, pass_.problem.batch[axis].length);
        // The margin keeps a half spectrum's extra column from halving the tile.
        if (tile_bytes(pass_.tile_problem(tile)) > target + target / 4 || !fits(lanes)) {
          tile[axis] = before;
          return;
        }
      }
    }
  }

  static Bytes tile_bytes(const Problem& tile) { return layout_of(tile, Side::out).bytes(); }

  [[nodiscard]] Bytes lane_memory() const {
    const Index gpus = pass_.tiling.gpus;
    return expected_memory(pass_, make_tile_kernels(pass_, pass_.tiling.tile, {gpus, gpus}));
  }

  [[nodiscard]] bool fits(Index lanes) const {
    return lane_memory() * std::min(lanes, pass_.tile_count()) <= limits_.gpu_memory;
  }

  Pass pass_;
  Limits limits_;
  std::vector<bool> cuttable_;
};

}  // namespace

bool can_shard(const Problem& problem, int gpus) {
  const std::vector<Axis>& axes = problem.axes;
  if (gpus < 2 || gpus > most_shards || problem.kind == Kind::r2r || problem.filtered) return false;
  if (problem.extras.real_input || problem.extras.conjugated || problem.pads_input()) return false;
  if (axes.size() == 1) {
    return problem.kind == Kind::c2c && std::has_single_bit(static_cast<unsigned>(gpus)) &&
           std::has_single_bit(static_cast<std::size_t>(axes[0].length)) && axes[0].length >= 1024;
  }
  return (axes.size() == 2 || (axes.size() == 3 && axes[2].length > 1)) &&
         axes[0].length >= shortest_sharded_axis && axes[1].length >= shortest_sharded_axis;
}

std::optional<Tiling> choose_tiling(Pass pass, const Limits& limits) {
  const Index members = product_of_lengths(pass.problem.batch);
  Tiler tiler(std::move(pass), limits);
  auto dealt = tiler.dealt();
  if (dealt && members >= limits.gpus) return dealt;
  auto sharded = tiler.sharded();
  return sharded ? sharded : dealt;
}

}  // namespace fftlift
