// Being a quiet guest among the program's threads and signals.
#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace fftlift {

// Holds back signals and cancellation, so that no handler exits or jumps out of GPU work. Threads
// started meanwhile, CUDA's too, inherit the mask and so never take the program's signals.
class Undisturbed {
 public:
  Undisturbed() {
    sigset_t held;
    sigfillset(&held);
    // Blocking a fault would kill the process, past the program's handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
      sigdelset(&held, fault);
    }
    pthread_sigmask(SIG_BLOCK, &held, &mask_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  sigset_t mask_{};
  int cancel_state_ = 0;
};

template <class Function>
std::thread start_thread(const char* name, Function function) {
  const Undisturbed undisturbed;
  return std::thread([name, function = std::move(function)]() mutable {
    pthread_setname_np(pthread_self(), name);
    function();
  });
}

// A shared mutex whose exclusive side cannot be starved.
class Gate {
 public:
  void lock() { pthread_rwlock_wrlock(&lock_); }
  void unlock() { pthread_rwlock_unlock(&lock_); }
  void lock_shared() { pthread_rwlock_rdlock(&lock_); }
  void unlock_shared() { unlock(); }

 private:
  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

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

}  // namespace fftlift
