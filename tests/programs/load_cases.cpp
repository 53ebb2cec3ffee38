#include <dlfcn.h>
#include <malloc.h>
#include <poll.h>

#include <atomic>
#include <deque>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string_view>
#include <thread>

#include "cases.h"

namespace {

#if __GLIBC_PREREQ(2, 33)
auto heap_use() { return mallinfo2(); }
#else
auto heap_use() { return mallinfo(); }
#endif

void many_threads() {
  std::deque<Impulse> impulses(32);
  std::atomic<int> wrong{0};
  const std::jthread planner([&](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested(); ++turn)
      wrong += Impulse(64 << (turn % 4)).is_right() ? 0 : 1;
  });
  {
    std::vector<std::jthread> threads;
    threads.reserve(impulses.size());
    for (Impulse& own : impulses) {
      threads.emplace_back([&] {
        wrong += own.is_right_each_of(3) && own.is_right_each_of(3, impulses[0].plan()) ? 0 : 1;
      });
    }
  }
  state("wrong", wrong);
}

// No two of the problems are equal. FFTW's own wisdom would grow with them, so it is dropped.
void plan_cycles() {
  const int length = 64;
  std::vector<double> in = noise(1 << 18);
  std::vector<double> out(in.size());
  std::size_t warm = 0;
  const long cycles = std::strtol(case_argument, nullptr, 10);
  for (int cycle = 0; cycle < cycles; ++cycle) {
    fftw_plan plan =
        fftw_plan_many_dft(1, &length, 2, as_complex(in), nullptr, 1, length + cycle,
                           as_complex(out), nullptr, 1, length, FFTW_FORWARD, FFTW_ESTIMATE);
    if (cycle % 10 == 0) fftw_execute(plan);
    fftw_destroy_plan(plan);
    if (cycle % 100 == 0) fftw_forget_wisdom();
    if (cycle == cycles / 4) warm = heap_use().uordblks;
  }
  show("last", out.data(), 256);
  state("flat", heap_use().uordblks < warm + (2 << 20) ? 1 : 0);
}

void live_plans() {
  const int length = 256;
  std::vector<double> in = noise(1 << 21);
  std::vector<double> out(in.size());
  std::vector<fftw_plan> plans(1000);
  for (int howmany = 2048; fftw_plan& plan : plans) {
    plan = fftw_plan_many_dft(1, &length, ++howmany, as_complex(in), nullptr, 1, length,
                              as_complex(out), nullptr, 1, length, FFTW_FORWARD, FFTW_ESTIMATE);
  }
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (i % 250 == 0) fftw_execute(plans[i]);
    fftw_destroy_plan(plans[i]);
  }
  show("rows", &out[2047UL * 512], 1024);
}

// FFTW's plans for prime lengths hold large tables.
void destroyed_plans() {
  std::vector<double> array(2 * 100100UL);
  const auto held = [] { return heap_use().uordblks + heap_use().hblkhd; };
  run_once(fftw_plan_dft_1d(100003, as_complex(array), as_complex(array), FFTW_FORWARD, quick));
  const std::size_t before = held();
  for (const int length : {100019, 100043, 100049, 100057})
    run_once(fftw_plan_dft_1d(length, as_complex(array), as_complex(array), FFTW_FORWARD, quick));
  insist("released", held() < before + (1 << 20));
}

// Ends as soon as fftlift has begun to start CUDA, and says whether that is still under way.
void end_during_start() {
  const auto is_starting = [] {
    return std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/task"),
                               [](const auto& task) {
                                 std::string name;
                                 std::ifstream(task.path() / "comm") >> name;
                                 return name == "fftlift-start";
                               });
  };
  static Impulse& impulse = *new Impulse(1 << 18);
  // CUDA starts ahead of need only after some time in FFTW, which a fast processor would not take.
  static_cast<void>(std::signal(SIGALRM, [](int /*signal*/) { poll(nullptr, 0, 10); }));
  for (int turn = 0; turn < 400 && !is_starting(); ++turn) {
    ualarm(300, 0);
    impulse.is_right();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  state("starting", is_starting() ? 1 : 0);
  if (case_argument == std::string("elsewhere")) std::thread([] { std::exit(0); }).join();
}

std::string text_of(fftw_plan plan) {
  const std::unique_ptr<char, decltype(&std::free)> text(fftw_sprint_plan(plan), std::free);
  fftw_destroy_plan(plan);
  return text.get();
}

