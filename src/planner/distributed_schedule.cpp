#include "planner/distributed_schedule.h"

#include <ranges>

#include "planner/schedule.h"

namespace fftlift {
namespace {

using Which = SlabPass::Axes;

// A transposed input is a natural one whose first two axes have changed their names. That does not
// hold for a c2r, whose last axis may be the second.
Problem with_natural_input(Problem problem) {
  Distribution& spread = *problem.distribution;
  if (!spread.transposed_in || problem.kind == Kind::c2r) return problem;
  std::swap(problem.axes[0], problem.axes[1]);
  spread.transposed_in = false;
  spread.transposed_out = !spread.transposed_out;
  return problem;
}

}  // namespace

Places each_rank_alone(Index ranks) {
  return std::views::iota(Index{}, ranks) |
         std::views::transform([](Index rank) { return Place{rank, rank}; }) |
         std::ranges::to<Places>();
}

const char* why_not_distributed(const Problem& problem) {
  const Distribution& spread = *problem.distribution;
  if (spread.only_transposes) return "it is a bare transpose, which has nothing to compute";
  if (problem.axes.size() < 2) return "it is a distributed 1D transform";
  if (const char* why = why_unsupported(problem)) return why;
  // FFTW drops such an axis, and may then cut or transpose another.
  if (problem.axes[0].length == 1 || problem.axes[1].length == 1)
    return "one of its first two lengths is 1";
  if (problem.kind == Kind::r2c && spread.transposed_in)
    return "FFTW has no r2c with a transposed input";
  if (problem.kind == Kind::c2r && spread.transposed_out)
    return "FFTW has no c2r with a transposed output";
  const DistributedSchedule schedule(problem, Places(static_cast<std::size_t>(spread.ranks)));
  for (const Side side : both_sides) {
    if (divide_up(schedule.cut(side).length, schedule.cut(side).block) > spread.ranks)
      return "its blocks are too small to cover the array";
  }
  // FFTW's last pass then takes the input's rows, so its result is not the transform.
  if (problem.kind == Kind::c2r && !spread.transposed_in &&
      schedule.cut(Side::in).block != schedule.cut(Side::out).block)
    return "it is a c2r in natural order between unequal blocks";
  return nullptr;
}

DistributedSchedule::DistributedSchedule(const Problem& problem, Places places, bool is_out_of_core)
    : whole_(with_natural_input(problem)),
      places_(std::move(places)),
      is_out_of_core_(is_out_of_core) {
  const Distribution spread = *std::exchange(whole_.distribution, std::nullopt);
  for (const Axis& axis : whole_.axes) stored_.push_back(axis.length);
  if (halves_last_axis(whole_.kind)) stored_.back() = half_length(stored_.back());
  const auto cut_along = [&](bool second, Index block = 0) {
    const Index length = stored_[second ? 1 : 0];
    return Cut{second ? 1U : 0U, length,
               block > 0 ? std::min(block, length) : divide_up(length, ranks())};
  };
  const auto& [in, out] = cuts_ = {cut_along(spread.transposed_in, spread.in_block),
                                   cut_along(spread.transposed_out, spread.out_block)};
  // An array cannot be transposed in place a tile at a time.
  if (groups() == 1 && (!is_out_of_core || in.axis == out.axis)) {
    passes_ = {{Which::all, in}};
  } else if (spread.transposed_in) {
    passes_ = {{Which::first, in}, {Which::others, out}};
  } else if (spread.transposed_out) {
    passes_ = {{Which::others, in}, {Which::first, out}};
  } else {
    const bool ends_real = whole_.kind == Kind::c2r;
    passes_ = {{ends_real ? Which::none : Which::others, in},
               {Which::first, cut_along(true)},
               {ends_real ? Which::others : Which::none, out}};
  }
}

Index DistributedSchedule::groups() const {
  Index leaders = 0;
  for (Index rank = 0; rank < ranks(); ++rank) leaders += place_of(rank).group == rank ? 1 : 0;
  return leaders;
}

Bytes DistributedSchedule::cell() const {
  Bytes bytes = real_size(whole_.precision) * product_of_lengths(whole_.batch) *
                (whole_.kind == Kind::r2r ? 1 : 2);
  for (const Index length : stored_ | std::views::drop(2)) bytes = bytes * length;
  return bytes;
}

Bytes DistributedSchedule::slab_bytes(const Cut& cut, Index count) const {
  return cell() * stored_[1 - cut.axis] * count;
}

Layout DistributedSchedule::slab(Side side, Index rank) const {
  const Index width = element_width(whole_, side);
  const Index members = product_of_lengths(whole_.batch);
  const Index count = cut(side).of(rank).count;
  const Index reals = slab_bytes(cut(side), count) / real_size(whole_.precision);
  const bool is_padded = width == 1 && halves_last_axis(whole_.kind);
  const Index pitch = is_padded ? 2 * stored_.back() * members : std::max<Index>(reals, 1);
  return {whole_.precision,
          width == 1 ? Element::real : Element::interleaved,
          {{members, width},
           {reals / pitch, pitch},
           {is_padded ? whole_.axes.back().length : pitch / members / width, members * width}}};
}

Index DistributedSchedule::start_in_group(const Cut& cut, Index rank) const {
  Index start = 0;
  for (Index earlier = 0; earlier < rank; ++earlier) {
    if (place_of(earlier).group == place_of(rank).group) start += cut.of(earlier).count;
  }
  return start;
}

Index DistributedSchedule::group_length(const Cut& cut, Index group) const {
  Index length = 0;
  for (Index rank = group; rank < ranks(); ++rank) {
    if (place_of(rank).group == group) length += cut.of(rank).count;
  }
  return length;
}

// Between passes the axes are in their own order, whichever is cut. The program's arrays have the
// cut one first.
Problem DistributedSchedule::local_problem(std::size_t pass, Index length, bool pads_output) const {
  const auto& [axes, along] = passes_[pass];
  Problem local = whole_;
  local.placement = Placement::separate;
  if (axes == Which::first && halves_last_axis(local.kind)) {
    local.kind = Kind::c2c;
    local.axes.back().length = stored_.back();
  }
  if (axes != Which::all) local.axes[along.axis].length = length;
  for (const Side side : both_sides) {
    const bool is_programs = pass == (side == Side::in ? 0 : passes_.size() - 1);
    const std::size_t outermost = is_programs ? cut(side).axis : 0;
    Index stride = element_width(local, side);
    const bool is_real = stride == 1;
    for (Axis& members : local.batch) members.stride(side) = stride;
    stride *= product_of_lengths(local.batch);
    const bool halves =
        halves_last_axis(local.kind) && (!is_real || side == Side::in || pads_output);
    const Index width = is_real ? 2 : 1;
    for (std::size_t place = local.axes.size(); place-- > 0;) {
      const std::size_t index = place < 2 ? place ^ outermost : place;
      Axis& axis = local.axes[index];
      axis.stride(side) = stride;
      const bool is_halved = halves && index + 1 == local.axes.size();
      stride *= is_halved ? half_length(axis.length) * width : axis.length;
    }
  }
  return along_axes(local, axes == Which::others ? 1 : 0,
                    axes == Which::first ? 1 : std::ssize(local.axes));
}

}  // namespace fftlift
