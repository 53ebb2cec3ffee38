#include <fftw3.h>

#include <boost/test/unit_test.hpp>

#include "core/notation.h"
#include "fftw/client.h"
#include "planner/cpu_model.h"
#include "planner/tile_program.h"
#include "runtime/start_ledger.h"
#include "support/setup.h"
#include "support/trial.h"

namespace fftlift::test {
namespace {

Schedule schedule_of(const char* problem, int gpus = 1, Bytes memory = 72_GiB) {
  return make_schedule(parse_problem(problem), {gpus, memory});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(planner)

BOOST_AUTO_TEST_CASE(routes_follow_the_memory) {
  const char* problem = "c2c:2048x2048x1024,inplace";
  BOOST_TEST((schedule_of(problem, 1, 200_GiB).route == Route::gpu));
  BOOST_TEST((schedule_of(problem, 4).route == Route::multi_gpu));
  const Schedule cut = schedule_of(problem, 2, 8_GiB);
  BOOST_TEST((cut.route == Route::out_of_core && cut.passes.size() == 2));
  for (const Pass& pass : cut.passes)
    BOOST_TEST((pass.tiling.memory <= 8_GiB && pass.tiling.gpus == 2));
  BOOST_TEST((schedule_of("c2c:1000000007", 1, 1_GiB).route == Route::fftw));
}

BOOST_AUTO_TEST_CASE(offsets_pass_32_bits) {
  const Pass pass = schedule_of("c2c:2^34,float", 1, 8_GiB).passes.at(0);
  const Index origin = pass.tile_origin(pass.tile_count() - 1).back();
  BOOST_TEST((origin + pass.tiling.tile.back()) * pass.problem.batch.back().out == Index{1} << 35U);
  const HostBox box = make_tile_program(pass, pass.tiling.tile, {})[0].uploads[0].box;
  BOOST_TEST((box.offset_of_run(box.outer[0].length - 1) == 128_GiB - 1_MiB));
}

BOOST_AUTO_TEST_CASE(dense_problems_need_only_cufft) {
  for (const char* problem : {"c2c:64x64x64", "r2c:64x64,batch=9", "r2c:64x63,inplace"}) {
    const Pass pass = schedule_of(problem).passes.at(0);
    BOOST_TEST(make_tile_program(pass, pass.tiling.tile, {})[0].before.actions.size() == 1,
               problem);
  }
}

BOOST_AUTO_TEST_CASE(columns_and_components_cross_as_blocks) {
  for (const char* problem : {"c2c:4096,batch=4096,columns", "c2c:512x512,batch=3,columns"}) {
    const Pass pass = schedule_of(problem).passes.at(0);
    BOOST_TEST((make_tile_program(pass, pass.tiling.tile, {})[0].uploads[0].box.run >= 2_KiB),
               problem);
  }
}

BOOST_AUTO_TEST_CASE(tiles_in_place_never_overwrite_a_later_tiles_input) {
  BOOST_TEST(schedule_of("r2c:1024,batch=4096,inplace").passes.at(0).tile_count() > 1);
  BOOST_TEST(schedule_of("c2c:1024,batch=1024,inplace,os=1/1024").passes.at(0).tile_count() == 1);
}

BOOST_AUTO_TEST_CASE(the_model_knows_threads_pinning_and_links) {
  Machine machine{.cores = 16, .copy_threads = 16};
  const auto wins = [&](const char* text, int threads, bool pinned) {
    return gpu_time(schedule_of(text), pinned, machine) <
           fftw_time(parse_problem(text), {threads}, machine);
  };
  BOOST_TEST(!wins("c2c:1024", 1, true));
  BOOST_TEST(gpu_time(schedule_of("c2c:16384"), true, machine).count() >
             gpu_time(schedule_of("c2c:128x128"), true, machine).count() * 1.4);
  BOOST_TEST(wins("c2c:256x256x256", 16, false));
  BOOST_TEST(wins("c2c:256,batch=65536", 1, false));
  BOOST_TEST(!wins("c2c:256,batch=65536", 16, false));

  const Problem large = parse_problem("c2c:512x512x512");
  BOOST_TEST((choose_schedule(large, {4, 72_GiB}, false, machine).route == Route::gpu));
  machine.links = 4;
  BOOST_TEST((choose_schedule(large, {4, 72_GiB}, false, machine).route == Route::multi_gpu));
  BOOST_TEST((choose_schedule(parse_problem("c2c:128x128"), {4, 72_GiB}, false, machine).route ==
              Route::gpu));
}

BOOST_AUTO_TEST_CASE(a_plans_tree_shows_how_often_it_wakes_its_threads) {
  const auto work = read_plan(R"((rdft2-rank>=2/1
  (rdft2-thr-vrank>=1-x2/1)
    (rdft2-r2hc-direct-16-x40 "r2cf_16")
    (rdft2-r2hc-direct-16-x40 "r2cf_16"))
  (dft-buffered-80-x3/9-2
    (dft-thr-vrank>=1-x3/1
      (dft-generic-80)
      (dft-generic-80)
      (dft-generic-80))
    (rdft-rank0-iter-ci/2-x80-x3)
    (dft-nop))))",
                              Precision::f64)
                        .value_or(CpuWork{});
  BOOST_TEST(work.forks == 1 + 3);
  BOOST_TEST(work.wakes == 1 + 3 * 2);
  BOOST_TEST(work.threads == 3);
  for (const char* foreign : {"", "(null)", "DFT of length 8", "(dft-direct-8)\n(dft-direct-8)"}) {
    BOOST_TEST(!read_plan(foreign, Precision::f64), foreign);
  }
}

BOOST_AUTO_TEST_CASE(each_plan_of_fftws_is_read_as_about_n_log_n) {
  std::mt19937 random(test_seed());
  int read = 0;
  for (int i = 0; i < 200; ++i) {
    const Problem drawn = random_problem(random, {.wild_input = false});
    const Trial trial(with_positive_strides(drawn), 1);
    const auto& [problem, arrays] = trial.call();
    const auto plan = fftw::Client::real().plan(problem, arrays, FFTW_ESTIMATE);
    const double least = butterflies(problem, [](Index /*prime*/) { return 1.0; });
    if (!plan || least < 1000) continue;
    const CpuWork work =
        read_plan(fftw::Client::real().plan_text(problem.precision, plan->handle()),
                  problem.precision)
            .value_or(CpuWork{});
    BOOST_TEST((work.butterflies > least / 4 && work.butterflies < least * 100),
               to_text(problem) << " " << work.butterflies / least);
    ++read;
  }
  BOOST_TEST(read > 50);
}

BOOST_AUTO_TEST_CASE(cuda_starts_ahead_of_the_call_that_needs_it) {
  using Advice = StartLedger::Advice;
  StartLedger ledger;
  std::vector<Advice> advice(9);
  for (Advice& each : advice) each = ledger.advise(Seconds{0.125}, Seconds{0.1}, Seconds{0.6});
  BOOST_TEST((advice[2] == Advice::stay && advice[3] == Advice::stay_and_start));
  BOOST_TEST((advice[6] == Advice::stay && advice[7] == Advice::lift && advice[8] == Advice::lift));
  BOOST_TEST((StartLedger().advise(Seconds{0.7}, Seconds{0.65}, Seconds{0.6}) == Advice::stay));
  BOOST_TEST((StartLedger().advise(Seconds{3}, Seconds{2.9}, Seconds{0.6}) == Advice::lift));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
