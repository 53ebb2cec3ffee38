// What programs do to their process: free, fork, exit and take signals.
#include <dlfcn.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "cases.h"

namespace {

using namespace std::chrono_literals;

void reused_address() {
  constexpr int length = 1 << 14;
  for (unsigned round = 1; round < 5; ++round) {
    auto* array = static_cast<double*>(fftw_malloc(sizeof(fftw_complex) * length));
    fftw_plan plan =
        fftw_plan_dft_1d(length, as_complex(array), as_complex(array), FFTW_FORWARD, FFTW_ESTIMATE);
    for (unsigned turn = 0; turn < 8; ++turn) {
      std::ranges::copy(noise(2UL * length, 8 * round + turn), array);
      fftw_execute(plan);
      show("head", array, 20);
    }
    fftw_destroy_plan(plan);
    std::free(array);
  }
}

void forked_child() {
  Impulse impulse;
  double* own = fftw_alloc_real(1 << 16);
  own[0] = 1;
  state("before", impulse.is_right_each_of(6) ? 1 : 0);
  state("child", status_of_child([&] {
          own[0] = 2;
          return impulse.is_right_each_of(3) && Impulse(4096).is_right();
        }));
  state("private", std::lround(own[0]));
  state("after", impulse.is_right_each_of(6) ? 1 : 0);
  fftw_free(own);
}

void fork_while_executing() {
  Impulse busy;
  Impulse spare;
  std::atomic<bool> right{busy.is_right()};
  {
    const std::jthread worker([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) right = busy.is_right() && right;
    });
    for (int i = 0; i < 10; ++i) {
      std::this_thread::sleep_for(3ms);
      state("child", status_of_child_beside_threads([&] { return spare.is_right(); }));
    }
  }
  state("parent", right ? 1 : 0);
}

void exit_while_executing() {
  static std::atomic<int> executes{0};
  for (int i = 0; i < 3; ++i) {
    std::thread([impulse = new Impulse] {
      while (impulse->is_right()) ++executes;
      _exit(1);
    }).detach();
  }
  while (executes < 20) std::this_thread::yield();
  state("leaving", 1);
}

void plans_at_exit() {
  struct Late {
    Impulse impulse;
    ~Late() { state("destructor", impulse.is_right() && Impulse(2048).is_right() ? 1 : 0); }
  };
  state("before_cleanup", Impulse().is_right() ? 1 : 0);
  fftw_cleanup();
  static Late late;
  static_cast<void>(std::atexit([] { state("handler", late.impulse.is_right() ? 1 : 0); }));
  state("after_cleanup", late.impulse.is_right() ? 1 : 0);
}

// Made before the first plan, so that it runs after fftlift's own exit handler.
void handler_from_the_start() {
  static fftw_plan plan = nullptr;
  static_cast<void>(std::atexit([] {
    state("handler", Impulse().is_right(plan) ? 1 : 0);
    fftw_destroy_plan(plan);
  }));
  static Impulse& kept = *new Impulse;
  plan = kept.plan();
  state("main", kept.is_right() ? 1 : 0);
}

void signals() {
  static std::atomic<int> taken{0};
  static std::atomic<int> elsewhere{0};
  static_cast<void>(std::signal(
      SIGALRM, [](int /*signal*/) { ++(syscall(SYS_gettid) == getpid() ? taken : elsewhere); }));
  itimerval often{{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &often, nullptr);
  Impulse impulse(1 << 16);
  bool right = true;
  for (int turn = 0; turn < 4 || taken < 8; ++turn) right = impulse.is_right() && right;
  often = {};
  setitimer(ITIMER_REAL, &often, nullptr);
  state("right", right ? 1 : 0);
  state("elsewhere", elsewhere);
}

void exit_in_a_signal_handler() {
  Impulse impulse;
  state("right", impulse.is_right() ? 1 : 0);
  static_cast<void>(std::signal(SIGALRM, [](int /*signal*/) { std::exit(0); }));
  ualarm(20'000, 0);
  std::vector<double> in(16384);
  std::vector<double> out(in.size());
  // ThreadSanitizer delivers a signal only in a call that it intercepts.
  while (usleep(1) == 0 || errno == EINTR)
    fftw_execute_dft(impulse.plan(), as_complex(in), as_complex(out));
}

void idle_threads_sleep() {
  state("right", Impulse(1 << 16).is_right_each_of(2) ? 1 : 0);
  std::this_thread::sleep_for(100ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(300ms);
  state("asleep", std::clock() - before < CLOCKS_PER_SEC / 10 ? 1 : 0);
}

void small_plans_start_nothing() {
  state("right", Impulse(256).is_right_each_of(1000) ? 1 : 0);
  state("one_large_execute", Impulse(1 << 18).is_right() ? 1 : 0);
  state("threads", std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
  std::ifstream maps("/proc/self/maps");
  long plugins = 0;
  for (std::string line; std::getline(maps, line);) {
    plugins += line.contains("libfftlift_") || line.contains("libcu") ? 1 : 0;
  }
  state("plugins", plugins);
}

// As daemons do. The simulated device has no descriptors of its own to lose.
void closed_descriptors() {
  auto impulse = std::make_unique<Impulse>(1 << 14);
  state("before", impulse->is_right_each_of(6) ? 1 : 0);
  for (int descriptor = 3; descriptor < 64; ++descriptor) close(descriptor);
  impulse.reset();
  state("after", Impulse(1 << 14).is_right_each_of(6) ? 1 : 0);
}

void loaded_fftws() {
  fftw_init_threads();
  insist("right", Impulse().is_right());
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.contains("/libfftw")) std::puts(line.substr(line.find('/')).c_str());
  }
}

void simulated_reset() {
  Impulse impulse;
  for (int round = 0; round < 3; ++round) {
    state("right", impulse.is_right_each_of(5) ? 1 : 0);
    if (void* device = dlopen(case_argument, RTLD_NOW | RTLD_NOLOAD)) {
      reinterpret_cast<void (*)()>(dlsym(device, "fftlift_sim_reset"))();
    }
  }
}

}  // namespace

Cases process_cases() {
  return {{"reused_address", reused_address},
          {"forked_child", forked_child},
          {"fork_while_executing", fork_while_executing},
          {"exit_while_executing", exit_while_executing},
          {"plans_at_exit", plans_at_exit},
          {"handler_from_the_start", handler_from_the_start},
          {"signals", signals},
          {"exit_in_a_signal_handler", exit_in_a_signal_handler},
          {"idle_threads_sleep", idle_threads_sleep},
          {"small_plans_start_nothing", small_plans_start_nothing},
          {"closed_descriptors", closed_descriptors},
          {"loaded_fftws", loaded_fftws},
          {"simulated_reset", simulated_reset}};
}
