// The rules of moving bytes, which the transfers follow and the model counts on.
#pragma once

#include "core/box.h"

namespace fftlift {

// How a GPU reaches an array in host memory, from the worst way to the best.
enum class HostAccess : std::uint8_t {
  staged,    // through fftlift's pinned slots
  pinned,    // by DMA, once the array itself has been page-locked
  in_place,  // as it is, through the host's page tables, as on Grace Hopper
};

inline constexpr Bytes smallest_pin = 64_KiB;
// The least of an array that gets a chunk, or a copy thread, of its own.
inline constexpr Bytes smallest_chunk = 256_KiB;

// True if DMA straight from or to the array would move this box well.
inline bool suits_dma(const HostBox& box) {
  // One call copies a run, or one axis of runs.
  return box.outer.empty() || (box.run >= Bytes{128} &&
                               (box.outer.size() == 1 || box.run * box.outer[0].length >= 128_KiB));
}

}  // namespace fftlift
