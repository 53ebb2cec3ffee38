#include "engine/result_pool.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "core/link.h"
#include "process/forks.h"
#include "system/mappings.h"

namespace fftlift {
namespace {

constexpr std::size_t most_idle_blocks = 16;
constexpr Seconds longest_idle{3};

}  // namespace

ResultPool::ResultPool(Bytes bound) : bound_(bound) {
  idle_.reserve(most_idle_blocks + 1);
  maintenance_.start("fftlift-results", [this] {
    const ForkDelay delay;
    if (delay) trim(bound_, longest_idle);
    const LeafLock lock(mutex_);
    is_trimming_ = !idle_.empty();
    return is_trimming_ ? std::optional{Seconds{1}} : std::nullopt;
  });
}

void* ResultPool::take(Bytes bytes) {
  const Bytes size = round_up(bytes, page_size());
  {
    const LeafLock lock(mutex_);
    const auto found = std::ranges::find_last_if(idle_, [&](const Idle& idle) {
      return size <= idle.size && idle.size <= size + size / 8 + page_size();
    });
    if (!found.empty()) {
      void* block = found.front().block;
      idle_.erase(found.begin());
      return block;
    }
  }
  void* block = std::aligned_alloc(page_size().size(), size.size());
  // As NumPy does for its own arrays.
  if (block != nullptr && size >= 4_MiB) madvise(block, size.size(), MADV_HUGEPAGE);
  return block;
}

void ResultPool::give_back(void* block) {
  const Bytes size{static_cast<Index>(malloc_usable_size(block))};
  if (size < smallest_pin || size > bound_) return std::free(block);
  trim(bound_ - size, longest_idle);
  const LeafLock lock(mutex_);
  idle_.push_back({block, size});
  if (!std::exchange(is_trimming_, true)) maintenance_.wake();
}

void ResultPool::trim(Bytes most, Seconds oldest) {
  LeafLock lock(mutex_);
  const auto total = [](const std::vector<Idle>& blocks) {
    return std::ranges::fold_left(blocks, Bytes{},
                                  [](Bytes sum, const Idle& idle) { return sum + idle.size; });
  };
  while (!idle_.empty() && (idle_.size() >= most_idle_blocks || total(idle_) > most ||
                            idle_.front().since.elapsed() >= oldest)) {
    void* block = idle_.front().block;
    idle_.erase(idle_.begin());
    lock.unlocked([&] { std::free(block); });
  }
}

}  // namespace fftlift
