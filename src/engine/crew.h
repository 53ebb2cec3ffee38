// The copy threads. They start when first needed, and sleep when idle.
#pragma once

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <vector>

#include "process/locks.h"
#include "process/threads.h"

namespace fftlift {

inline constexpr int any_node = -1;

class Crew {
 public:
  // The threads are dealt over these NUMA nodes in turn. The caller counts as one of `threads`.
  Crew(int threads, const std::vector<int>& nodes);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  [[nodiscard]] int threads() const { return threads_; }

  // Calls `lead` here, and `help(node)` on up to `helpers` threads as they come free. Returns when
  // all calls have. `lead` must be able to do all of the work, and neither may throw.
  void run(int helpers, const std::function<void()>& lead, const std::function<void(int)>& help)
      EXCLUDES(level::leaf);

 private:
  struct Job {
    const std::function<void(int)>& help;
    int seats = 0;
    std::atomic<int> working{0};
  };

  struct Place {
    int node;
    cpu_set_t cores;
  };

  void serve(const Place& place);
  Job* take_seat();

  int threads_;
  std::vector<Place> places_;
  LeafMutex mutex_;
  std::condition_variable posted_;
  std::vector<Job*> jobs_ GUARDED_BY(mutex_);
  std::atomic<int> open_seats_{0};
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::vector<HelperThread> helpers_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
