// These operators serve this library alone, which has its own libstdc++ and does not export them.
#include "abi/exit_heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/units.h"

namespace fftlift::abi {
namespace {

thread_local bool is_on = false;

[[maybe_unused]] void* take_from_exit_heap(Bytes size) {
  static constinit AddressRange left;
  size = round_up(size + Bytes{1}, {alignof(std::max_align_t)});
  if (left.bytes() < size) {
    const Bytes more = std::max(size, 1_MiB);
    void* start =
        mmap(nullptr, more.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    left = AddressRange::of(start, more);
  }
  std::byte* block = left.data();
  left.begin += size.size();
  return block;
}

}  // namespace

void use_exit_heap(bool on) { is_on = on; }

}  // namespace fftlift::abi

// A sanitizer brings its own.
#ifndef FFTLIFT_SANITIZED

void* operator new(std::size_t size) {
  void* block = fftlift::abi::is_on
                    ? fftlift::abi::take_from_exit_heap({static_cast<fftlift::Index>(size)})
                    : std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  if (!fftlift::abi::is_on) std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }

#endif
