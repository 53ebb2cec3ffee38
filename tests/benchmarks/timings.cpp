// timings ROUTE THREADS RANKS LARGEST SECONDS SEED: times drawn problems for the cost model.
// ROUTE is gpu, or FFTW's threads library: threads or omp.
#include "support/timings.h"

#include <fftw3.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <random>

#include "benchmarks/ranks.h"
#include "cli/bench_cases.h"
#include "cli/libraries.h"
#include "cli/timing.h"
#include "core/notation.h"
#include "core/text.h"
#include "engine/engine.h"
#include "fftw/client.h"
#include "system/host.h"

namespace fftlift::test {
namespace {

// Shapes that real programs use more than `fftlift bench` draws them, of about the same size.
Problem like_a_program(const Problem& drawn, std::mt19937& random) {
  constexpr std::array<Index, 12> sides{24, 32, 45, 48, 64, 72, 96, 120, 128, 160, 256, 1024};
  constexpr std::array layouts{",inplace", ",inplace,columns", "", ",inplace,float"};
  const Index elements = layout_of(drawn, Side::in).bytes().count / 16;
  const Index side = sides[random() % sides.size()];
  std::vector<Index> lengths{side};
  Index points = side;
  for (auto more = random() % 3; more > 0 && points * side <= elements; --more, points *= side)
    lengths.push_back(side);
  return parse_problem(fmt::format("c2c:{},batch={}{}", fmt::join(lengths, "x"),
                                   std::max<Index>(elements / points, 1),
                                   layouts[random() % layouts.size()]));
}

std::vector<Problem> draw(const std::string& largest, unsigned seed) {
  const std::string smallest = std::to_string(parse_bytes(largest).value_or(1_MiB).count / 1024);
  std::mt19937 random(seed);
  std::vector<Problem> problems;
  for (const cli::Case& each :
       cli::cases_for({.random = 2000, .seed = seed, .min_size = smallest, .max_size = largest}))
    problems.push_back(random() % 3 == 0 ? like_a_program(each.problem, random) : each.problem);
  std::ranges::shuffle(problems, random);
  return problems;
}

// Hands out arrays in turn from more memory than the caches hold.
class Arena {
 public:
  explicit Arena(Bytes size) : pages_(size) {
    std::fill_n(reinterpret_cast<float*>(pages_.data()), size.size() / sizeof(float), 0.01F);
  }

  Arrays next(const Problem& problem) {
    const Layout in = layout_of(problem, Side::in);
    const Layout out = layout_of(problem, Side::out);
    const Bytes plane = round_up(in.reach().joined(out.reach()).bytes(), 4_KiB);
    const auto take = [&]() -> Planes {
      const Index planes = std::max(in.planes(), out.planes());
      if (used_ + plane * planes > pages_.range().bytes()) used_ = {};
      std::byte* first = pages_.data() + std::exchange(used_, used_ + plane * planes);
      return {first, first + plane * (planes - 1)};
    };
    const Planes input = take();
    return {input, problem.placement == Placement::in_place ? input : take()};
  }

  // What a program does between its transforms pushes their code and twiddles out too.
  void do_other_work() {
    std::ranges::for_each(other_data_, [](double& number) { number += 1; });
  }

 private:
  Pages pages_;
  Bytes used_;
  std::vector<double> other_data_ = std::vector<double>((4_MiB).size() / sizeof(double));
};

class Timer {
 public:
  Timer(Ranks& ranks, Bytes memory) : ranks_(ranks), arena_(memory) {}

  bool time_fftw(const fftw::Client& fftw, Timing& timing) {
    const Problem& problem = timing.problem;
    const Arrays arrays = arena_.next(problem);
    const auto plan =
        fftw.plan(problem, arrays, timing.cpu.measured ? FFTW_MEASURE : FFTW_ESTIMATE);
    const auto work =
        plan ? read_plan(fftw.plan_text(problem.precision, plan->handle())) : std::nullopt;
    fftw.call(problem.precision, "forget_wisdom");
    // Some plans take seconds, and any model finds those slow enough.
    if (!work || fftw_times(problem, timing.cpu, timing.machine(), work).reused > Seconds{0.25})
      return false;
    timing.work = *work;
    timing.times.fresh = time_fresh(problem, [&](const Arrays& fresh) { plan->execute(fresh); });
    if (timing.times.fresh < enough * 4) plan->execute(arrays);
    timing.times.reused = median([&] { return ranks_.time([&] { plan->execute(arrays); }); });
    return true;
  }

