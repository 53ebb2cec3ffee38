#pragma once

#include "core/units.h"

namespace fftlift {

// As mremap, for private, anonymous memory in several mappings. The kernel would have merged them
// into the one that mremap needs, had the first not been watched when the next was made. Null if
// the range is anything else, or there is no room. It allocates nothing.
std::byte* remap_in_pieces(AddressRange range, Bytes new_size, int flags, std::byte* target);

}  // namespace fftlift
