#include "engine/shared_areas.h"

namespace fftlift {

SharedAreas::Lease SharedAreas::take(Index key) {
  const LeafLock lock(mutex_);
  Entry& entry = entries_[key];
  if (std::exchange(entry.is_lent, true)) return nullptr;
  return {&entry.area, [this, &entry](SharedArea* /*returned*/) {
            const LeafLock returning(mutex_);
            entry.is_lent = false;
            entry.idle = {};
          }};
}

bool SharedAreas::free_idle(Seconds idle_time) {
  // Before the lock, as freeing takes the GPU's.
  std::vector<SharedArea> freed;
  const LeafLock lock(mutex_);
  for (auto each = entries_.begin(); each != entries_.end();) {
    Entry& entry = each->second;
    const Seconds idle = entry.is_lent ? Seconds{} : entry.idle.elapsed();
    if (idle >= idle_time) entry.area.close();
    const bool is_freed = idle >= idle_time * 3;
    if (is_freed) freed.push_back(std::move(entry.area));
    each = is_freed ? entries_.erase(each) : std::next(each);
  }
  return !entries_.empty();
}

}  // namespace fftlift
