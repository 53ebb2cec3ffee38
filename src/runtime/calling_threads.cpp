#include "runtime/calling_threads.h"

#include <pthread.h>

#include <algorithm>

#include "process/forks.h"

namespace fftlift {
namespace {

// By a key, since a thread_local with a destructor would take the loader's lock.
struct CallingThreads {
  CallingThreads() {
    pthread_key_create(&key, [](void* self) { --static_cast<CallingThreads*>(self)->count; });
  }

  pthread_key_t key{};
  std::atomic<int> count{0};
};

constinit PerProcess<CallingThreads> calling_threads;
thread_local int count_at_entry = 1;

}  // namespace

int enter_execute() {
  CallingThreads& all =
      calling_threads.get([](const CallingThreads* /*parent*/) { return CallingThreads(); });
  if (pthread_getspecific(all.key) == nullptr && pthread_setspecific(all.key, &all) == 0)
    ++all.count;
  return count_at_entry = all.count;
}

int leave_execute() {
  CallingThreads* all = calling_threads.find();
  if (all == nullptr || pthread_getspecific(all->key) == nullptr) return 1;
  pthread_setspecific(all->key, nullptr);
  return std::max(all->count--, count_at_entry);
}

}  // namespace fftlift