  bool time_gpu(Engine& engine, Timing& timing) {
    const Call call = bind(timing.problem, arena_.next(timing.problem));
    const auto route = engine.schedule_for(call.problem);
    if (route->schedule.route == Route::fftw) return false;
    for (int calls = 0; calls < 4; ++calls) engine.execute(call);
    timing.times.reused = median([&] { return ranks_.time([&] { engine.execute(call); }); });
    engine.pins().forget_all();
    timing.times.fresh = time_fresh(timing.problem, [&](const Arrays& fresh) {
      engine.execute(route, {{{{fresh.in}, {fresh.out}}}});
    });
    return true;
  }

 private:
  static constexpr Seconds enough{0.005};

  static Seconds median(FunctionRef<Seconds()> sample) {
    std::vector<Seconds> times;
    while (times.size() < 5 &&
           std::reduce(times.begin(), times.end()) < enough * (times.size() < 2 ? 4 : 1))
      times.push_back(sample());
    return cli::median(times);
  }

  Seconds time_fresh(const Problem& problem, FunctionRef<void(const Arrays&)> execute) {
    return median([&] {
      const Arrays arrays = arena_.next(problem);
      arena_.do_other_work();
      return ranks_.time([&] { execute(arrays); });
    });
  }

  Ranks& ranks_;
  Arena arena_;
};

fftw::Client open_fftw(const std::string& library, int threads) {
  fftw::Client fftw = cli::with_cached_lookups(cli::open_libraries(
      {fmt::format("libfftw3_{}.so.3", library), fmt::format("libfftw3f_{}.so.3", library)}));
  for (const Precision precision : {Precision::f32, Precision::f64}) {
    fftw.call(precision, "init_threads");
    fftw.call(precision, "plan_with_nthreads", threads);
    fftw.call(precision, "set_timelimit", 0.1);
  }
  return fftw;
}

void print_timings(const std::vector<std::string>& arguments) {
  const std::string& route = arguments.at(0);
  const int threads = std::stoi(arguments.at(1));
  const int rank_count = std::stoi(arguments.at(2));
  const Bytes largest = parse_bytes(arguments.at(3)).value_or(1_MiB);
  const Seconds duration{std::stod(arguments.at(4))};
  const auto problems = draw(arguments.at(3), static_cast<unsigned>(std::stoi(arguments.at(5))));
  fmt::print("{}\n", timings_header());
  Ranks ranks(rank_count);
  if (ranks.is_parent()) return;

  const Stopwatch stopwatch;
  const int cores = usable_cores();
  Timer timer(ranks, std::max(512_MiB / rank_count, largest * 8));
  const auto engine =
      route == "gpu" ? std::make_unique<Engine>(quiet_options(), Profile{}) : nullptr;
  const auto fftw = engine ? std::nullopt : std::optional{open_fftw(route, threads)};
  for (std::size_t i = 0; i < problems.size() && ranks.agree(stopwatch.elapsed()) < duration; ++i) {
    // Ranks would each measure another plan.
    const CpuPlan cpu{threads, !engine && rank_count == 1 && i % 8 == 0, CpuLibrary::fftw,
                      threads > 1 && route == "threads"};
    Timing timing{problems[i], engine != nullptr, cpu, cores, rank_count};
    const bool is_timed = engine ? timer.time_gpu(*engine, timing) : timer.time_fftw(*fftw, timing);
    if (is_timed && ranks.is_first()) fmt::print("{}\n", to_line(timing));
    static_cast<void>(std::fflush(stdout));
  }
}

}  // namespace
}  // namespace fftlift::test

int main(int argc, char** argv) {
  try {
    fftlift::test::print_timings({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
  }
}
