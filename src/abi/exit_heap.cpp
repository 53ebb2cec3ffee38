#include "abi/exit_heap.h"

#include <sys/mman.h>

#include <algorithm>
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
    const void* start =
        mmap(nullptr, more.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    left = AddressRange::of(start, more);
  }
  left.begin += size.size();
  return left.data() - size.size();
}

}  // namespace

void use_exit_heap(bool on) { is_on = on; }

// A sanitizer brings its own, and a shared libstdc++.
#ifndef FFTLIFT_SANITIZED

// The linker sends this library's `new` and `delete` here, by --wrap. It has its own libstdc++.
void* wrapped_new(std::size_t size) __asm__("__wrap__Znwm");
void wrapped_delete(void* block) __asm__("__wrap__ZdlPv");
void wrapped_sized_delete(void* block, std::size_t size) __asm__("__wrap__ZdlPvm");
void* real_new(std::size_t size) __asm__("__real__Znwm");
void real_delete(void* block) __asm__("__real__ZdlPv");

void* wrapped_new(std::size_t size) {
  return is_on ? take_from_exit_heap({static_cast<Index>(size)}) : real_new(size);
}

void wrapped_delete(void* block) {
  if (!is_on) real_delete(block);
}

void wrapped_sized_delete(void* block, std::size_t /*size*/) { wrapped_delete(block); }

#endif

}  // namespace fftlift::abi
