// Forks. The program's own fork handlers may run before or after ours, call FFTW, or wait for a
// thread that does. So no lock is held across a fork, and no thread is made to wait for one to end.
// Instead the child leaves the parent's state alone, and starts its own when it first needs it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>

#include "core/function_ref.h"
#include "process/reentrant_lock.h"

namespace fftlift {

// As getpid, without the system call. It is right in a child before any fork handler has run.
pid_t process_id();

// Called once, as the library loads: registering later could deadlock with a fork under way.
void handle_forks();
// Runs shielded in the forking thread, when all ForkDelays have ended. It must release its locks.
void set_before_fork(void (*work)());

// Work that a fork should not cut in two. It is refused, and never waits, while one is under way.
// That includes any use of the heap by a helper thread: AddressSanitizer's allocator hangs a child
// that was forked while another thread was inside it.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();

  explicit operator bool() const { return is_granted_; }

 private:
  bool is_granted_;
};

// As ForkDelay, for a helper thread, which can afford to wait a while for a fork to end.
bool between_forks(FunctionRef<void()> work);
// A thread frees memory as it ends, so after this a fork waits until the calling one is gone.
void end_between_forks(FunctionRef<void()> last_work);

// One Value for each process, made at its first use and never destroyed.
template <class Value>
class PerProcess {
 public:
  // `make(parent)` returns the Value. The parent's, if there is one, may be in mid-change.
  template <class Make>
  Value& get(Make make) {
    if (Value* value = find()) return *value;
    const ReentrantLock::Hold hold(making_);
    if (find() == nullptr) {
      Node* parent = newest_;
      newest_ = new Node{make(parent == nullptr ? nullptr : &parent->value), process_id(), parent};
    }
    return newest_.load()->value;
  }

  // Null if this process has not made its own.
  [[nodiscard]] Value* find() const {
    Node* node = newest_.load(std::memory_order_acquire);
    return node != nullptr && node->process == process_id() ? &node->value : nullptr;
  }

 private:
  struct Node {
    Value value;
    pid_t process;
    Node* parent;  // so that a leak checker sees it
  };

  std::atomic<Node*> newest_{nullptr};
  ReentrantLock making_;
};

}  // namespace fftlift
