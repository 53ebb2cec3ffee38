// A strided box of host memory and its dense image.
#pragma once

#include <vector>

#include "core/problem.h"

namespace fftlift {

struct BoxAxis {
  Index length = 1;
  Bytes stride;
};

// Contiguous runs in ascending order of address. Their dense image is the runs, end to end.
struct HostBox {
  Bytes offset;  // of the first run, from the array's first element
  Bytes run;
  std::vector<BoxAxis> outer{};  // innermost first

  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] Bytes offset_of_run(Index index) const;
};

// Where the elements of an array lie in a buffer, in real numbers.
struct View {
  Index offset = 0;
  std::vector<Index> strides{};
  Index imaginary = 0;  // from a real part to its imaginary part; 0 for real data
};

// The dense image keeps the host's order of axes: the link then carries long runs, and the GPU,
// whose memory is far faster, does any rearranging.
struct Packing {
  HostBox box;      // of each plane
  View image;       // of all planes
  Index reals = 0;  // the image's size
};

// An input's runs go on through the padding of real rows, as reading it does no harm.
Packing pack(const Layout& layout, Side side = Side::out);

enum class Store : std::uint8_t {
  past_caches,      // the least work for the core
  in_shared_cache,  // twice that, but DMA then reads it at the link's full rate
};

// Copy the `bytes` of the dense image that start at `first`, from or to the box.
void gather(const HostBox& box, const std::byte* array, Bytes first, Bytes bytes, std::byte* dense,
            Store store = Store::past_caches);
void scatter(const HostBox& box, std::byte* array, Bytes first, Bytes bytes,
             const std::byte* dense);

}  // namespace fftlift
