// fftlift's helper threads, and how its threads wait.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <functional>
#include <thread>
#include <utility>

#include "core/function_ref.h"
#include "core/units.h"

namespace fftlift {

// A thread that is always shielded, and whose stack does not depend on the program's settings.
// A fork waits for it to get through its start, which allocates. If it allocates while the program
// runs on, it must hold a ForkDelay (forks.h).
class HelperThread {
 public:
  HelperThread() = default;
  // The name must start with "fftlift-". Throws std::system_error.
  HelperThread(const char* name, std::function<void()> work);
  HelperThread(HelperThread&& other) noexcept : thread_(std::exchange(other.thread_, {})) {}
  HelperThread& operator=(HelperThread&& other) noexcept {
    std::swap(thread_, other.thread_);
    return *this;
  }
  ~HelperThread() { join(); }

  void join();

 private:
  pthread_t thread_{};
};

// The same for a thread that nobody joins. `afterwards` runs on it as the program's own work.
void start_detached(const char* name, std::function<void()> work, void (*afterwards)() = nullptr);

// False if what is left of this stack is too small for CUDA, as a coroutine's may be.
bool has_large_stack();
// Calls `work` here if it is not, and else on a helper thread. Exceptions pass through.
void on_large_stack(FunctionRef<void()> work);

// As gettid, without the system call.
pid_t thread_id();

// Spins while a wait is short, and sleeps once it is not.
template <class Condition>
void wait_until(Condition condition) {
  for (int turn = 0; !condition(); ++turn) {
    if (turn < 20000) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

// For waits that may be long. False if patience ran out.
bool sleep_until(FunctionRef<bool()> condition, Seconds patience = Seconds::max());

}  // namespace fftlift
