#include "engine/operands.h"

namespace fftlift {
namespace {

// An array that is mostly gaps would pin far more than it moves.
constexpr Index sparsest_pin = 8;

// Planes that interleave, and the two sides of an array in place, are one range to pin.
std::vector<AddressRange> joined(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  std::vector<AddressRange> wholes;
  for (const AddressRange range : ranges) {
    if (wholes.empty() || !wholes.back().overlaps(range)) wholes.push_back(range);
    wholes.back() = wholes.back().joined(range);
  }
  return wholes;
}

}  // namespace

Operands host_operands(const Call& call, PinCache& pins) {
  Operands operands{{{{call.arrays.in}, {call.arrays.out}}}};
  const bool shared = call.problem.placement != Placement::separate;
  const auto access_to = [&](Side side) {
    const Layout layout = layout_of(call.problem, side);
    if (!suits_dma(pack(layout, side).box)) return HostAccess::staged;
    std::vector<AddressRange> ranges = spans_of(call, side);
    if (shared) ranges.append_range(spans_of(call, Side::out));
    HostAccess worst = HostAccess::in_place;
    for (const AddressRange range : joined(ranges)) {
      const bool dense = range.bytes() <= layout.bytes() * sparsest_pin;
      worst = std::min(worst, dense ? operands.pins.emplace_back(pins.use(range, side)).access()
                                    : HostAccess::staged);
    }
    return worst;
  };
  auto& [in, out] = operands.views;
  in.access = access_to(Side::in);
  out.access = shared ? in.access : access_to(Side::out);
  return operands;
}

}  // namespace fftlift
