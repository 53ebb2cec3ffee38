#include "routing/forecast.h"

#include <algorithm>
#include <utility>

#include "core/notation.h"
#include "routing/router.h"

namespace fftlift {
namespace {

// One problem of one process, on the imagined machine. Its times are those of the process, in
// which executes that run side by side count once.
struct Workload {
  const ProblemReport* report;
  Costs costs{};
  Use use{};
  Seconds fftw_each{};
  Seconds gpu_each{};
  Seconds measuring{};  // that FFTW alone would take
  Seconds observed{};   // in executes and measuring, in the run itself
  History history{};
  Index replayed = 0;
  Index moved = 0;

  [[nodiscard]] Seconds on_fftw() const {
    return fftw_each * as_real(report->executes) + measuring;
  }
  [[nodiscard]] Seconds gain_of(Index executes) const {
    return (fftw_each - gpu_each) * as_real(executes) + (use.unmeasured ? measuring : Seconds{});
  }
};

Workload workload_of(const ProblemReport& report, double overlap, const Machine& found,
                     const Router& router) {
  constexpr Bandwidth page_making{2e9};  // by one thread
  const Machine& machine = router.machine();
  const Problem problem = parse_problem(report.problem);
  const CpuPlan cpu{report.threads};
  const double scale =
      fftw_times(problem, cpu, machine).reused / fftw_times(problem, cpu, found).reused;
  const double repeats = as_real(report.repeat_executes) / as_real(report.executes);
  // A pin comes after two uses.
  const double pinned = std::max(repeats - 1 / as_real(report.executes), 0.0);

  Workload load{&report};
  load.costs = {{report.expected_fftw_time * scale, report.expected_cold_fftw_time * scale},
                router.gpu_route(problem).cost};
  load.use = {.cached = repeats >= 0.5,
              .pinned = repeats >= 0.5,
              .parallel = parallel_executes(report.callers, cpu, machine)};
  const Index on_fftw = report.executes - report.gpu_executes;
  const Seconds in_fftw = (report.wall_time - report.gpu_time) / overlap * scale *
                          parallel_executes(report.callers, cpu, found);
  load.fftw_each =
      (on_fftw > 0 ? in_fftw / as_real(on_fftw) : load.costs.fftw.on(load.use.cached)) /
      load.use.parallel;
  const Times& gpu = load.costs.gpu.times;
  load.gpu_each = gpu.reused * pinned + gpu.fresh * (1 - pinned) +
                  layout_of(problem, Side::out).bytes() / (page_making * machine.copy_threads) *
                      as_real(report.untouched_executes) / as_real(report.executes);
  const bool was_skipped = report.gpu_executes > 0 && report.measuring_time == Seconds{};
  load.measuring = (was_skipped ? report.expected_measuring_time : report.measuring_time) * scale;
  load.observed = report.wall_time / overlap + report.measuring_time;
  return load;
}

// The order of the calls is not known, so each problem's are spread evenly over the run. Returns
// FFTW's time before the first move.
Seconds replay(std::vector<Workload>& loads, Router& router) {
  constexpr Index rounds = 1000;
  bool has_moved = false;
  for (Workload& load : loads) {
    const Seconds measuring = load.report->expected_measuring_time;
    if (measuring == Seconds{} || !router.skips_measuring(load.costs, measuring)) continue;
    router.commit(load.history);
    has_moved = load.use.unmeasured = true;
  }
  Seconds before_move{};
  for (Index round = 1; round <= rounds; ++round) {
    for (Workload& load : loads) {
      const Index due = divide_up(load.report->executes * round, rounds);
      const Index calls = due - std::exchange(load.replayed, due);
      if (calls == 0) continue;
      const Costs costs{load.costs.fftw * as_real(calls),
                        {load.costs.gpu.times * as_real(calls), load.costs.gpu.passes}};
      if (router.route(costs, load.use, load.history) == Verdict::gpu &&
          router.compare(costs, load.use) == Verdict::gpu) {
        load.moved += calls;
        has_moved = true;
      }
      if (!has_moved) before_move += load.fftw_each * as_real(calls);
    }
  }
  return before_move;
}

Seconds wall_time_of(const Report& report) {
  Seconds sum{};
  for (const ProblemReport& problem : report.plans) sum += problem.wall_time;
  return sum;
}

// Each execute's share of the wall clock is rough, but together they fit in the span of the calls.
double overlap_in(const Report& report) {
  const Seconds span = report.last_call - report.first_call;
  return span > Seconds{} ? std::max(wall_time_of(report) / span, 1.0) : 1;
}

// Adds one process's changes to the run's times.
void add_process(const Report& report, const Machine& found, Router router, Forecast& changes) {
  const double overlap = overlap_in(report);
  std::vector<Workload> loads;
  for (const ProblemReport& problem : report.plans) {
    if (problem.executes > 0 && problem.expected_fftw_time > Seconds{})
      loads.push_back(workload_of(problem, overlap, found, router));
  }
  const Seconds before_move = replay(loads, router);
  for (const Workload& load : loads) {
    const Seconds on_fftw = load.on_fftw() - load.observed;
    const Seconds plans = load.moved > 0 ? router.planning_time(load.costs) : Seconds{};
    const Seconds gain = load.gain_of(load.moved) - plans;
    const bool wins = router.compare(load.costs, load.use) == Verdict::gpu;
    changes.on_fftw += on_fftw;
    changes.with_gpus += on_fftw - gain;
    changes.once_moved += on_fftw - (wins ? load.gain_of(load.report->executes) : Seconds{});
    if (load.moved > 0) changes.problems[load.report->problem] += load.on_fftw() - gain;
  }
  if (std::ranges::any_of(loads, [](const Workload& load) { return load.moved > 0; }))
    changes.with_gpus += router.start_and_exit_time() - router.hidden_start(before_move);
}

// Ranks run at once, and a script's commands in turn. A parent that only waits does not count.
double concurrency(std::span<const Report> reports) {
  std::vector<std::pair<Seconds, Seconds>> lives;
  for (const Report& report : reports) lives.emplace_back(report.first_call, report.last_call);
  std::ranges::sort(lives);
  Seconds all{};
  Seconds covered{};
  for (Seconds reached{}; const auto& [begin, end] : lives) {
    all += end - begin;
    covered += std::max(end, reached) - std::max(begin, reached);
    reached = std::max(end, reached);
  }
  return covered > Seconds{} ? all / covered : 1;
}

}  // namespace

Node node_of(const Resources& found, const Node& given) {
  const auto gpus = static_cast<int>(divide_up(Index{found.ranks} * found.cards, found.sharers));
  return {given.cores.value_or(found.cores * found.ranks), given.ranks.value_or(found.ranks),
          given.gpus.value_or(gpus)};
}

Resources part_of(const Node& node) {
  const int ranks = node.ranks.value_or(1);
  const int gpus = node.gpus.value_or(1);
  const int own = ranks == 1 ? gpus : 1;
  return {std::max(node.cores.value_or(1) / ranks, 1), ranks, own, own,
          static_cast<int>(divide_up(ranks, gpus))};
}

Forecast forecast(std::span<const Report> reports, Seconds run_time, const Options& options,
                  const Profile& profile, const Node& given) {
  const Mode mode = options.mode == Mode::steady ? Mode::steady : Mode::automatic;
  Forecast result{given, concurrency(reports)};
  for (const Report& report : reports) {
    result.in_calls += wall_time_of(report) / overlap_in(report) / result.concurrency;
    if (report.resources.cores == 0) continue;
    result.node = node_of(report.resources, given);
    const Resources imagined = given.is_given() ? part_of(result.node) : report.resources;
    add_process(report, machine_for(options, profile, report.resources),
                {mode, machine_for(options, profile, imagined)}, result);
  }
  for (Seconds* time : {&result.on_fftw, &result.with_gpus, &result.once_moved})
    *time = std::max(run_time + *time / result.concurrency, run_time / 1000);
  return result;
}

}  // namespace fftlift
