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

// Owns the threads that copy between arrays and staging slots. They start when first needed, and
// sleep when idle. Any number of threads may call `run`, and share them.
class CopyThreads {
 public:
  // The threads are spread over these NUMA nodes in turn. The caller counts as one of `threads`.
  CopyThreads(int threads, const std::vector<int>& nodes);
  CopyThreads(const CopyThreads&) = delete;
  CopyThreads& operator=(const CopyThreads&) = delete;
  ~CopyThreads();

  [[nodiscard]] int threads() const { return threads_; }

  // Calls `lead` here, and `help(node)` on up to `helpers` threads as they come free. Returns when
  // all calls have. `lead` must be able to do all of the work, and neither may throw.
  void run(int helpers, const std::function<void()>& lead, const std::function<void(int)>& help)
      EXCLUDES(level::leaf);

 private:
  struct Job {
    const std::function<void(int)>& help;
    int openings = 0;
    std::atomic<int> working{0};
  };

  struct Place {
    int node;
    cpu_set_t cores;
  };

  void serve(const Place& place);
  Job* join_job();

  int threads_;
  std::vector<Place> places_;
  LeafMutex mutex_;
  std::condition_variable posted_;
  std::vector<Job*> jobs_ GUARDED_BY(mutex_);
  std::atomic<int> openings_{0};
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::vector<HelperThread> helpers_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
