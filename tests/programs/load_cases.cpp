#include <malloc.h>

#include <atomic>
#include <deque>
#include <thread>

#include "cases.h"

namespace {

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
    if (cycle == cycles / 4) warm = mallinfo2().uordblks;
  }
  show("last", out.data(), 256);
  state("flat", mallinfo2().uordblks < warm + (2 << 20) ? 1 : 0);
}

void live_plans() {
  const int length = 256;
  std::vector<double> in = noise(1 << 21);
  std::vector<double> out(in.size());
  std::vector<fftw_plan> plans(1000);
  for (int howmany = 2048; fftw_plan & plan : plans) {
    plan = fftw_plan_many_dft(1, &length, ++howmany, as_complex(in), nullptr, 1, length,
                              as_complex(out), nullptr, 1, length, FFTW_FORWARD, FFTW_ESTIMATE);
  }
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (i % 250 == 0) fftw_execute(plans[i]);
    fftw_destroy_plan(plans[i]);
  }
  show("rows", &out[2047UL * 512], 1024);
}

// Default mode must start on FFTW, and move once a GPU would have paid for itself.
void long_loop() {
  Impulse impulse(1 << 18);
  state("right", impulse.is_right_each_of(static_cast<int>(std::strtol(case_argument, nullptr, 10)))
                     ? 1
                     : 0);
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
          {"long_loop", long_loop},
          {"measured_plan", measured_plan}};
}
