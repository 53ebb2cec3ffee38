#include "core/problem.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ranges>
#include <tuple>

namespace fftlift {
namespace {

bool is_complex(const Problem& problem, Side side) {
  if (problem.kind == Kind::c2c) return side == Side::out || !problem.extras.real_input;
  return problem.kind == (side == Side::in ? Kind::c2r : Kind::r2c);
}

// Some r2r kinds scale even a single element.
bool is_identity(const Axis& axis) {
  return axis.length == 1 &&
         (axis.kind <= RealKind::dht || axis.kind == RealKind::dct3 || axis.kind == RealKind::dst3);
}

void sort_outermost_first(std::vector<Axis>& axes) {
  std::ranges::sort(axes, std::greater{}, [](const Axis& axis) {
    return std::tuple{std::abs(axis.in), std::abs(axis.out), axis};
  });
}

std::vector<Axis> merge_adjoining(const std::vector<Axis>& axes) {
  std::vector<Axis> merged;
  for (const Axis& inner : axes) {
    if (!merged.empty() && merged.back().in == inner.in * inner.length &&
        merged.back().out == inner.out * inner.length) {
      merged.back() = {merged.back().length * inner.length, inner.in, inner.out};
    } else {
      merged.push_back(inner);
    }
  }
  return merged;
}

// True if each complex side has its imaginary parts `distance` real numbers after the real ones.
bool is_interleaved(const Call& call, Index distance) {
  const Bytes gap = real_size(call.problem.precision) * distance;
  return std::ranges::all_of(both_sides, [&](Side side) {
    if (!is_complex(call.problem, side)) return true;
    const Planes& planes = call.arrays.on(side);
    return planes[1] - planes[0] == gap.count &&
           std::ranges::all_of(layout_of(call.problem, side).extents,
                               [](const Extent& extent) { return extent.stride % 2 == 0; });
  });
}

Placement placement_of(const Call& call) {
  const auto& [problem, arrays] = call;
  if (arrays.in[0] == arrays.out[0]) {
    const bool same_planes =
        problem.split_in == problem.split_out && (!problem.split_in || arrays.in == arrays.out);
    return same_planes ? Placement::in_place : Placement::overlapping;
  }
  for (const AddressRange in : spans_of(call, Side::in)) {
    for (const AddressRange out : spans_of(call, Side::out)) {
      if (in.overlaps(out)) return Placement::overlapping;
    }
  }
  return Placement::separate;
}

}  // namespace

bool Problem::pads_input() const {
  return std::ranges::any_of(axes, [](const Axis& axis) { return axis.given != 0; });
}

std::vector<Index> Layout::shape() const {
  std::vector<Index> lengths(extents.size());
  std::ranges::transform(extents, lengths.begin(), &Extent::length);
  return lengths;
}

Bytes Layout::bytes() const {
  Bytes total = real_size(precision) * (width() * planes());
  for (const Extent& extent : extents) total = total * extent.length;
  return total;
}

AddressRange Layout::span(const std::byte* origin) const {
  AddressRange range = AddressRange::of(origin, real_size(precision) * width());
  for (const auto [length, stride] : extents) {
    if (length == 0) return {};
    const Bytes reach = real_size(precision) * ((length - 1) * std::abs(stride));
    if (stride < 0) {
      range.begin -= reach.size();
    } else {
      range.end += reach.size();
    }
  }
  return range;
}

bool Layout::is_one_to_one() const {
  std::vector<Extent> sorted = extents;
  std::ranges::sort(sorted, {}, [](const Extent& extent) { return std::abs(extent.stride); });
  Index reach = width();
  for (const auto [length, stride] : sorted) {
    if (length > 1 && std::abs(stride) < reach) return false;
    reach += (length - 1) * std::abs(stride);
  }
  return true;
}

Index product_of_lengths(const std::vector<Axis>& axes) {
  Index product = 1;
  for (const Axis& axis : axes) product *= axis.length;
  return product;
}

Layout layout_of(const Problem& problem, Side side) {
  Layout layout{problem.precision};
  layout.extents.reserve(problem.batch.size() + problem.axes.size());
  for (const auto* axes : {&problem.batch, &problem.axes}) {
    for (const Axis& axis : *axes) {
      layout.extents.push_back({axis.length, axis.stride(side)});
    }
  }
  if (is_complex(problem, side)) {
    const bool split = problem.is_split(side);
    layout.element = split ? Element::split : Element::interleaved;
    if (halves_last_axis(problem.kind) && !problem.axes.empty()) {
      layout.extents.back().length = half_length(layout.extents.back().length);
    }
  }
  for (std::size_t i = problem.batch.size(); const Axis& axis : problem.axes) {
    if (side == Side::in && axis.given != 0) layout.extents[i].length = axis.given;
    ++i;
  }
  return layout;
}

Index element_width(const Problem& problem, Side side) {
  return is_complex(problem, side) && !problem.is_split(side) ? 2 : 1;
}

Bytes filter_bytes(const Problem& rows) {
  const Index length = rows.axes[0].length;
  return real_size(rows.precision) * 2 * (rows.kind == Kind::c2c ? length : half_length(length));
}

bool has_sane_sizes(const Problem& problem) {
  constexpr double limit = 0x1p50;  // leaves room for every factor that the planner applies
  double elements = 1;
  double reach = 0;
  for (const auto* axes : {&problem.batch, &problem.axes}) {
    for (const Axis& axis : *axes) {
      if (axis.length < (axes == &problem.axes ? 1 : 0)) return false;
      const auto length = static_cast<double>(std::max<Index>(axis.length, 1));
      elements *= length;
      reach += (length - 1) *
               (std::abs(static_cast<double>(axis.in)) + std::abs(static_cast<double>(axis.out)));
    }
  }
  return elements < limit && reach < limit;
}

Problem canonical(Problem problem) {
  if (problem.kind != Kind::c2c) {
    problem.direction = problem.kind == Kind::c2r ? Direction::backward : Direction::forward;
  }
  problem.keeps_input = problem.keeps_input && problem.kind == Kind::c2r;
  std::erase_if(problem.batch, is_identity);
  if (problem.distribution) return with_dense_strides(std::move(problem));
  std::vector<Axis> halved;
  if (halves_last_axis(problem.kind) && !problem.axes.empty()) {
    halved.push_back(problem.axes.back());
    problem.axes.pop_back();
  }
  if (!problem.extras.orthogonal) std::erase_if(problem.axes, is_identity);
  // A single element has no stride, whatever number the caller gave for it.
  for (auto* axes : {&problem.axes, &halved}) {
    for (Axis& axis : *axes) {
      if (axis.length == 1) axis.in = axis.out = 0;
    }
  }
  sort_outermost_first(problem.axes);
  sort_outermost_first(problem.batch);
  problem.axes.append_range(halved);
  problem.batch = merge_adjoining(problem.batch);
  return problem;
}

Problem with_dense_strides(Problem problem) {
  for (const Side side : both_sides) {
    Layout layout = layout_of(problem, side);
    if (halves_last_axis(problem.kind) && layout.element == Element::real &&
        problem.placement == Placement::in_place && !problem.axes.empty()) {
      layout.extents.back().length = 2 * half_length(layout.extents.back().length);
    }
    Index stride = layout.width();
    for (std::size_t i = layout.extents.size(); i-- > 0;) {
      Axis& axis =
          i < problem.batch.size() ? problem.batch[i] : problem.axes[i - problem.batch.size()];
      axis.stride(side) = stride;
      stride *= layout.extents[i].length;
    }
  }
  return problem;
}

Call bind(Problem problem, Arrays arrays) {
  Call call{std::move(problem), arrays};
  if (call.problem.split_in || call.problem.split_out) {
    // Exchanging real and imaginary parts on both sides reverses a transform.
    if (call.problem.kind == Kind::c2c && is_interleaved(call, -1)) {
      call.arrays = {{arrays.in[1], arrays.in[0]}, {arrays.out[1], arrays.out[0]}};
      call.problem.direction = Direction::backward;
    }
    if (is_interleaved(call, 1)) call.problem.split_in = call.problem.split_out = false;
  }
  call.problem.placement = placement_of(call);
  return call;
}

std::vector<AddressRange> spans_of(const Call& call, Side side) {
  const Layout layout = layout_of(call.problem, side);
  std::vector<AddressRange> spans{layout.span(call.arrays.on(side)[0])};
  if (layout.planes() == 2) spans.push_back(layout.span(call.arrays.on(side)[1]));
  return spans;
}

}  // namespace fftlift
