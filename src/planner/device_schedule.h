// Schedules for arrays that are on the GPUs already. No pass of these uses the link to the host.
#pragma once

#include "core/geometry.h"
#include "planner/schedule.h"

namespace fftlift {

// Where one side of a problem lies in its array.
struct DeviceSide {
  Geometry geometry;    // in the domain of that side
  Index offset = 0;     // of the first element, in real numbers
  Index imaginary = 0;  // as in a View

  auto operator<=>(const DeviceSide&) const = default;
};

struct DeviceLayout {
  std::array<DeviceSide, 2> sides{};
  Index shards = 1;
  Order order = Order::natural;  // of the input
  bool is_one_array = false;
  bool may_exchange = false;  // data between the GPUs

  [[nodiscard]] const DeviceSide& on(Side side) const { return sides[std::to_underlying(side)]; }
  auto operator<=>(const DeviceLayout&) const = default;
};

// True if the problem writes every element of an array of this geometry, and so needs none of its
// old contents.
bool fills(const Problem& problem, const Geometry& output);

// In order of preference: one pass in which each GPU transforms what it holds; cufftXt, if
// `may_use_cufftxt`; two passes with an exchange between them. The route is FFTW if none will do.
Schedule make_device_schedule(const Problem& problem, const DeviceLayout& layout,
                              bool may_use_cufftxt);

}  // namespace fftlift
