#include "transfer/split_mappings.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "core/log.h"
#include "system/linux.h"
#include "system/mappings.h"

namespace fftlift {
namespace {

// Where the last mapping of the range begins, or 0 unless they are all alike and leave no gap.
std::uintptr_t start_of_last_piece(AddressRange range) {
  std::uintptr_t covered = range.begin;
  std::uintptr_t last = 0;
  for_each_mapping(range, [&](const Mapping& mapping, std::string_view /*path*/) {
    if (mapping.range.begin > covered || !mapping.anonymous || !mapping.private_and_writable)
      return;
    last = std::exchange(covered, mapping.range.end);
  });
  return covered >= range.end ? last : 0;
}

}  // namespace

std::byte* remap_in_pieces(AddressRange range, Bytes new_size, int flags, std::byte* target) {
  new_size = round_up(new_size, page_size());
  const AddressRange whole = pages_of(range);
  AddressRange left{whole.begin, whole.begin + std::min(whole.bytes(), new_size).size()};
  const std::uintptr_t last = start_of_last_piece(left);
  if (last <= left.begin) return nullptr;
  const auto offset_of = [&](std::uintptr_t address) {
    return AddressRange{whole.begin, address}.bytes();
  };
  if ((flags & (MREMAP_FIXED | kernel::dont_unmap)) == 0) {
    const AddressRange piece{last, whole.end};
    if (mremap(piece.data(), piece.bytes().size(), (new_size - offset_of(last)).size(), 0) !=
        MAP_FAILED)
      return whole.data();
  }
  if ((flags & MREMAP_MAYMOVE) == 0) return nullptr;
  if ((flags & MREMAP_FIXED) == 0) {
    void* room = mmap(nullptr, new_size.size(), PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) return nullptr;
    target = static_cast<std::byte*>(room);
  }
  // The last piece first: it alone grows, and so may fail for want of memory.
  left.end = whole.end;
  for (std::uintptr_t start = last; left.end > left.begin; start = start_of_last_piece(left)) {
    const AddressRange piece{start, std::exchange(left.end, start)};
    const Bytes size = start == last ? new_size - offset_of(start) : piece.bytes();
    if (mremap(piece.data(), piece.bytes().size(), size.size(), flags | MREMAP_FIXED,
               target + offset_of(start)) != MAP_FAILED)
      continue;
    if (start != last)
      stop_process("mremap failed halfway through a range that fftlift's watch had split");
    if ((flags & MREMAP_FIXED) == 0) munmap(target, new_size.size());
    return nullptr;
  }
  return target;
}

}  // namespace fftlift