// Each plan must be the one that FFTW would make now, whatever was planned and destroyed before.
void replanning() {
  constexpr int length = 480;
  const fftw_iodim row{length, 1, 1};
  std::minstd_rand random(1);
  std::vector<double> memory;
  fftw_init_threads();
  for (unsigned turn = 0; turn < 300; ++turn) {
    memory = noise(16384, turn + 1);
    const auto place = [&](std::size_t part) { return &memory[4096 * part + random() % 3]; };
    double* in = place(0);
    double* out = random() % 3 == 0 ? in : place(1);
    fftw_plan_with_nthreads(turn % 50 < 40 ? 1 : 2);
    const fftw_r2r_kind kind = random() % 2 == 0 ? FFTW_REDFT10 : FFTW_DHT;
    const auto choice = random() % 4;
    fftw_plan plan = choice == 0   ? fftw_plan_dft_1d(length, as_complex(in), as_complex(out),
                                                      turn % 2 == 0 ? -1 : 1, quick)
                     : choice == 1 ? fftw_plan_dft_r2c_1d(length, in, as_complex(out), quick)
                     : choice == 2 ? fftw_plan_r2r_1d(length, in, out, kind, quick)
                                   : fftw_plan_guru_split_dft(1, &row, 0, nullptr, place(0),
                                                              place(2), place(1), place(3), quick);
    fftw_execute(plan);
    const std::string_view bytes(reinterpret_cast<const char*>(memory.data()),
                                 memory.size() * sizeof(double));
    state("memory", static_cast<long>(std::hash<std::string_view>{}(bytes)));
    state("plan", static_cast<long>(std::hash<std::string>{}(text_of(plan))));
  }

  const auto plan = [&](unsigned flags) {
    return fftw_plan_dft_1d(length, as_complex(memory), as_complex(&memory[4096]), -1, flags);
  };
  fftw_plan_with_nthreads(1);
  const std::string estimated = text_of(plan(quick));
  const std::string measured = text_of(plan(FFTW_MEASURE));
  state("follows_measuring", text_of(plan(quick)) == measured ? 1 : 0);
  const std::unique_ptr<char, decltype(&std::free)> wisdom(fftw_export_wisdom_to_string(),
                                                           std::free);
  fftw_forget_wisdom();
  state("follows_forgetting", text_of(plan(quick)) == estimated ? 1 : 0);
  state("leaves_wisdom", text_of(plan(quick | FFTW_WISDOM_ONLY)) == estimated ? 1 : 0);
  fftw_import_wisdom_from_string(wisdom.get());
  state("follows_importing",
        text_of(plan(quick)) == text_of(plan(quick | FFTW_WISDOM_ONLY)) ? 1 : 0);
}

void long_loop() {
  Impulse impulse(1 << 18);
  state("right", impulse.is_right_each_of(static_cast<int>(std::strtol(case_argument, nullptr, 10)))
                     ? 1
                     : 0);
}

// Calls `execute(turn)` until the plan has left FFTW, or for as many turns as are asked for.
void loop_until_lifted(fftw_plan plan, auto execute) {
  const auto route_of =
      reinterpret_cast<const char* (*)(const void*)>(dlsym(RTLD_DEFAULT, "fftlift_route"));
  const long turns = std::strtol(case_argument, nullptr, 10);
  for (long turn = 0; turn < turns && route_of(plan) == std::string("fftw"); ++turn) execute(turn);
}

// Default mode must start on FFTW, and move once a GPU would have paid for itself. A pause between
// the calls changes when CUDA starts.
void loop_that_moves(unsigned pause) {
  Impulse impulse(1 << 18);
  bool right = true;
  loop_until_lifted(impulse.plan(), [&](long /*turn*/) {
    right = impulse.is_right() && right;
    usleep(pause);
  });
  state("right", right && impulse.is_right_each_of(3) ? 1 : 0);
}

// FFTW's plan for this wakes its threads again for each row.
void small_plan_with_threads() {
  std::vector<double> in = noise(42UL * 42);
  std::vector<double> out(42UL * 44);
  fftw_init_threads();
  for (const int threads : {1, 16}) {
    fftw_plan_with_nthreads(threads);
    fftw_plan plan = fftw_plan_dft_r2c_2d(42, 42, in.data(), as_complex(out), quick);
    long executes = 0;
    loop_until_lifted(plan, [&](long turn) {
      fftw_execute(plan);
      executes = turn + 1;
    });
    fftw_destroy_plan(plan);
    state(threads == 1 ? "alone" : "threaded", executes);
  }
}

// At this size a GPU wins only on arrays that it can pin.
void alternating_arrays() {
  constexpr int length = 20480;
  std::vector<std::vector<double>> arrays(3, noise(2UL * length));
  fftw_plan plan =
      fftw_plan_dft_1d(length, as_complex(arrays[0]), as_complex(arrays[2]), FFTW_FORWARD, quick);
  loop_until_lifted(plan, [&](long turn) {
    fftw_execute_dft(plan, as_complex(arrays[turn % 2 == 0 ? 0 : 1]), as_complex(arrays[2]));
  });
  fftw_destroy_plan(plan);
}

void measured_plan() {
  std::vector<double> array(2 << 20);
  fftw_set_timelimit(std::strtod(case_argument, nullptr));
  fftw_plan plan = fftw_plan_dft_2d(1024, 1024, as_complex(array), as_complex(array), FFTW_FORWARD,
                                    FFTW_MEASURE);
  std::ranges::copy(noise(array.size()), array.begin());
  run_once(plan);
  show("head", array.data(), 100);
}

}  // namespace

Cases load_cases() {
  return {{"many_threads", many_threads},
          {"plan_cycles", plan_cycles},
          {"live_plans", live_plans},
          {"destroyed_plans", destroyed_plans},
          {"end_during_start", end_during_start},
          {"long_loop", long_loop},
          {"loop_that_moves", [] { loop_that_moves(0); }},
          {"slow_loop_that_moves", [] { loop_that_moves(20000); }},
          {"small_plan_with_threads", small_plan_with_threads},
          {"alternating_arrays", alternating_arrays},
          {"replanning", replanning},
          {"measured_plan", measured_plan}};
}
