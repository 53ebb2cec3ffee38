// What fftlift costs a program that it does not help. Run it plainly and under `fftlift run`.
#include <array>
#include <thread>

#include "cli/timing.h"
#include "programs/cases.h"

namespace {

using fftlift::Seconds;
using fftlift::cli::median_time;
using fftlift::cli::time_of;

void time_small_executes(int thread_count) {
  constexpr int executes = 1'000'000;
  const Impulse shared(2);
  const Seconds time = median_time([&] {
    std::vector<std::jthread> threads(static_cast<std::size_t>(thread_count));
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        alignas(64) std::array<double, 8> data{};
        for (int i = 0; i < executes; ++i)
          fftw_execute_dft(shared.plan(), as_complex(data.data()), as_complex(&data[4]));
      });
    }
  });
  std::printf("execute of length 2, %d thread(s): %.1f ns\n", thread_count,
              time.count() / executes * 1e9);
}

void time_live_plans(std::size_t count) {
  std::vector<double> arrays(16 * count);
  std::vector<fftw_plan> plans(count);
  for (std::size_t i = 0; i < count; ++i) {
    fftw_complex* array = as_complex(&arrays[16 * i]);
    plans[i] = fftw_plan_dft_1d(8, array, array, FFTW_FORWARD, FFTW_ESTIMATE);
  }
  const Seconds time = median_time([&] { std::ranges::for_each(plans, fftw_execute); });
  std::printf("execute of length 8, in turn among %zu plans: %.1f ns\n", count,
              time.count() / static_cast<double>(count) * 1e9);
  std::ranges::for_each(plans, fftw_destroy_plan);
}

void time_planning(int side, unsigned flags, const char* name) {
  fftw_complex* array =
      fftw_alloc_complex(static_cast<std::size_t>(side) * static_cast<std::size_t>(side));
  const Seconds time = time_of(
      [&] { fftw_destroy_plan(fftw_plan_dft_2d(side, side, array, array, FFTW_FORWARD, flags)); });
  std::printf("%s plan of %dx%d: %.2f ms\n", name, side, side, time.count() * 1e3);
  fftw_free(array);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "";
  if (what == "tiny") return Impulse(16).is_right() ? 0 : 1;
  if (what == "one") return Impulse(1 << 20).is_right() ? 0 : 1;
  if (what == "planning") {
    time_planning(1024, FFTW_MEASURE, "first MEASURE");
    time_planning(4096, FFTW_ESTIMATE, "ESTIMATE");
    fftw_forget_wisdom();
    time_planning(4096, FFTW_MEASURE, "MEASURE");
    return 0;
  }
  time_small_executes(1);
  time_small_executes(static_cast<int>(std::thread::hardware_concurrency()));
  const Seconds replanning = median_time([] {
    for (int i = 0; i < 100; ++i) const Impulse planned(64);
  });
  std::printf("plan and destroy of length 64: %.2f us\n", replanning.count() * 1e4);
  for (const std::size_t count : {1'000UL, 1'000'000UL}) time_live_plans(count);
}
