#include <fftw3.h>

#include <boost/test/unit_test.hpp>

#include "core/notation.h"
#include "fftw/client.h"
#include "planner/tile_kernels.h"
#include "routing/cpu_model.h"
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
  const HostBox box = make_tile_kernels(pass, pass.tiling.tile, {})[0].uploads[0].box;
  BOOST_TEST((box.offset_of_run(box.outer[0].length - 1) == 128_GiB - 1_MiB));
}

BOOST_AUTO_TEST_CASE(dense_problems_need_only_cufft) {
  for (const char* problem : {"c2c:64x64x64", "r2c:64x64,batch=9", "r2c:64x63,inplace"}) {
    const Pass pass = schedule_of(problem).passes.at(0);
    BOOST_TEST(make_tile_kernels(pass, pass.tiling.tile, {})[0].before.kernels.size() == 1,
               problem);
  }
}

BOOST_AUTO_TEST_CASE(columns_and_components_cross_as_blocks) {
  for (const char* problem : {"c2c:4096,batch=4096,columns", "c2c:512x512,batch=3,columns"}) {
    const Pass pass = schedule_of(problem).passes.at(0);
    BOOST_TEST((make_tile_kernels(pass, pass.tiling.tile, {})[0].uploads[0].box.run >= 2_KiB),
               problem);
  }
}

BOOST_AUTO_TEST_CASE(tiles_in_place_never_overwrite_a_later_tiles_input) {
  BOOST_TEST(schedule_of("r2c:1024,batch=4096,inplace").passes.at(0).tile_count() > 1);
  BOOST_TEST(schedule_of("c2c:1024,batch=1024,inplace,os=1/1024").passes.at(0).tile_count() == 1);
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
    (dft-nop))))")
                        .value_or(CpuWork{});
  BOOST_TEST(work.forks == 1 + 3);
  BOOST_TEST(work.wakes == 1 + 3 * 2);
  BOOST_TEST(work.threads == 3);
  for (const char* foreign : {"", "(null)", "DFT of length 8", "(dft-direct-8)\n(dft-direct-8)"}) {
    BOOST_TEST(!read_plan(foreign), foreign);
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
    const auto work = read_plan(fftw::Client::real().plan_text(problem.precision, plan->handle()));
    BOOST_REQUIRE_MESSAGE(work, to_text(problem));
    const double units = fftw_times(problem, {}, {}, work).reused / Profile{}.fftw_in_cache;
    BOOST_TEST((units > least / 4 && units < least * 100), to_text(problem)
                                                               << " " << units / least);
    ++read;
  }
  BOOST_TEST(read > 50);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
