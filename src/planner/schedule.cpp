#include "planner/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/step.h"
#include "core/text.h"
#include "planner/tiling.h"

namespace fftlift {
namespace {

// The largest divisor up to the square root, or 1.
Index balanced_divisor(Index n) {
  auto divisor = static_cast<Index>(std::sqrt(static_cast<double>(n)));
  while (n % divisor != 0) --divisor;
  return divisor;
}

// The complex numbers of `problem`, a batch of rows, read from or written to dense scratch rows.
Problem through_scratch(Problem problem, Side side, Index row_length) {
  problem.axes[0].stride(side) = 2;
  Index pitch = 2 * row_length;
  for (std::size_t i = problem.batch.size(); i-- > 0;) {
    problem.batch[i].stride(side) = pitch;
    pitch *= problem.batch[i].length;
  }
  problem.is_split(side) = false;
  problem.placement = Placement::separate;
  return problem;
}

// Cuts a problem into passes until each one's tiles fit a GPU.
class Splitter {
 public:
  explicit Splitter(const Limits& limits) : limits_(limits) {}

  bool add(const Pass& pass) {
    if (add_whole(pass)) return true;
    const Problem& whole = pass.problem;
    if (whole.filtered || whole.extras.conjugated || whole.pads_input() ||
        whole.placement == Placement::overlapping)
      return false;
    // Fewer passes are worth more than sharding one of them.
    limits_.may_shard = false;
    if (whole.axes.size() > 1) return add_by_axes(pass);
    if (whole.kind == Kind::c2c) return add_four_step(pass);
    return halves_last_axis(whole.kind) && add_half_length(pass);
  }

  [[nodiscard]] Schedule take() { return std::move(schedule_); }

 private:
  bool add_whole(Pass pass) {
    const auto tiling = choose_tiling(pass, limits_);
    if (!tiling) return false;
    pass.tiling = *tiling;
    schedule_.passes.push_back(std::move(pass));
    return true;
  }

  // Slabs of the inner axes, and pencils of the outer ones.
  bool add_by_axes(const Pass& pass) {
    const Problem& whole = pass.problem;
    const bool outer_first = whole.kind == Kind::c2r;
    const Side side = outer_first ? Side::in : Side::out;
    if (outer_first && (whole.keeps_input || !layout_of(whole, side).is_one_to_one())) return false;

    const Index rank = std::ssize(whole.axes);
    Pass inner = pass;
    Index count = 0;
    do {
      inner.problem = along_axes(whole, ++count, rank);
    } while (count + 1 < rank && !choose_tiling(inner, limits_));
    const ArrayRole array = outer_first ? pass.from : pass.to;
    const Pass outer{along_axes(in_place_on(whole, side), 0, count), array, array};
    return outer_first ? add(outer) && add(inner) : add(inner) && add(outer);
  }

  // Element j1 * n2 + j2 goes through FFTs over j1, twiddles, and FFTs over j2, which leaves
  // element k2 * n1 + k1. The first pass transposes, so it cannot be done in place.
  bool add_four_step(const Pass& pass) {
    const Index length = pass.problem.axes[0].length;
    const Index n1 = balanced_divisor(length);
    const Index n2 = length / n1;
    if (n1 == 1) return false;
    Pass first = pass;
    Pass second{in_place_on(pass.problem, Side::out), pass.to, pass.to};
    if (pass.problem.placement != Placement::separate) {
      first.problem = through_scratch(pass.problem, Side::out, length);
      second.problem = through_scratch(pass.problem, Side::in, length);
      first.to = second.from = ArrayRole::scratch;
      need_scratch(layout_of(pass.problem, Side::out).bytes());
    }
    Axis axis = first.problem.axes[0];
    first.problem.axes = {{n1, axis.in * n2, axis.out}};
    first.problem.batch.push_back({n2, axis.in, axis.out * n1});
    first.twiddle = {first.problem.batch.size() - 1, length};
    axis = second.problem.axes[0];
    second.problem.axes = {{n2, axis.in * n1, axis.out * n1}};
    second.problem.batch.push_back({n1, axis.in, axis.out});
    return add_whole(first) && add_whole(second);
  }

  // A real row of even length is a complex row of half that, and a fold of its spectrum.
  bool add_half_length(const Pass& pass) {
    const Problem& real = pass.problem;
    const Index length = real.axes[0].length;
    if (length % 2 != 0) return false;
    const bool forward = real.kind == Kind::r2c;
    Pass pairs = pass;
    pairs.problem.kind = Kind::c2c;
    pairs.problem.axes[0].length = length / 2;
    Index& stride = forward ? pairs.problem.axes[0].in : pairs.problem.axes[0].out;
    (forward ? pairs.problem.split_in : pairs.problem.split_out) = stride != 1;
    stride *= 2;
    if (pairs.problem.placement == Placement::in_place &&
        (stride != 2 || real.split_in || real.split_out))
      return false;

    const ArrayRole spectrum = forward ? pass.to : pass.from;
    Pass fold{in_place_on(real, forward ? Side::out : Side::in), spectrum, spectrum, {}, true};
    if (!forward && (real.keeps_input || real.placement != Placement::separate ||
                     !layout_of(real, Side::in).is_one_to_one())) {
      fold.problem = through_scratch(fold.problem, Side::out, half_length(length));
      pairs.problem = through_scratch(pairs.problem, Side::in, half_length(length));
      fold.to = pairs.from = ArrayRole::scratch;
      need_scratch(layout_of(real, Side::in).bytes());
    }
    if (!forward) schedule_.passes.push_back(fold);
    if (!add(pairs)) return false;
    if (forward) schedule_.passes.push_back(fold);
    return true;
  }

