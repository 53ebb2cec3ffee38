#include "planner/device_schedule.h"

#include <algorithm>

#include "planner/tiling.h"

namespace fftlift {
namespace {

View view_of(const Problem& problem, Side side, const DeviceSide& place) {
  View view{place.offset, {}, place.imaginary};
  for (const Extent& extent : layout_of(problem, side).extents)
    view.strides.push_back(extent.stride);
  return view;
}

// A canonical problem has its batch axes merged. This parts one that runs over blocks of `block`
// real numbers of the input.
void split_batch(Problem& problem, Index block) {
  std::vector<Axis> batch;
  for (Axis axis : problem.batch) {
    const Index inner = axis.in > 0 && block % axis.in == 0 ? block / axis.in : 0;
    if (inner > 1 && axis.length > inner && axis.length % inner == 0) {
      batch.push_back({axis.length / inner, axis.in * inner, axis.out * inner});
      axis.length = inner;
    }
    batch.push_back(axis);
  }
  problem.batch = batch;
}

// How one side of a problem runs along its array's axes, down to the one that is split over the
// GPUs.
struct Alignment {
  std::array<std::optional<std::size_t>, 2> axes{};  // the problem's, for each of the array's
  std::array<Index, 2> first{};                      // position on each of the array's
  Index rest = 0;                                    // of the offset

  // Nothing if the problem's other axes reach across these.
  static std::optional<Alignment> of(const Problem& problem, Side side, const DeviceSide& place,
                                     Order order) {
    std::vector<Extent> extents = layout_of(problem, side).extents;
    const std::vector<Extent> array = place.geometry.stored().layout().extents;
    Alignment found{.rest = place.offset};
    for (std::size_t level = 0; level <= split_axis(order); ++level) {
      const auto [length, stride] = array[level];
      found.first[level] = found.rest / stride;
      found.rest %= stride;
      for (std::size_t axis = 0; axis < extents.size() && !found.axes[level]; ++axis) {
        if (extents[axis].stride != stride || extents[axis].length == 1) continue;
        if (found.first[level] + extents[axis].length > length) return std::nullopt;
        found.axes[level] = axis;
        extents[axis].length = 1;
      }
    }
    extents.push_back({2, place.imaginary});
    Index lowest = found.rest;
    Index highest = found.rest;
    for (const auto [length, stride] : extents)
      (stride < 0 ? lowest : highest) += (length - 1) * stride;
    if (lowest < 0 || highest >= array[split_axis(order)].stride) return std::nullopt;
    return found;
  }

