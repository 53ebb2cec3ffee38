// `fftlift bench`: each library is called through FFTW's API.
#include <dlfcn.h>
#include <fftw3.h>
#include <fmt/format.h>

#include <csignal>

#include <thread>

#include "cli/bench_results.h"
#include "cli/libraries.h"
#include "cli/link_probe.h"
#include "cli/table.h"
#include "cli/test_arrays.h"
#include "cli/timing.h"
#include "core/notation.h"
#include "core/profile.h"
#include "core/text.h"
#include "fftw/client.h"
#include "system/host.h"

namespace fftlift::cli {
namespace {

using fftw::Client;

// Default mode moves once the gain has paid for cuFFT's plans, which takes long if it is slight.
constexpr Seconds moved_by{1.5};
constexpr Seconds pinned_by{0.1};
constexpr Seconds slow_call{1.5};
constexpr Seconds unpinning_time{0.05};

struct Contender {
  std::string name;
  Client client;
  int threads = 0;  // 0 leaves the library's own choice
  const char* (*route_of)(const void* plan) = nullptr;
};

// One library's plan for one case. All libraries get the same arrays, as their place in memory
// moves FFTW's time by a tenth.
class TimedPlan {
 public:
  TimedPlan(const Contender& contender, const Case& timed, std::unique_ptr<TestArrays>& arrays)
      : contender_(contender),
        problem_(timed.problem),
        habits_(timed.habits),
        client_(with_cached_lookups(contender.client)),
        arrays_(arrays) {
    if (habits_.fortran && is_fftlift())
      fortran_execute_ =
          client_.find(problem_.precision, fftw::OwnedPlan::execute_name(problem_) + "_");
    // cuFFTW has no plan without a batch axis.
    const auto reals = [&](Side side) {
      return layout_of(problem_, side).bytes() / real_size(problem_.precision);
    };
    if (problem_.batch.empty()) problem_.batch = {{1, reals(Side::in), reals(Side::out)}};
  }

  std::optional<Timing> run(const TestArrays& reference, double time_limit) {
    if (contender_.threads > 0) {
      client_.call(problem_.precision, "plan_with_nthreads", contender_.threads);
    }
    client_.call(problem_.precision, "set_timelimit", time_limit);
    Timing timing{.planning = time_of([&] { make_plan(); })};
    if (!plan_) return std::nullopt;
    arrays_->fill();
    timing.time = call(1);
    // A slow peer's first call is as good as any.
    if (is_fftlift() || timing.time < slow_call) {
      if (is_fftlift()) warm_up();
      timing.time = median_of([&] { return sample(); });
      arrays_->fill();
      call(1);
    }
    timing.error = arrays_->error_against(reference);
    if (is_fftlift()) timing.route = route();
    return timing;
  }

  // Reading the clock takes as long as a tiny transform.
  Seconds sample() {
    return call(habits_.fresh ? 1
                              : std::max<Index>(1, 64_KiB / layout_of(problem_, Side::in).bytes()));
  }

 private:
  [[nodiscard]] bool is_fftlift() const { return contender_.route_of != nullptr; }

  [[nodiscard]] std::string route() const {
    return plan_ ? contender_.route_of(plan_->handle()) : "";
  }

  void warm_up() {
    for (const Stopwatch waiting; route() == "fftw" && waiting.elapsed() < moved_by;) {
      if (sample() < Profile{}.latency) break;
    }
    const Stopwatch warming;
    for (int calls = 0; calls < calls_until_pinned || warming.elapsed() < pinned_by; ++calls)
      call(1);
  }

  void make_plan() {
    plan_.reset();
    plan_ =
        client_.plan(problem_, arrays_->arrays(), habits_.estimate ? FFTW_ESTIMATE : FFTW_MEASURE);
  }

  void execute() const {
    void* handle = plan_->handle();
    if (fortran_execute_ == nullptr) return plan_->execute(arrays_->arrays());
    plan_->execute_with(fortran_execute_, &handle, arrays_->arrays());
  }

  Seconds call(Index repeats) {
    if (habits_.fresh) arrays_ = std::make_unique<TestArrays>(problem_, habits_.fftw_malloc);
    const Stopwatch stopwatch;
    for (Index i = 0; i < repeats; ++i) {
      if (habits_.replan) make_plan();
      if (plan_) execute();
    }
    return stopwatch.elapsed() / static_cast<double>(repeats);
  }