  void need_scratch(Bytes bytes) {
    schedule_.host_scratch = std::max(schedule_.host_scratch, bytes);
  }

  Limits limits_;
  Schedule schedule_;
};

std::string on_gpus(int gpus) { return gpus == 1 ? "one GPU" : fmt::format("{} GPUs", gpus); }

void name_route(Schedule& schedule, const Limits& limits) {
  int gpus = 1;
  for (const Pass& pass : schedule.passes) gpus = std::max(gpus, pass.tiling.gpus);
  const Pass& first = schedule.passes.front();
  schedule.route = gpus > 1 ? Route::multi_gpu : Route::gpu;
  if (schedule.passes.size() > 1) {
    schedule.route = Route::out_of_core;
    schedule.reason =
        fmt::format("{} passes on {}, as it does not fit in {}", schedule.passes.size(),
                    on_gpus(gpus), to_text(limits.gpu_memory));
  } else if (first.tiling.sharded) {
    schedule.reason = fmt::format("sharded over {} by cufftXt", on_gpus(gpus));
  } else if (first.tile_count() > 1) {
    schedule.reason = fmt::format("{} tiles on {}", first.tile_count(), on_gpus(gpus));
  } else {
    schedule.reason = "whole on one GPU";
  }
}

}  // namespace

Index Pass::tile_count() const {
  Index count = 1;
  for (std::size_t i = 0; i < tiling.tile.size(); ++i) {
    count *= divide_up(problem.batch[i].length, tiling.tile[i]);
  }
  return count;
}

std::vector<Index> Pass::tile_origin(Index tile) const {
  std::vector<Index> origin(tiling.tile.size());
  for (std::size_t i = origin.size(); i-- > 0;) {
    const Index cuts = divide_up(problem.batch[i].length, tiling.tile[i]);
    origin[i] = tile % cuts * tiling.tile[i];
    tile /= cuts;
  }
  return origin;
}

Problem Pass::tile_problem(const std::vector<Index>& lengths) const {
  Problem part = problem;
  for (std::size_t i = 0; i < lengths.size(); ++i) part.batch[i].length = lengths[i];
  return part;
}

Problem in_place_on(Problem problem, Side side) {
  for (auto* axes : {&problem.batch, &problem.axes}) {
    for (Axis& axis : *axes) axis.in = axis.out = axis.stride(side);
  }
  problem.split_in = problem.split_out = problem.is_split(side);
  problem.placement = Placement::in_place;
  problem.extras.real_input = false;
  return problem;
}

Problem along_axes(Problem whole, Index first, Index end) {
  if (halves_last_axis(whole.kind) && end < std::ssize(whole.axes)) {
    whole.kind = Kind::c2c;
    whole.axes.back().length = half_length(whole.axes.back().length);
  }
  for (Index i = 0; const Axis& axis : std::exchange(whole.axes, {})) {
    const bool is_kept = first <= i && i < end;
    (is_kept ? whole.axes : whole.batch)
        .push_back(is_kept ? axis : Axis{axis.length, axis.in, axis.out});
    ++i;
  }
  return canonical(whole);
}

const char* why_unsupported(const Problem& problem) {
  if (!has_sane_sizes(problem)) return "its sizes overflow";
  if (product_of_lengths(problem.batch) == 0) return "it is empty";
  if (problem.axes.empty()) return "it only copies";
  // The four-step method adds an axis.
  if (problem.axes.size() + problem.batch.size() >= max_axes) return "it has over 31 axes";
  if (!layout_of(problem, Side::out).is_one_to_one()) return "its output elements may overlap";
  return nullptr;
}

Schedule make_schedule(const Problem& problem, const Limits& limits) {
  if (const char* why = why_unsupported(problem)) return {.reason = why};
  Splitter splitter(limits);
  if (!splitter.add({problem})) {
    return {.reason = fmt::format("it does not fit in {} of GPU memory, and cannot be cut to fit",
                                  to_text(limits.gpu_memory))};
  }
  Schedule schedule = splitter.take();
  // Each pass began as a copy of the problem, and only one may scale.
  for (bool has_scaled = false; Pass& pass : schedule.passes) {
    if (pass.folds || std::exchange(has_scaled, true)) pass.problem.extras.scale = 1;
  }
  name_route(schedule, limits);
  return schedule;
}

}  // namespace fftlift
