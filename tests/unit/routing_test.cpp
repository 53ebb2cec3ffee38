// The Router, the model and the forecast, none of which touches FFTW or a device.
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "core/notation.h"
#include "routing/forecast.h"
#include "support/timings.h"

namespace fftlift::test {
namespace {

using namespace std::chrono_literals;

Router router_for(Mode mode, Resources resources = {.cores = 16}) {
  return {mode, machine_for({.mode = mode}, {.cuda_start = 240ms, .fft_plan = 10ms}, resources)};
}

// In ms, for reused and then for fresh arrays.
Costs costs_of(std::array<double, 2> fftw, std::array<double, 2> gpu, Index passes = 1) {
  return {{1ms * fftw[0], 1ms * fftw[1]}, {{1ms * gpu[0], 1ms * gpu[1]}, passes}};
}

// 0 if it never does.
int call_that_moves(Router& router, const Costs& costs, Use use = {}) {
  History history;
  for (int call = 1; call < 100'000; ++call) {
    if (router.route(costs, use, history) == Verdict::gpu) return call;
  }
  return 0;
}

Costs modelled(const char* text, int threads, const Router& router) {
  const Problem problem = parse_problem(text);
  return {fftw_times(problem, {threads}, router.machine()),
          gpu_cost(router.schedule(problem), router.machine())};
}

// A process that did nothing but these executes, each of which took FFTW 100 ms.
Report process_with(Index executes, Seconds start = {}, Resources resources = {.cores = 16}) {
  const ProblemReport problem{.problem = "c2c:128x128x256",
                              .executes = executes,
                              .time = 100ms * executes,
                              .wall_time = 100ms * executes,
                              .repeat_executes = executes - 1,
                              .expected_fftw_time = 100ms,
                              .expected_cold_fftw_time = 100ms};
  return {.run_time = problem.time,
          .first_call = start,
          .last_call = start + problem.time,
          .resources = resources,
          .plans = {problem}};
}

double gain_of(const std::vector<Report>& reports, Seconds run_time, const Node& node = {}) {
  const Forecast expected = forecast(reports, run_time, {}, {}, node);
  return expected.on_fftw / expected.with_gpus;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(routing)

BOOST_AUTO_TEST_CASE(the_faster_route) {
  using enum Verdict;
  struct Row {
    Costs costs;
    Use use;
    Verdict automatic;
    Verdict steady;
  };
  const std::vector<Row> rows{
      {costs_of({9, 9}, {1, 2}), {}, gpu, gpu},
      {costs_of({9, 9}, {1, 2}), new_arrays, gpu, gpu},
      {costs_of({9, 9}, {}, 0), {}, no_schedule, no_schedule},
      {costs_of({1.1, 1.1}, {1, 2}), {}, slower, slower},
      {costs_of({2, 2}, {1, 2}), new_arrays, slower_unpinned, gpu},
      {costs_of({2, 2}, {1, 4}), {}, gpu, slower_unpinned},
      {costs_of({1, 4}, {1, 2}), {}, slower, slower},
      {costs_of({1, 4}, {1, 2}), new_arrays, gpu, slower},
      {costs_of({1, 1}, {1, 2}), {.unmeasured = true}, gpu, slower},
      {costs_of({9, 9}, {1, 2}), {.parallel = 4}, gpu, gpu},
      {costs_of({9, 9}, {1, 2}), {.parallel = 8}, slower_beside_callers, gpu}};
  for (const Row& row : rows) {
    BOOST_TEST_INFO_SCOPE("row " << &row - rows.data());
    const auto in = [&](Mode mode) { return router_for(mode).compare(row.costs, row.use); };
    BOOST_TEST((in(Mode::automatic) == row.automatic));
    BOOST_TEST((in(Mode::steady) == row.steady));
    BOOST_TEST((in(Mode::fftw) == mode_is_fftw));
    BOOST_TEST((in(Mode::gpu) == (row.costs.gpu.passes > 0 ? gpu : no_schedule)));
    const Verdict admitted = router_for(Mode::automatic).admit(row.costs);
    BOOST_TEST((row.automatic != gpu || row.use.unmeasured || admitted == gpu));
  }
}

// Measured on 16 cores: 40 us against 53 lifted, and 3.3 ms against 1.0.
BOOST_AUTO_TEST_CASE(scipys_workers_against_a_gpu) {
  const Router router = router_for(Mode::automatic, {.cores = 16});
  for (const auto& [text, verdict] :
       {std::pair{"r2c:96x96", Verdict::slower}, {"c2c:1000,batch=3000,real-in", Verdict::gpu}}) {
    const Problem problem = parse_problem(text);
    const CpuPlan scipy{busy_workers(problem, 16), false, CpuLibrary::scipy};
    const Costs costs{fftw_times(problem, scipy, router.machine()), router.gpu_route(problem).cost};
    BOOST_TEST((router.admit(costs) == verdict), text);
  }
}

// The start and the exit cost 360 ms here, and 1710 ms with 16 ranks on the card.
BOOST_AUTO_TEST_CASE(the_call_that_moves) {
  struct Row {
    Mode mode;
    double gain;  // in ms
    int sharers;
    int call;
  };
  for (const auto& [mode, gain, sharers, call] : std::vector<Row>{{Mode::automatic, 400, 1, 1},
                                                                  {Mode::automatic, 300, 1, 2},
                                                                  {Mode::automatic, 100, 1, 3},
                                                                  {Mode::automatic, 10, 1, 28},
                                                                  {Mode::automatic, 100, 16, 14},
                                                                  {Mode::automatic, 0.1, 1, 0},
                                                                  {Mode::steady, 1, 16, 1},
                                                                  {Mode::gpu, -0.5, 1, 1},
                                                                  {Mode::fftw, 400, 1, 0}}) {
    Router router = router_for(mode, {.ranks = sharers, .sharers = sharers});
    const Costs costs = costs_of({1 + gain, 1 + gain}, {1, 1});
    BOOST_TEST(router.moves_at_once(costs) == (call == 1), gain);
    BOOST_TEST(call_that_moves(router, costs) == call, gain << " ms among " << sharers);
  }
}

BOOST_AUTO_TEST_CASE(a_later_problem_pays_only_for_its_cufft_plans) {
  Router router = router_for(Mode::automatic);
  BOOST_TEST(call_that_moves(router, costs_of({900, 900}, {1, 1})) == 1);
  BOOST_TEST(call_that_moves(router, costs_of({4, 4}, {1, 1})) == 4);
  BOOST_TEST(call_that_moves(router, costs_of({4, 4}, {1, 1}, 2)) == 7);
}

BOOST_AUTO_TEST_CASE(measuring_is_skipped_if_it_would_take_as_long_as_the_start) {
  const auto skips = [](Mode mode, const Costs& costs, Seconds limit) {
    return router_for(mode).skips_measuring(costs, Router::measuring_time(costs, limit));
  };
  BOOST_TEST(skips(Mode::automatic, costs_of({9, 9}, {1, 2}), -1s));
  BOOST_TEST(!skips(Mode::automatic, costs_of({9, 9}, {1, 2}), 100ms));
  BOOST_TEST(!skips(Mode::automatic, costs_of({9, 9}, {1, 9}), -1s));
  BOOST_TEST(!skips(Mode::automatic, costs_of({1, 1}, {0.1, 0.2}), -1s));
  BOOST_TEST(skips(Mode::steady, costs_of({1, 1}, {0.1, 0.2}), 1ms));
}

BOOST_AUTO_TEST_CASE(the_clock_starts_cuda_just_ahead_of_the_move) {
  // With 20 ms gained by each call, the fourteenth moves.
  const auto call_that_starts = [](Seconds in_fftw, Seconds between_calls) {
    Router router = router_for(Mode::automatic);
    History history;
    for (int call = 1; router.route(costs_of({21, 21}, {1, 1}), {}, history) != Verdict::gpu;
         ++call) {
      if (router.is_start_due(in_fftw * (call - 1), (in_fftw + between_calls) * (call - 1)))
        return call;
    }
    return 0;
  };
  BOOST_TEST(call_that_starts(21ms, 0ms) == 6);
  BOOST_TEST(call_that_starts(21ms, 100ms) == 11);
  BOOST_TEST(call_that_starts(21ms, 9s) == 13);
  BOOST_TEST(call_that_starts(5ms, 0ms) == 0);
}

BOOST_AUTO_TEST_CASE(arrays_stay_pinned_longer_than_they_stay_cached) {
  std::array<std::byte, 100> memory{};
  for (const auto& [count, cached, pinned] :
       {std::tuple{3U, true, true}, {20U, false, true}, {100U, false, false}}) {
    History history;
    for (unsigned i = 0; i < count; ++i) BOOST_TEST(!history.see({{&memory[i]}}).pinned);
    const Use use = history.see({{memory.data()}});
    BOOST_TEST((use.cached == cached && use.pinned == pinned), count);
  }
}

BOOST_AUTO_TEST_CASE(callers_count_only_for_a_while_after_they_overlapped) {
  Router router = router_for(Mode::automatic);
  BOOST_TEST((router.recent_callers(8) == 8 && router.recent_callers(1) == 8));
  for (int call = 0; call < 128; ++call) router.recent_callers(1);
  BOOST_TEST(router.recent_callers(1) == 1);
  BOOST_TEST(parallel_executes(8, {.threads = 4}, router.machine()) == 4);
}

BOOST_AUTO_TEST_CASE(the_model_knows_threads_links_and_ranks) {
  const Router one = router_for(Mode::automatic);
  const auto verdict = [](const Router& router, const char* text, int threads, Use use = {}) {
    return router.compare(modelled(text, threads, router), use) == Verdict::gpu;
  };
  BOOST_TEST(!verdict(one, "c2c:1024", 1));
  BOOST_TEST(verdict(one, "c2c:256x256x256", 16, new_arrays));
  BOOST_TEST(verdict(one, "c2c:256,batch=65536", 1, new_arrays));
  BOOST_TEST(!verdict(one, "c2c:256,batch=65536", 16, new_arrays));
  BOOST_TEST(!verdict(router_for(Mode::automatic, {.ranks = 16, .sharers = 16}), "c2c:64x64x8", 1));
  BOOST_TEST(modelled("c2c:16384", 1, one).gpu.times.reused.count() >
             modelled("c2c:128x128", 1, one).gpu.times.reused.count() * 1.3);

  // A batch that one slow link loses is admitted where there are eight.
  const auto with_cards = [](int cards) {
    return Router(Mode::automatic, machine_for({}, {.link = {12e9}, .duplex = {20e9}},
                                               {.cores = 16, .gpus = cards, .cards = cards}));
  };
  BOOST_TEST(!verdict(with_cards(1), "c2c:256,batch=262144", 16));
  BOOST_TEST(verdict(with_cards(8), "c2c:256,batch=262144", 16));
  BOOST_TEST((with_cards(4).schedule(parse_problem("c2c:512^3")).route == Route::multi_gpu));
  BOOST_TEST((with_cards(4).schedule(parse_problem("c2c:64x64")).route == Route::gpu));
  const Router listed_twice = router_for(Mode::automatic, {.cores = 16, .gpus = 2});
  BOOST_TEST((listed_twice.schedule(parse_problem("c2c:512^3")).route == Route::gpu));
}

BOOST_AUTO_TEST_CASE(the_model_fits_timings_that_it_was_not_fitted_to) {
  std::map<std::string, std::vector<double>> groups;
  for (const Timing& timing : load_timings(FFTLIFT_TIMINGS)) {
    if (!timing.is_held_out()) continue;
    const std::string group = std::string(timing.on_gpu ? "GPU" : "FFTW") +
                              (timing.cpu.threads > 1 ? ", threads" : "") +
                              (timing.ranks > 1 ? ", ranks" : "");
    const auto [reused, fresh] = ModelError(timing).ratios({});
    groups[group + ", reused"].push_back(reused);
    groups[group + ", fresh"].push_back(fresh);
  }
  BOOST_TEST(groups.size() == 10);
  for (auto& [group, ratios] : groups) {
    std::ranges::sort(ratios);
    const double median = ratios[ratios.size() / 2];
    BOOST_TEST((median > 1 / 1.2 && median < 1.2), group << ": " << median);
    const auto close =
        std::ranges::count_if(ratios, [](double ratio) { return ratio > 0.5 && ratio < 2; });
    BOOST_TEST(close * 100 >= std::ssize(ratios) * 85,
               group << ": " << close << " of " << ratios.size());
  }
}

BOOST_AUTO_TEST_CASE(a_forecast_counts_the_rest_of_the_run_and_each_start) {
  BOOST_TEST(gain_of({process_with(1000)}, 100s) > 20);
  const double half_in_fftw = gain_of({process_with(1000)}, 200s);
  BOOST_TEST((half_in_fftw > 1.85 && half_in_fftw < 2));

  std::vector<Report> script(50);
  for (int command = 0; Report& report : script) report = process_with(2, 1s * command++);
  BOOST_TEST(gain_of(script, 10s) == 1);
  for (int command = 0; Report& report : script) report = process_with(10, 2s * command++);
  const double with_starts = gain_of(script, 50s);
  BOOST_TEST((with_starts > 1.3 && with_starts < 2.5), with_starts);
}

BOOST_AUTO_TEST_CASE(a_forecast_counts_the_wall_clock_once) {
  const double alone = gain_of({process_with(1000)}, 110s);
  Report waiting_parent = process_with(1);
  waiting_parent.run_time = 110s;
  BOOST_TEST(gain_of({waiting_parent, process_with(1000, 1s)}, 110s) == alone,
             boost::test_tools::tolerance(0.01));

  Report crowded = process_with(1000);
  crowded.plans[0].wall_time *= 4;
  BOOST_TEST(gain_of({crowded}, 110s) == alone, boost::test_tools::tolerance(0.01));
  BOOST_TEST(forecast({&crowded, 1}, 110s, {}, {}).in_calls.count() == 100.0,
             boost::test_tools::tolerance(0.01));
}

BOOST_AUTO_TEST_CASE(a_forecast_counts_new_arrays_and_shared_cards) {
  const Report reused = process_with(1000, {}, {});
  Report fresh = reused;
  fresh.plans[0].repeat_executes = 0;
  fresh.plans[0].untouched_executes = 1000;
  BOOST_TEST(gain_of({fresh}, 100s) < gain_of({reused}, 100s) / 4);

  const std::vector ranks(16, process_with(1000, {}, {.ranks = 16, .sharers = 16}));
  const double shared = gain_of(ranks, 100s);
  BOOST_TEST((shared > 2.5 && shared < 4.2), shared);
  BOOST_TEST(gain_of(ranks, 100s, {.gpus = 4}) > 3 * shared);
  BOOST_TEST(gain_of({reused}, 100s, {.cores = 64, .ranks = 64}) < 1.6);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
