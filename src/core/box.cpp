#include "core/box.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>

#ifdef __SSE2__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace fftlift {
namespace {

[[maybe_unused]] constexpr std::size_t cache_line = 64;

// This saves reading each line of the target before it is overwritten.
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t size) {
#ifdef __SSE2__
  if (size >= 8 * cache_line) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % cache_line;
    std::memcpy(to, from, head);
    std::size_t done = head;
    for (; done + cache_line <= size; done += cache_line) {
      // The processor's own prefetcher stops at each page's end.
      __builtin_prefetch(from + done + 32 * cache_line, 0, 2);
      for (std::size_t at = done; at < done + cache_line; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
      }
    }
    std::memcpy(to + done, from + done, size - done);
    return;
  }
#endif
  std::memcpy(to, from, size);
}

#ifdef __SSE2__
bool can_demote() {
  static const bool can = [] {
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &unused, &unused, &features, &unused) != 0 &&
           (features & bit_CLDEMOTE) != 0;
  }();
  return can;
}

// DMA is slow to fetch a line from a core's own cache, so each is pushed out to the shared one.
[[gnu::target("cldemote")]] void copy_and_demote(std::byte* to, const std::byte* from,
                                                 std::size_t size) {
  constexpr std::size_t block = 128 * cache_line;
  for (std::size_t done = 0; done < size; done += block) {
    const std::size_t end = std::min(size, done + block);
    std::memcpy(to + done, from + done, end - done);
    for (std::size_t at = done; at < end; at += cache_line) _cldemote(to + at);
  }
}
#endif

using CopyRun = void (*)(std::byte*, const std::byte*, std::size_t);

CopyRun copier_for([[maybe_unused]] Store store) {
#ifdef __SSE2__
  if (store == Store::in_shared_cache && can_demote()) return copy_and_demote;
#endif
  return copy_past_caches;
}

void finish_copies() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

template <std::size_t Size>
void copy_elements(std::byte* to, Bytes to_step, const std::byte* from, Bytes from_step,
                   Index count) {
  for (Index i = 0; i < count; ++i) std::memcpy(to + to_step * i, from + from_step * i, Size);
}

void copy_runs(std::byte* to, Bytes to_step, const std::byte* from, Bytes from_step, Bytes run,
               Index count, CopyRun copy_run) {
  switch (run.count) {
    case 4: return copy_elements<4>(to, to_step, from, from_step, count);
    case 8: return copy_elements<8>(to, to_step, from, from_step, count);
    case 16: return copy_elements<16>(to, to_step, from, from_step, count);
    default:
      for (Index i = 0; i < count; ++i) {
        // Prefetchers do not follow a jump to another page, so ask for a later run's start.
        __builtin_prefetch(from + from_step * std::min(i + 2, count - 1));
        copy_run(to + to_step * i, from + from_step * i, run.size());
      }
  }
}

// Calls `visit(host offset, host step, dense offset, run, count)` for each row of equal runs.
template <class Visit>
void for_each_row(const HostBox& box, Bytes first, Bytes bytes, Visit visit) {
  const BoxAxis row = box.outer.empty() ? BoxAxis{} : box.outer.front();
  for (Bytes done; done < bytes;) {
    const Index index = (first + done) / box.run;
    const Bytes skipped = first + done - box.run * index;
    const Bytes run = std::min(box.run - skipped, bytes - done);
    const Index count =
        run < box.run ? 1 : std::min(row.length - index % row.length, (bytes - done) / run);
    visit(box.offset_of_run(index) + skipped, row.stride, done, run, count);
    done += run * count;
  }
  finish_copies();
}

}  // namespace

Bytes HostBox::bytes() const {
  Bytes total = run;
  for (const BoxAxis& axis : outer) total = total * axis.length;
  return total;
}

Bytes HostBox::offset_of_run(Index index) const {
  Bytes at = offset;
  for (const BoxAxis& axis : outer) {
    at += axis.stride * (index % axis.length);
    index /= axis.length;
  }
  return at;
}

Packing pack(const Layout& layout, Side side) {
  std::vector<std::size_t> order(layout.extents.size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair{std::abs(layout.extents[i].stride), order.size() - i};
  });

  const Bytes real = real_size(layout.precision);
  Packing packing{.box = {.offset = {}, .run = real * layout.width()},
                  .image = {.strides = std::vector<Index>(order.size())}};
  auto& [box, image, reals] = packing;
  for (const std::size_t i : order) {
    const auto [length, stride] = layout.extents[i];
    if (length == 1) continue;
    const Bytes step = real * std::abs(stride);
    image.strides[i] = box.bytes() / real;
    const bool may_be_padded =
        side == Side::in && layout.element == Element::real && box.run >= real * 4;
    if (box.outer.empty() && step <= box.run + real * (may_be_padded ? 2 : 0)) {
      // Adjoining, overlapping and repeated rows all just lengthen the run.
      image.strides[i] = std::abs(stride);
      box.run += step * (length - 1);
    } else if (!box.outer.empty() && step == box.outer.back().stride * box.outer.back().length) {
      box.outer.back().length *= length;
    } else {
      box.outer.push_back({length, step});
    }
    if (stride < 0) {
      box.offset -= step * (length - 1);
      image.offset += image.strides[i] * (length - 1);
      image.strides[i] = -image.strides[i];
    }
  }
  const Index plane = box.bytes() / real;
  reals = plane * layout.planes();
  if (layout.element != Element::real) image.imaginary = layout.planes() == 2 ? plane : 1;
  return packing;
}

void gather(const HostBox& box, const std::byte* array, Bytes first, Bytes bytes, std::byte* dense,
            Store store) {
  for_each_row(box, first, bytes, [&](Bytes host, Bytes step, Bytes at, Bytes run, Index count) {
    copy_runs(dense + at, run, array + host, step, run, count, copier_for(store));
  });
}

void scatter(const HostBox& box, std::byte* array, Bytes first, Bytes bytes,
             const std::byte* dense) {
  for_each_row(box, first, bytes, [&](Bytes host, Bytes step, Bytes at, Bytes run, Index count) {
    copy_runs(array + host, step, dense + at, run, run, count, copy_past_caches);
  });
}

}  // namespace fftlift
