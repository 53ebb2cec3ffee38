#include "engine/test_engine.h"

namespace fftlift::test {
namespace {

// On one real card, the listed copies divide the bound among them.
Options capped(int gpus, Bytes each) {
  Options options = options_for(gpus);
  options.gpu_memory = each * (on_cuda() ? gpus : 1);
  return options;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(out_of_core)

BOOST_AUTO_TEST_CASE(random_problems_under_a_cap) {
  // The arrays are about 256 KiB.
  for (const auto& [gpus, cap] : {std::pair{1, 16_KiB},
                                  {1, 128_KiB},
                                  {2, 32_KiB},
                                  {3, 64_KiB},
                                  {on_cuda() ? 4 : 8, 16_KiB}}) {
    const Options options = capped(gpus, cap);
    TestEngine tester(options);
    const int count = draws(60);
    auto routes = tester.check_random({.most_rank = 4, .most_batch_rank = 1, .elements = 24'000},
                                      count, static_cast<unsigned>(gpus));
    BOOST_TEST(routes[Route::out_of_core] >= count / 5);
    BOOST_TEST((tester.engine().usage().peak_gpu_memory <= options.gpu_memory));
  }
}

BOOST_AUTO_TEST_CASE(slabs_and_pencils_need_no_second_copy) {
  TestEngine tester(capped(1, 64_KiB));
  for (const char* problem :
       {"c2c:40x40x40", "c2c:250x256,inplace", "r2c:48x50x51,inplace", "c2r:48x50x52,inplace",
        "c2r:300x400", "dct2+dst1+dht:50x50x50,inplace", "c2c:65536", "r2c:131072", "c2r:120000"}) {
    const Schedule schedule = tester.check(problem);
    BOOST_TEST((schedule.route == Route::out_of_core && schedule.host_scratch == Bytes{}), problem);
  }
}

BOOST_AUTO_TEST_CASE(long_rows_in_place_go_through_scratch) {
  TestEngine tester(capped(2, 64_KiB));
  for (const char* problem :
       {"c2c:65536,inplace", "c2c:60000,backward,float,inplace,batch=2", "r2c:100000,inplace",
        "c2r:100000,inplace", "c2r:100800,preserve,stride=2", "c2c:3x30000"}) {
    const Schedule schedule = tester.check(problem);
    BOOST_TEST((schedule.route == Route::out_of_core), problem);
  }
}

BOOST_AUTO_TEST_SUITE_END()

// It fills the card, so it must run alone.
BOOST_AUTO_TEST_SUITE(crowded)

BOOST_AUTO_TEST_CASE(memory_taken_after_planning_leads_to_another_route) {
  TestEngine tester;
  BOOST_TEST((tester.check("c2c:64x64x64").route == Route::gpu));
  Gpu& gpu = *tester.engine().gpus()[0];
  gpu.free_idle_memory();
  // Behind the pool's back, as another process would.
  std::vector<std::unique_ptr<DeviceMemory>> taken;
  const ScopedEnvironment simulated(Variables{{"FFTLIFT_SIM_TAKEN", "4095M"}});
  if (on_cuda()) {
    taken.push_back(tester.engine().backend().allocate(
        gpu.id(), tester.engine().backend().free_memory(gpu.id()) - 256_MiB));
  }
  const Schedule schedule = tester.check(on_cuda() ? "c2c:256x256x256" : "c2c:64x64x64");
  BOOST_TEST((schedule.route == Route::out_of_core));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
