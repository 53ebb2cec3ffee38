#include "process/shield.h"

#include <poll.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <csignal>
#include <exception>

#include "process/loader_lock.h"
#include "process/threads.h"

namespace fftlift {
namespace {

thread_local bool is_inside = false;

// The thread's id, negated inside the loader. Two threads may share an entry, and one of them then
// passes for unshielded, which at worst sends a transform to FFTW.
std::atomic<pid_t>& entry_for(pid_t thread) {
  static constinit std::array<std::atomic<pid_t>, 1024> threads{};
  return threads[static_cast<std::size_t>(thread) % threads.size()];
}

[[gnu::noinline]] void run_to_the_end(FunctionRef<void()> work) noexcept { work(); }

}  // namespace

void uncancellable(FunctionRef<void()> work) {
  int state = 0;
  int type = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  // glibc acts on a cancellation signal that is already on its way unless the type is deferred.
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
  const int program_errno = errno;
  // It also does so inside any blocking call, but lets none return before that signal has come. So
  // the first such call is made here, where unwinding does no harm.
  if (type == PTHREAD_CANCEL_ASYNCHRONOUS) poll(nullptr, 0, 0);
  run_to_the_end(work);
  errno = program_errno;
  pthread_setcancelstate(state, nullptr);
  pthread_setcanceltype(type, nullptr);
}

void shielded(FunctionRef<void()> work) {
  if (is_inside) return run_to_the_end(work);
  sigset_t held;
  sigset_t mask;
  sigfillset(&held);
  // Blocking a fault would kill the process, past the program's handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&held, fault);
  pthread_sigmask(SIG_BLOCK, &held, &mask);
  uncancellable([&] {
    std::fenv_t floats;
    std::fegetenv(&floats);
    std::fesetenv(FE_DFL_ENV);
    std::atomic<pid_t>& entry = entry_for(thread_id());
    pid_t self = entry = is_known_inside_loader() ? -thread_id() : thread_id();
    is_inside = true;
    work();
    is_inside = false;
    entry.compare_exchange_strong(self, 0);
    std::fesetenv(&floats);
  });
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

bool succeeds(FunctionRef<void()> work) {
  bool has_succeeded = true;
  shielded([&] {
    try {
      work();
    } catch (const std::exception&) {
      has_succeeded = false;
    }
  });
  return has_succeeded;
}

bool is_shielded() { return is_inside; }

Shield shield_of(pid_t thread) {
  const pid_t entry = entry_for(thread);
  if (entry == -thread) return Shield::inside_loader;
  return entry == thread ? Shield::outside_loader : Shield::none;
}

}  // namespace fftlift