  const Contender& contender_;
  Problem problem_;
  Habits habits_;
  Client client_;
  std::unique_ptr<TestArrays>& arrays_;
  std::optional<fftw::OwnedPlan> plan_;
  void* fortran_execute_ = nullptr;
};

Contender open_fftlift(int threads, bool starts_cuda) {
  const std::string file = library_folder() / "libfftlift.so.0";
  Contender lifted{"fftlift", open_libraries({file}), threads};
  lifted.route_of = reinterpret_cast<decltype(lifted.route_of)>(
      dlsym(dlopen(file.c_str(), RTLD_NOW), "fftlift_route"));
  if (!starts_cuda) return lifted;
  // Measuring a large plan starts CUDA at once, so that the steady state is what gets timed.
  const Problem large = parse_problem("c2c:2^22");
  lifted.client.call(large.precision, "set_timelimit", 2.0);
  static_cast<void>(lifted.client.plan(large, TestArrays(large).arrays(), FFTW_MEASURE));
  return lifted;
}

Client with_threads(Client library) {
  for (const Precision precision : {Precision::f32, Precision::f64})
    library.call(precision, "init_threads");
  return library;
}

// There is none for what does not fit the GPU.
std::optional<Timing> floor_of(LinkProbe& probe, const Problem& problem) {
  try {
    return Timing{probe.floor(problem)};
  } catch (const DeviceError& error) {
    fmt::print(stderr, "fftlift: no floor for {}: {}\n", to_text(problem), error.what());
    return std::nullopt;
  }
}

// The first contender is fftlift, and the floor comes after it in the row. fftlift runs last: it
// pins the arrays, and where it stays on FFTW it then runs the very plan that FFTW measured.
std::vector<std::optional<Timing>> race_all(const std::vector<Contender>& contenders,
                                            const Case& timed, const TestArrays& reference,
                                            double time_limit, LinkProbe* probe) {
  auto arrays = std::make_unique<TestArrays>(timed.problem, timed.habits.fftw_malloc);
  std::vector<std::optional<Timing>> row(contenders.size());
  std::optional<TimedPlan> twin;  // plain FFTW with fftlift's threads
  Timing* twin_timing = nullptr;
  for (std::size_t i = contenders.size(); i-- > 1;) {
    TimedPlan race(contenders[i], timed, arrays);
    row[i] = race.run(reference, time_limit);
    if (row[i] && contenders[i].name.starts_with("fftw") &&
        contenders[i].threads == contenders[0].threads) {
      twin.emplace(std::move(race));
      twin_timing = &*row[i];
    }
  }
  const auto floor = probe != nullptr ? floor_of(*probe, timed.problem) : std::nullopt;
  TimedPlan lifted(contenders[0], timed, arrays);
  auto& timing = row[0] = lifted.run(reference, time_limit);
  // The two then differ by less than the machine drifts, so they take turns.
  if (twin && timing && timing->route == "fftw") {
    std::vector<Seconds> plain;
    timing->time = median_of([&] {
      plain.push_back(twin->sample());
      return lifted.sample();
    });
    twin_timing->time = median(plain);
  }
  if (probe != nullptr) row.insert(row.begin() + 1, floor);
  return row;
}

volatile std::sig_atomic_t interrupted = 0;

// What has been timed so far is then still printed. A second signal ends the process.
void finish_case_on_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { interrupted = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void expect_room_for(const Problem& problem) {
  Bytes needed;
  for (const Side side : both_sides) {
    const Layout layout = layout_of(problem, side);
    if (side == Side::in && problem.placement == Placement::in_place) continue;
    needed += layout.reach().bytes() * layout.planes() * 2;
  }
  if (needed > available_host_memory()) {
    throw BadInput(fmt::format("timing {} needs {} of memory, and {} is available",
                               to_text(problem), to_text(needed),
                               to_text(available_host_memory())));
  }
}

}  // namespace

int bench(const BenchSettings& settings) {
  Results results{"no GPU", usable_cores(), {}, cases_for(settings), {}};
  if (std::ranges::any_of(results.cases,
                          [](const Case& each) { return each.problem.distribution.has_value(); }))
    return bench_distributed(settings);
  for (const Case& each : results.cases) expect_room_for(each.problem);
  const auto wants = [&](const char* peer) { return std::ranges::contains(settings.peers, peer); };
  const Options options = quiet_options();
  const Client real = with_threads(Client::real());
  std::optional<LinkProbe> probe;
  try {
    results.gpu = probe.emplace(options).info().name;
  } catch (const DeviceError& error) {
    fmt::print(stderr, "fftlift: no floor and no cuFFTW: {}\n", error.what());
  }

  std::vector<Contender> contenders{open_fftlift(settings.plan_threads, probe.has_value())};
  if (wants("cufftw") && probe && options.backend.empty()) {
    std::filesystem::path file = cuda_file("cufftCreate");
    file.replace_filename(replaced(file.filename(), "libcufft", "libcufftw"));
    contenders.push_back({"cufftw", open_libraries({file})});
  }
  if (!settings.mkl.empty())
    contenders.push_back({"mkl", with_threads(open_libraries({settings.mkl})), results.cores});
  if (wants("fftw1")) contenders.push_back({"fftw1", real, 1});
  if (wants("fftw")) contenders.push_back({"fftw", real, results.cores});
  for (const Contender& contender : contenders) results.columns.push_back(contender.name);
  const bool has_floor = wants("floor") && probe;
  if (has_floor) results.columns.insert(results.columns.begin() + 1, "floor");

  finish_case_on_interrupt();
  for (const Case& timed : results.cases) {
    if (interrupted != 0) break;
    const Problem& problem = timed.problem;
    show_progress(fmt::format("[{}/{}] {}", results.timings.size() + 1, results.cases.size(),
                              to_text(problem)));
    // The last problem's arrays are freed, and the peers' CUDA calls would trip over their pins.
    std::this_thread::sleep_for(unpinning_time);
    const TestArrays reference(problem);
    real.call(problem.precision, "plan_with_nthreads", results.cores);
    const auto plan = real.plan(problem, reference.arrays(), FFTW_ESTIMATE);
    if (!plan) throw BadInput("FFTW has no plan for " + to_text(problem));
    plan->execute(reference.arrays());

    results.timings.push_back(
        race_all(contenders, timed, reference, settings.time_limit, has_floor ? &*probe : nullptr));
  }
  end_progress();
  results.cases.resize(results.timings.size());
  (settings.json ? print_json : print_table)(results);
  return interrupted == 0 ? 0 : 128 + interrupted;
}

}  // namespace fftlift::cli
