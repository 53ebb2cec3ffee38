// The arrays of one execute, as the GPUs will find them.
#pragma once

#include "engine/device_array.h"
#include "transfer/pin_cache.h"

namespace fftlift {

struct ArrayView {
  Planes planes{};  // in host memory
  HostAccess access = HostAccess::staged;
  DeviceArray* on_device = nullptr;  // if given, the data is there, and the above are not read
};

// Both are on the host, or both on the GPUs.
struct Operands {
  std::array<ArrayView, 2> views{};
  const std::byte* filter = nullptr;  // in host memory, for a filtered problem
  std::vector<PinCache::Use> pins{};  // that keep the views' access as it is

  [[nodiscard]] const ArrayView& on(Side side) const { return views[std::to_underlying(side)]; }
  [[nodiscard]] bool is_staged() const {
    return std::ranges::contains(views, HostAccess::staged, &ArrayView::access);
  }
};

// Counts one more use of the call's arrays, which in time gets them pinned.
Operands host_operands(const Call& call, PinCache& pins);

}  // namespace fftlift
