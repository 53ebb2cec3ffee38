#include "process/loader_lock.h"

#include <link.h>
#include <pthread.h>

#include <atomic>
#include <span>

#include "process/objects.h"
#include "process/shield.h"
#include "process/threads.h"

namespace fftlift {
namespace {

// These are read without their locks, and are another library's to change.
[[gnu::no_sanitize_thread]] pid_t owner_of(const pthread_mutex_t* mutex) {
  return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE
             ? __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED)
             : -1;
}

// glibc has no call that asks about the lock, or tries it. It lies in the loader's data, right
// before the lock that dl_iterate_phdr holds, which is the one that this thread owns just now.
const pthread_mutex_t* find_lock(const LoadedObject& loader) {
  const AddressRange data = loader.writable_range();
  for (std::uintptr_t at = data.end / sizeof(void*) * sizeof(void*) - sizeof(pthread_mutex_t);
       at >= data.begin + sizeof(pthread_mutex_t); at -= sizeof(void*)) {
    const auto* list_lock = reinterpret_cast<const pthread_mutex_t*>(at);
    if (owner_of(list_lock) == thread_id() && owner_of(list_lock - 1) >= 0) return list_lock - 1;
  }
  return nullptr;
}

constinit std::atomic<const pthread_mutex_t*> known_lock{nullptr};

const pthread_mutex_t* loader_lock() {
  static constinit const pthread_mutex_t never_held{};
  if (known_lock == nullptr) {
    const pthread_mutex_t* found = nullptr;
    for_each_object([&](const LoadedObject& object) {
      if (object.base() == _r_debug.r_ldbase) found = find_lock(object);
    });
    known_lock = found != nullptr ? found : &never_held;
  }
  return known_lock;
}

}  // namespace

bool is_known_inside_loader() {
  const pthread_mutex_t* lock = known_lock;
  return lock != nullptr && owner_of(lock) == thread_id();
}

bool is_loader_busy() {
  return owner_of(loader_lock()) == thread_id() || is_loader_busy_elsewhere();
}

bool is_loader_busy_elsewhere() {
  constexpr Seconds passing_use{0.1};
  static constinit std::atomic<pid_t> slow_owner{0};
  const pthread_mutex_t* lock = loader_lock();
  pid_t owner = 0;
  const auto is_free = [&] {
    owner = owner_of(lock);
    return owner <= 0 || owner == thread_id() || shield_of(owner) == Shield::outside_loader;
  };
  const bool is_busy = !is_free() && (owner == slow_owner || !sleep_until(is_free, passing_use));
  if (const pid_t slow = is_busy ? owner : 0; slow != slow_owner) slow_owner = slow;
  return is_busy;
}

}  // namespace fftlift
