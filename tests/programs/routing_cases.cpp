// Programs whose habits decide where their transforms run.
#include <sched.h>

#include <atomic>
#include <barrier>
#include <deque>
#include <filesystem>
#include <string_view>
#include <thread>

#include "cases.h"

namespace {

// The same input again and again, as a job and its restart have.
void same_input_repeated() {
  constexpr int length = 1 << 17;
  std::vector<double> in = noise(2UL * length);
  std::vector<double> out(in.size());
  fftw_plan plan = fftw_plan_dft_1d(length, as_complex(in), as_complex(out), FFTW_FORWARD, quick);
  for (long turn = std::strtol(case_argument, nullptr, 10); turn > 0; --turn) {
    fftw_execute(plan);
    const std::string_view bits(reinterpret_cast<const char*>(out.data()),
                                out.size() * sizeof(double));
    state("bits", static_cast<long>(std::hash<std::string_view>{}(bits)));
    Impulse(64).is_right();
  }
  fftw_destroy_plan(plan);
}

// Four threads that all stay alive, and execute either in turn or at once.
void thread_pool() {
  constexpr int threads = 4;
  const bool in_turn = case_argument == std::string_view("in turn");
  std::deque<Impulse> impulses;
  for (int i = 0; i < threads; ++i) impulses.emplace_back(1 << 18);
  std::barrier all(threads);
  std::vector<std::jthread> pool(threads);
  for (std::size_t own = 0; own < pool.size(); ++own) {
    pool[own] = std::jthread([&, own] {
      for (std::size_t turn = 0; turn < 16; ++turn, all.arrive_and_wait()) {
        if (!in_turn || turn % threads == own) impulses[own].is_right();
      }
    });
  }
}

// Prints how many cores any of the process's threads may run on, after a transform.
void cores_of_all_threads() {
  insist("right", Impulse(1 << 17).is_right());
  cpu_set_t all;
  CPU_ZERO(&all);
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    cpu_set_t own;
    if (sched_getaffinity(std::stoi(task.path().filename()), sizeof own, &own) == 0)
      CPU_OR(&all, &all, &own);
  }
  state("cores", CPU_COUNT(&all));
}

void environment_after_start() {
  const auto count = [] {
    long entries = 0;
    while (environ[entries] != nullptr) ++entries;
    return entries;
  };
  const long before = count();
  insist("right", Impulse().is_right());
  state("added", count() - before);
  state("queues_are_set", std::getenv("CUDA_DEVICE_MAX_CONNECTIONS") != nullptr ? 1 : 0);
}

void fork_after_planning() {
  Impulse impulse(1 << 17);
  insist("child", status_of_child([&] { return impulse.is_right(); }) == 0);
}

// Counts the signals that reach it when its process group is sent one, as `timeout` does that.
void signalled_with_its_group() {
  static std::atomic<long> signals{0};
  static_cast<void>(std::signal(SIGTERM, [](int /*signal*/) { ++signals; }));
  if (fork() == 0) _exit(kill(0, SIGTERM));
  wait(nullptr);
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  state("signals", signals);
}

// A long job, which is stopped as `timeout` or Ctrl-C would stop it. One plan is never executed.
void stopped_by_signal() {
  const Impulse unused(1000);
  Impulse(1 << 18).is_right_each_of(100);
  static_cast<void>(std::raise(std::stoi(case_argument)));
}

}  // namespace

Cases routing_cases() {
  return {{"same_input_repeated", same_input_repeated},
          {"thread_pool", thread_pool},
          {"cores_of_all_threads", cores_of_all_threads},
          {"environment_after_start", environment_after_start},
          {"fork_after_planning", fork_after_planning},
          {"signalled_with_its_group", signalled_with_its_group},
          {"stopped_by_signal", stopped_by_signal}};
}
