// fftlift's mutexes, and the one order in which a thread may take them.
//
// Clang's thread-safety analysis checks the order and the guarded data within each function
// (scripts/lint). Builds with a sanitizer also check the order across functions, as they run.
// No mutex is ever held across a fork: a child abandons them with the data that they guard.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <mutex>

#include "core/log.h"

#ifdef __clang__
#define THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define THREAD_SAFETY(attribute)
#endif
#define GUARDED_BY(mutex) THREAD_SAFETY(guarded_by(mutex))
#define REQUIRES(...) THREAD_SAFETY(requires_capability(__VA_ARGS__))
#define EXCLUDES(...) THREAD_SAFETY(locks_excluded(__VA_ARGS__))

namespace fftlift {

// A place in the order. A thread holds at most one mutex of each.
struct THREAD_SAFETY(capability("lock level")) LockLevel {
  unsigned depth;

  void enter() const {
#ifdef FFTLIFT_SANITIZED
    if (held >> depth != 0) stop_process("locks are taken out of order");
    held |= 1U << depth;
#endif
  }
  void leave() const {
#ifdef FFTLIFT_SANITIZED
    held &= ~(1U << depth);
#endif
  }

  static inline thread_local unsigned held = 0;
};

// Outermost first. FFTW's planner (fftw/planner_gate.h) comes before them all.
namespace level {
// All attached arrays.
inline constexpr LockLevel resident{0};
// The GPUs' memory: shared among executes, or one execute's alone after it found none.
inline constexpr LockLevel gpu_memory THREAD_SAFETY(acquired_after(resident)){1};
// One execute's calls to the device.
inline constexpr LockLevel transfer THREAD_SAFETY(acquired_after(gpu_memory)){2};
// Any one cache, pool, queue or table. Nothing is taken under it.
inline constexpr LockLevel leaf THREAD_SAFETY(acquired_after(transfer)){3};
}  // namespace level

template <const LockLevel& Level>
struct THREAD_SAFETY(capability("mutex")) Mutex {
  std::mutex native;
};

using LeafMutex = Mutex<level::leaf>;

class HeldMutex {
 public:
  HeldMutex(const HeldMutex&) = delete;
  HeldMutex& operator=(const HeldMutex&) = delete;

  // May wake for no reason, so call it in a loop.
  void wait(std::condition_variable& condition) { condition.wait(lock_); }

  // Gives the mutex up while slow `work` runs, which must not throw.
  template <class Work>
  void unlocked(Work work) noexcept {
    lock_.unlock();
    level_.leave();
    work();
    level_.enter();
    lock_.lock();
  }

 protected:
  template <class... Adopt>
  HeldMutex(const LockLevel& level, std::mutex& mutex, Adopt... adopt)
      : level_(level), lock_((level.enter(), mutex), adopt...) {}
  ~HeldMutex() { level_.leave(); }

 private:
  const LockLevel& level_;
  std::unique_lock<std::mutex> lock_;
};

// Holds a mutex and its level. The second form is for one that `native.try_lock()` has just taken.
// It is a macro because the analysis cannot follow a level that is a template's argument.
#define DEFINE_LOCK(Name, place)                                                       \
  struct THREAD_SAFETY(scoped_lockable) Name : HeldMutex {                             \
    explicit Name(Mutex<place>& mutex) THREAD_SAFETY(acquire_capability(mutex, place)) \
        : HeldMutex(place, mutex.native) {}                                            \
    Name(Mutex<place>& mutex, std::adopt_lock_t adopt)                                 \
        THREAD_SAFETY(acquire_capability(mutex, place))                                \
        : HeldMutex(place, mutex.native, adopt) {}                                     \
    ~Name() THREAD_SAFETY(release_capability()) {}                                     \
  }

DEFINE_LOCK(ResidentLock, level::resident);
DEFINE_LOCK(TransferLock, level::transfer);
DEFINE_LOCK(LeafLock, level::leaf);

// Its exclusive side cannot be starved, as std::shared_mutex's can.
struct GpuMemoryMutex {
  pthread_rwlock_t native = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

class THREAD_SAFETY(scoped_lockable) GpuMemoryLock {
 public:
  GpuMemoryLock(GpuMemoryMutex& mutex, bool exclusive)
      THREAD_SAFETY(acquire_capability(level::gpu_memory))
      : native_(mutex.native) {
    level::gpu_memory.enter();
    (exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&native_);
  }
  GpuMemoryLock(const GpuMemoryLock&) = delete;
  GpuMemoryLock& operator=(const GpuMemoryLock&) = delete;
  ~GpuMemoryLock() THREAD_SAFETY(release_capability()) {
    pthread_rwlock_unlock(&native_);
    level::gpu_memory.leave();
  }

 private:
  pthread_rwlock_t& native_;
};

}  // namespace fftlift
