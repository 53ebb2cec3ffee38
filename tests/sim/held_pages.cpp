#include "sim/held_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "sim/world.h"
#include "system/linux.h"
#include "system/mappings.h"

namespace fftlift::sim {

HeldPages::HeldPages(AddressRange range) : range_(range) {
  for (auto* ends : {&held_, &looked_at_}) {
    require(pipe2(ends->data(), O_CLOEXEC) == 0 &&
                fcntl((*ends)[1], F_SETPIPE_SZ, (most * 2).count) > 0,
            "no pipe for a pin");
  }
  // A real pin is for writing, so it never gets the shared page of zeros.
  madvise(pages_of(range).data(), pages_of(range).bytes().size(), kernel::populate_write);
  const iovec whole{range.data(), range.bytes().size()};
  require(vmsplice(held_[1], &whole, 1, 0) == range.bytes().count, "a pin's memory is not mapped");
}

HeldPages::~HeldPages() {
  for (const int descriptor : {held_[0], held_[1], looked_at_[0], looked_at_[1]}) close(descriptor);
}

bool HeldPages::match(AddressRange part) const {
  std::vector<std::byte> held(part.end - range_.begin);
  return tee(held_[0], looked_at_[1], held.size(), 0) == std::ssize(held) &&
         read(looked_at_[0], held.data(), held.size()) == std::ssize(held) &&
         std::memcmp(&held[part.begin - range_.begin], part.data(), part.bytes().size()) == 0;
}

}  // namespace fftlift::sim
