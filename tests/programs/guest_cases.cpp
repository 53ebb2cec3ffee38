// What programs do with their threads: fork handlers, exits, cancellation and small stacks.
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "cases.h"

namespace {

using namespace std::chrono_literals;

std::mutex programs_lock;

void hold_lock_across_forks() {
  const auto unlock = [] { programs_lock.unlock(); };
  pthread_atfork([] { programs_lock.lock(); }, unlock, unlock);
}

void locking_fork_handlers() {
  if (case_argument != std::string_view("early")) hold_lock_across_forks();
  Impulse kept;
  std::atomic<bool> right{kept.is_right()};
  const std::jthread worker([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(100us)) {
      const std::scoped_lock lock(programs_lock);
      right = Impulse(64).is_right() && right;
    }
  });
  int failures = 0;
  for (int turn = 0; turn < 40; ++turn)
    failures +=
        status_of_child_beside_threads([&] { return kept.is_right() && Impulse(128).is_right(); });
  insist("right", failures == 0 && right);
}

void fork_handlers_that_call_fftw() {
  static Impulse* kept = nullptr;
  static bool right_before = false;
  fftw_init_threads();
  pthread_atfork([] { right_before = kept->is_right() && Impulse(256).is_right(); },
                 [] { insist("parent", right_before && Impulse(256).is_right()); },
                 [] { delete kept; });
  kept = new Impulse;
  insist("first", kept->is_right_each_of(5));
  insist("child",
         status_of_child([] { return fftw_cleanup_threads(), Impulse(512).is_right(); }) == 0);
}

// Nothing that fftlift holds may be left locked, nor anything that it changes half done.
void forks_beside_executes() {
  Impulse kept;
  Impulse busy;
  insist("first", kept.is_right());
  const std::jthread worker([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) fftw_free(fftw_malloc(busy.is_right() ? 8 : 16));
  });
  int failures = 0;
  for (int turn = 0; turn < 40; ++turn)
    failures += status_of_child_beside_threads([&] { return kept.is_right(); });
  insist("right", failures == 0);
}

// Its exit handler uses FFTW, so the signal must not have interrupted malloc.
void exit_amid_executes() {
  static Impulse& impulse = *new Impulse(1024);
  static Impulse& late = *new Impulse(2048);
  insist("first", impulse.is_right());
  static_cast<void>(std::atexit([] { insist("handler", late.is_right()); }));
  static_cast<void>(std::signal(SIGALRM, [](int /*signal*/) { std::exit(0); }));
  ualarm(3000, 0);
  while (impulse.is_right()) continue;
}

void exit_amid_malloc() {
  static_cast<void>(std::signal(SIGALRM, [](int /*signal*/) { std::exit(0); }));
  // fftlift then unpins the arrays in the background.
  insist("first", Impulse(1 << 16).is_right_each_of(5));
  ualarm(100 + static_cast<useconds_t>(getpid()) % 8 * 300, 0);
  while (true) {
    void* volatile block = std::malloc(5000);
    std::free(block);
  }
}

void main_thread_ends_first() {
  static_cast<void>(std::atexit([] { state("handler", 1); }));
  insist("first", Impulse(1 << 16).is_right_each_of(5));
  std::thread([] {
    pthread_setname_np(pthread_self(), "cuda0-worker");
    std::this_thread::sleep_for(600ms);
    insist("later", Impulse(1 << 16).is_right_each_of(5));
  }).detach();
  pthread_exit(nullptr);
}

// Out of place, FFTW calls no malloc, which an asynchronous cancellation could not survive.
void execute_without_malloc() {
  constexpr int length = 4096;
  static fftw_complex in[length];
  static fftw_complex out[length];
  static constinit fftw_plan plan = nullptr;
  if (plan == nullptr) plan = fftw_plan_dft_1d(length, in, out, FFTW_FORWARD, quick);
  fftw_execute(plan);
}

constexpr int cancel_signal = __SIGRTMIN;
std::atomic<pid_t> executing_thread{0};
std::atomic<bool> is_executing{false};

// As if the thread in pthread_cancel were held up just before it sends its signal. glibc's own
// functions refuse to touch that signal.
void lose_cancel_signal() {
  const std::uint64_t signals = std::uint64_t{1} << (cancel_signal - 1);
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, nullptr, sizeof signals);
  executing_thread = static_cast<pid_t>(syscall(SYS_gettid));
  syscall(SYS_rt_sigtimedwait, &signals, nullptr, nullptr, sizeof signals);
  syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, nullptr, sizeof signals);
}

// No destructors and no guarded statics, here or in what it calls: an asynchronous cancellation
// cannot pass a frame that has any clean-up.
void* execute_until_cancelled(void* /*argument*/) {
  const bool at_any_point = std::strcmp(case_argument, "deferred") != 0;
  if (!at_any_point) pthread_cancel(pthread_self());
  execute_without_malloc();
  execute_without_malloc();
  if (at_any_point) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
  if (std::strcmp(case_argument, "late") == 0) lose_cancel_signal();
  for (is_executing = true;; execute_without_malloc()) pthread_testcancel();
}

