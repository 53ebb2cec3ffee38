// What a real pin does: it keeps the pages that a range had, whatever is mapped there later.
#pragma once

#include <array>

#include "core/units.h"

namespace fftlift::sim {

// A pipe refers to pages that are spliced into it, and does not copy them.
class HeldPages {
 public:
  static constexpr Bytes most = 512_KiB;

  explicit HeldPages(AddressRange range);
  HeldPages(const HeldPages&) = delete;
  HeldPages& operator=(const HeldPages&) = delete;
  ~HeldPages();

  // True if they hold what the program sees in this part of the range.
  [[nodiscard]] bool match(AddressRange part) const;

 private:
  AddressRange range_;
  std::array<int, 2> held_{};
  std::array<int, 2> looked_at_{};
};

}  // namespace fftlift::sim
