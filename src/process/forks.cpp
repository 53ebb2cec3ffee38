#include "process/forks.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "process/process_page.h"
#include "process/shield.h"
#include "process/threads.h"

namespace fftlift {
namespace {

std::atomic<void (*)()> before_fork{nullptr};
thread_local int own_delays = 0;
thread_local bool has_closed = false;

// Puts `next` in the place of the thread that is ending, and waits for that one to be gone.
void replace_ending_thread(pid_t next) {
  constexpr Seconds longest_ending{1};
  if (const pid_t ending = process_page().ending_thread.exchange(next); ending != 0)
    sleep_until([&] { return syscall(SYS_tgkill, process_id(), ending, 0) != 0; }, longest_ending);
}

void prepare() {
  // The driver forks helpers from inside our own calls, and a signal handler may fork inside one.
  has_closed = !is_shielded() && own_delays == 0;
  if (!has_closed) return;
  shielded([] {
    void (*work)() = before_fork;
    if (!process_page().fork.close()) return;
    replace_ending_thread(0);
    try {
      if (work != nullptr) work();
    } catch (const std::exception&) {
      return;  // the fork is then only slower
    }
  });
}

void resume_parent() {
  if (has_closed) --process_page().fork.events;
}

// For emulators and kernels that ignore MADV_WIPEONFORK.
void start_child() {
  ProcessPage& page = process_page();
  if (page.id != getpid()) std::construct_at(&page);
}

}  // namespace

pid_t process_id() {
  std::atomic<pid_t>& id = process_page().id;
  if (const pid_t known = id.load(std::memory_order_relaxed); known != 0) return known;
  return id = getpid();
}

void handle_forks() { pthread_atfork(prepare, resume_parent, start_child); }

void set_before_fork(void (*work)()) { before_fork = work; }

ForkDelay::ForkDelay() : is_granted_(own_delays > 0 || process_page().fork.try_enter()) {
  if (is_granted_) ++own_delays;
}

ForkDelay::~ForkDelay() {
  if (is_granted_ && --own_delays == 0) process_page().fork.leave();
}

bool between_forks(FunctionRef<void()> work) {
  // Not for ever: a fork handler of the program's may be waiting for this very work.
  constexpr Seconds longest_fork{2};
  return sleep_until(
      [&] {
        const ForkDelay delay;
        if (delay) work();
        return static_cast<bool>(delay);
      },
      longest_fork);
}

void end_between_forks(FunctionRef<void()> last_work) {
  between_forks([&] {
    last_work();
    replace_ending_thread(thread_id());
  });
}

}  // namespace fftlift