void cancellation() {
  const bool is_late = case_argument == std::string_view("late");
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // With a small stack, the thread spends each execute waiting for a helper.
  if (is_late) pthread_attr_setstacksize(&attributes, 200000);
  for (int round = 0; round < 30; ++round) {
    executing_thread = 0;
    is_executing = false;
    pthread_t thread{};
    pthread_create(&thread, &attributes, execute_until_cancelled, nullptr);
    if (is_late) {
      while (executing_thread == 0) std::this_thread::yield();
      pthread_cancel(thread);
    }
    while (!is_executing) std::this_thread::yield();
    std::this_thread::sleep_for(round * 37us);
    if (is_late) {
      syscall(SYS_tgkill, getpid(), executing_thread.load(), cancel_signal);
    } else {
      pthread_cancel(thread);
    }
    void* result = nullptr;
    pthread_join(thread, &result);
    if (result != PTHREAD_CANCELED) insist("cancelled", false);
  }
  insist("after", Impulse().is_right());
}

void jump_out_of_planning() {
  static sigjmp_buf back;
  static_cast<void>(std::signal(SIGALRM, [](int /*signal*/) { siglongjmp(back, 1); }));
  if (sigsetjmp(back, 1) == 0) {
    fftw_export_wisdom(
        [](char /*letter*/, void* /*data*/) { static_cast<void>(std::raise(SIGALRM)); }, nullptr);
  }
  insist("here", Impulse().is_right());
  std::thread([] { insist("elsewhere", Impulse().is_right()); }).join();
}

// The other thread stays inside a call that uses the planner.
void exit_beside_planning() {
  static const Impulse destroyed_at_exit;
  static std::atomic<bool> is_inside{false};
  insist("first", Impulse().is_right());
  std::thread([] {
    fftw_export_wisdom([](char /*letter*/, void* /*data*/) { is_inside = true, pause(); }, nullptr);
  }).detach();
  while (!is_inside) std::this_thread::yield();
}

void thread_state() {
  std::vector<double> array(2 << 18);
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  errno = EDOM;
  fftw_plan plan =
      fftw_plan_dft_2d(512, 512, as_complex(array), as_complex(array), FFTW_FORWARD, quick);
  const int after_planning = errno;
  for (int turn = 0; turn < 5; ++turn) fftw_execute(plan);
  fftw_destroy_plan(plan);
  insist("errno", after_planning == EDOM && errno == EDOM);
  insist("floats",
         std::fegetround() == FE_UPWARD && std::fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) == 0);
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  insist("signals", sigismember(&mask, SIGTERM) == 0);
}

void small_stacks() {
  constexpr std::size_t size = 32768;
  static bool right = false;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size);
  pthread_setattr_default_np(&attributes);
  std::thread([] { right = Impulse(1031).is_right_each_of(2); }).join();
  insist("thread", std::exchange(right, false));

  std::vector<char> stack(size);
  ucontext_t caller{};
  ucontext_t coroutine{};
  getcontext(&coroutine);
  coroutine.uc_stack = {stack.data(), 0, stack.size()};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, [] { right = Impulse(2187).is_right_each_of(2); }, 0);
  swapcontext(&caller, &coroutine);
  insist("coroutine", right);
}

// Every number that was free is the program's now, and nothing may read, write or close one.
void reused_descriptors() {
  close(STDIN_FILENO);
  auto impulse = std::make_unique<Impulse>(1 << 14);
  insist("before", impulse->is_right_each_of(6));
  insist("stdin", open("/dev/null", O_RDONLY) == STDIN_FILENO);
  std::array<int, 2> parent_is_done{};
  insist("pipe", pipe(parent_is_done.data()) == 0);
  static_cast<void>(std::fflush(stdout));
  // The child keeps a copy of each descriptor, and reads none.
  if (char unused = 0; fork() == 0)
    _exit(close(parent_is_done[1]) + static_cast<int>(read(parent_is_done[0], &unused, 1)));
  insist("pinned_again", impulse->is_right_each_of(6));
  dup2(parent_is_done[1], 300);
  for (int descriptor = 3; descriptor < 300; ++descriptor) dup2(STDIN_FILENO, descriptor);
  impulse.reset();
  insist("after", Impulse(1 << 14).is_right_each_of(6));
}

void tight_limit() {
  const bool on_files = case_argument == std::string_view("files");
  const rlim_t most = on_files ? 24 : rlim_t{16} << 30U;
  const rlimit limit{most, most};
  setrlimit(on_files ? RLIMIT_NOFILE : RLIMIT_AS, &limit);
  insist("right", Impulse().is_right_each_of(3));
  if (on_files) {
    for (int count = 0; count < 16; ++count) insist("opens", open("/dev/null", O_RDONLY) >= 0);
  } else {
    void* volatile most_of_it = std::malloc(most / 4 * 3);
    state("allocates", most_of_it != nullptr ? 1 : 0);
    std::free(most_of_it);
  }
}

}  // namespace

extern "C" void register_early_fork_handlers() {
  hold_lock_across_forks();
  pthread_atfork(nullptr, nullptr, [] {
    if (!Impulse(64).is_right()) _exit(1);
  });
}

Cases guest_cases() {
  return {{"locking_fork_handlers", locking_fork_handlers},
          {"fork_handlers_that_call_fftw", fork_handlers_that_call_fftw},
          {"forks_beside_executes", forks_beside_executes},
          {"exit_amid_executes", exit_amid_executes},
          {"exit_amid_malloc", exit_amid_malloc},
          {"main_thread_ends_first", main_thread_ends_first},
          {"cancellation", cancellation},
          {"thread_state", thread_state},
          {"jump_out_of_planning", jump_out_of_planning},
          {"exit_beside_planning", exit_beside_planning},
          {"small_stacks", small_stacks},
          {"reused_descriptors", reused_descriptors},
          {"tight_limit", tight_limit}};
}