  // Of the elements from `position` of the split axis on, in a shard's own memory.
  [[nodiscard]] View within(View whole, const ShardBox& box, Order order, Index position) const {
    const std::vector<Index> strides = box.view().strides;
    whole.offset = rest;
    for (std::size_t level = 0; level <= split_axis(order); ++level) {
      whole.offset += strides[level] * ((level == split_axis(order) ? position : first[level]) -
                                        box.slices[level].first);
      if (const auto axis = axes[level]) whole.strides[*axis] = strides[level];
    }
    return whole;
  }
};

// Rows of a box can have a padded pitch by chance.
bool has_padding(const Problem& problem, const DeviceLayout& layout) {
  const DeviceSide& real = layout.on(problem.kind == Kind::c2r ? Side::out : Side::in);
  return problem.placement == Placement::in_place ||
         (real.geometry.has_padded_rows() && real.offset % real.geometry.box().pitch == 0 &&
          real.geometry.lengths.back() == problem.axes.back().length);
}

Pass pass_of(const Problem& problem, const DeviceLayout& layout, Order order) {
  Pass pass{problem};
  pass.tiling.gpus = static_cast<int>(layout.shards);
  for (const Axis& axis : problem.batch) pass.tiling.tile.push_back(axis.length);
  pass.on_device = {order,
                    {},
                    layout.is_one_array,
                    has_padding(problem, layout),
                    fills(problem, layout.on(Side::out).geometry)};
  return pass;
}

// Nothing unless, in this order, each GPU holds whole members of the batch on both sides.
std::optional<Pass> local_pass(Problem problem, const DeviceLayout& layout, Order order) {
  const auto& [in, out] = layout.sides;
  const std::size_t level = split_axis(order);
  if (order == Order::shuffled &&
      !(layout.may_exchange && in.geometry.can_be_shuffled(layout.shards)))
    return std::nullopt;
  if (out.geometry.lengths.size() <= level) return std::nullopt;
  const std::vector<Extent> array = in.geometry.stored().layout().extents;
  for (std::size_t i = 0; i <= level; ++i) split_batch(problem, array[i].stride);
  const auto from = Alignment::of(problem, Side::in, in, order);
  const auto to = Alignment::of(problem, Side::out, out, order);
  if (!from || !to || from->axes[level] != to->axes[level] ||
      from->first[level] != to->first[level] ||
      array[level].length != out.geometry.stored().shape()[level])
    return std::nullopt;
  const std::optional<std::size_t> split = from->axes[level];
  if (split && *split >= problem.batch.size()) return std::nullopt;

  const Slice wanted{from->first[level], split ? problem.batch[*split].length : 1};
  std::vector<std::optional<ShardWork>> shards(static_cast<std::size_t>(layout.shards));
  for (Index shard = 0; auto& work : shards) {
    const ShardBox source = in.geometry.stored().box(order, layout.shards, shard);
    const ShardBox target = out.geometry.stored().box(order, layout.shards, shard++);
    const Index first = std::max(wanted.first, source.slices[level].first);
    const Index end = std::min(wanted.end(), source.slices[level].end());
    if (first >= end) continue;
    work = {problem, from->within(view_of(problem, Side::in, in), source, order, first),
            to->within(view_of(problem, Side::out, out), target, order, first)};
    if (split) work->problem.batch[*split].length = end - first;
  }
  Pass pass = pass_of(problem, layout, order);
  pass.on_device->shards = std::move(shards);
  return pass;
}

bool is_whole_array(const Problem& problem, Side side, const DeviceSide& place) {
  const Layout layout = layout_of(problem, side);
  const Layout whole = place.geometry.layout();
  return place.offset == 0 && layout.element == whole.element && layout.extents == whole.extents;
}

// cufftXt works in place, so in the complex array, which has the room. A shard's views are those of
// the copy that brings the other array's data there, or takes it from there.
std::optional<Pass> cufftxt_pass(const Problem& problem, const DeviceLayout& layout) {
  const auto& [in, out] = layout.sides;
  if (!problem.batch.empty() || problem.axes.size() < 2 || problem.keeps_input ||
      !can_shard(problem, static_cast<int>(layout.shards)) ||
      !is_whole_array(problem, Side::in, in) || !is_whole_array(problem, Side::out, out))
    return std::nullopt;
  const bool is_c2c = problem.kind == Kind::c2c;
  const bool is_c2r = problem.kind == Kind::c2r;
  const Order order = is_c2c ? layout.order : is_c2r ? Order::shuffled : Order::natural;
  Pass pass = pass_of(problem, layout, order);
  pass.tiling.sharded = true;
  const Geometry& other = (is_c2r ? out : in).geometry;
  Geometry in_place = other;
  if (!is_c2c) in_place.storage = Storage::padded;
  for (Index shard = 0; shard < layout.shards; ++shard) {
    const Order copied = is_c2c ? order : Order::natural;
    const ShardBox box = other.box(copied, layout.shards, shard);
    ShardWork copy{problem, box.view(), in_place.box(copied, layout.shards, shard).view()};
    if (is_c2r) std::swap(copy.from, copy.to);
    for (std::size_t axis = 0; axis < box.slices.size(); ++axis)
      copy.problem.axes[axis].length = box.slices[axis].count;
    pass.on_device->shards.emplace_back(std::move(copy));
  }
  return pass;
}

// The arrays' first axis is transformed in shuffled order, and the others in natural order.
std::vector<Pass> passes_with_exchange(Problem whole, const DeviceLayout& layout) {
  const Index slab = layout.on(Side::in).geometry.stored().layout().extents[0].stride;
  const auto last = whole.axes.end() - (halves_last_axis(whole.kind) ? 1 : 0);
  const auto across = std::ranges::find(whole.axes.begin(), last, slab, &Axis::in);
  const bool is_c2r = whole.kind == Kind::c2r;
  if (across == last || whole.axes.size() < 2 ||
      (is_c2r && (whole.keeps_input || !layout_of(whole, Side::in).is_one_to_one())))
    return {};
  std::rotate(whole.axes.begin(), across, across + 1);

  // One of the two passes is in place: a c2r's first, and otherwise the second.
  const Side side = is_c2r ? Side::in : Side::out;
  DeviceLayout same = layout;
  same.sides.fill(layout.on(side));
  same.is_one_array = true;
  const bool across_first = is_c2r || (whole.kind != Kind::r2c && layout.order == Order::shuffled);
  std::vector<Pass> passes;
  for (const bool is_across : {across_first, !across_first}) {
    const bool is_in_place = passes.empty() == is_c2r;
    const Problem part = is_in_place ? in_place_on(whole, side) : whole;
    auto pass =
        local_pass(is_across ? along_axes(part, 0, 1) : along_axes(part, 1, std::ssize(part.axes)),
                   is_in_place ? same : layout, is_across ? Order::shuffled : Order::natural);
    if (!pass) return {};
    if (is_in_place) pass->from = pass->to = is_c2r ? ArrayRole::input : ArrayRole::output;
    passes.push_back(std::move(*pass));
  }
  return passes;
}

std::vector<Pass> passes_for(const Problem& problem, const DeviceLayout& layout,
                             bool may_use_cufftxt) {
  if (layout.shards == 1) {
    Pass pass = pass_of(problem, layout, Order::natural);
    pass.on_device->shards = {ShardWork{problem, view_of(problem, Side::in, layout.on(Side::in)),
                                        view_of(problem, Side::out, layout.on(Side::out))}};
    return {pass};
  }
  for (const Order order : {layout.order, other_than(layout.order)}) {
    if (auto pass = local_pass(problem, layout, order)) return {*pass};
  }
  if (layout.may_exchange && may_use_cufftxt) {
    if (auto pass = cufftxt_pass(problem, layout)) return {*pass};
  }
  return passes_with_exchange(problem, layout);
}

}  // namespace

bool fills(const Problem& problem, const Geometry& output) {
  return layout_of(problem, Side::out).bytes() == output.bytes() ||
         (output.has_padded_rows() && is_whole_array(problem, Side::out, {output}));
}

Schedule make_device_schedule(const Problem& problem, const DeviceLayout& layout,
                              bool may_use_cufftxt) {
  if (const char* why = why_unsupported(problem)) return {.reason = why};
  std::vector<Pass> passes = passes_for(problem, layout, may_use_cufftxt);
  if (passes.empty()) return {.reason = "its axes cut across the arrays' shards"};
  return {layout.shards > 1 ? Route::multi_gpu : Route::gpu, "its arrays are resident",
          std::move(passes)};
}

}  // namespace fftlift
