#include <dlfcn.h>

#include "engine/test_engine.h"

namespace fftlift::test {
namespace {

std::vector<int> gpu_counts() {
  return on_cuda() ? std::vector{2, 3, 4} : std::vector{2, 3, 4, 5, 8};
}

int simulated_contexts() {
  return reinterpret_cast<int (*)()>(
      dlsym(dlopen(sim_path().c_str(), RTLD_NOW), "fftlift_sim_contexts"))();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(several_gpus)

BOOST_AUTO_TEST_CASE(random_transforms_are_sharded) {
  for (const int gpus : gpu_counts()) {
    TestEngine tester(options_for(gpus));
    const int count = draws(32);
    const Draw draw{{Kind::c2c, Kind::r2c, Kind::c2r}, 2, 3, 0, 32, 3000};
    auto routes = tester.check_random(draw, count, static_cast<unsigned>(gpus));
    BOOST_TEST(routes[Route::multi_gpu] == count);
    BOOST_TEST(tester.engine().usage().sharded_transforms >= count);
  }
}

BOOST_AUTO_TEST_CASE(random_problems) {
  for (const int gpus : gpu_counts()) {
    auto routes =
        TestEngine(options_for(gpus)).check_random({}, draws(60), static_cast<unsigned>(gpus));
    BOOST_TEST(routes[Route::multi_gpu] > 0);
  }
}

BOOST_AUTO_TEST_CASE(uneven_shapes_and_one_dimension) {
  TestEngine tester(options_for(4));
  for (const char* problem :
       {"c2c:65x70x33", "r2c:65x70x33,inplace", "c2r:65x70x34,inplace", "c2r:33x34",
        "c2r:33x35,float", "c2c:64x64x3,backward", "c2c:8192", "c2c:65536,float,backward,inplace",
        "c2c:4096,stride=3,split", "c2c:40x40,batch=3"}) {
    BOOST_TEST(tester.check(problem).passes.at(0).tiling.sharded, problem);
  }
}

BOOST_AUTO_TEST_CASE(a_loop_makes_its_memory_once) {
  TestEngine tester(options_for(2));
  const auto turn = [&] {
    tester.check("r2c:48x40x36");
    tester.check("c2r:48x40x36");
    return tester.engine().usage().allocations;
  };
  turn();
  const Index allocations = turn();
  BOOST_TEST(turn() == allocations);
}

BOOST_AUTO_TEST_CASE(a_batch_is_dealt_without_cufftxt) {
  TestEngine tester(options_for(3));
  for (const char* problem :
       {"c2c:64x64,batch=7", "dct2:100,batch=1000", "r2c:64,batch=3000,columns"}) {
    BOOST_TEST(tester.check(problem).passes.at(0).tiling.gpus == 3, problem);
  }
  BOOST_TEST(tester.engine().usage().sharded_transforms == 0);
}

BOOST_AUTO_TEST_CASE(what_cufftxt_declines_takes_one_gpu) {
  TestEngine tester(options_for(2));
  for (const char* problem : {"c2c:8x64x64", "r2c:8192", "c2c:6000", "dct2:64x64"}) {
    BOOST_TEST((tester.check(problem).route == Route::gpu), problem);
  }
  const Route prime = tester.check("c2c:131x32").route;
  BOOST_TEST((on_cuda() || prime == Route::gpu));
}

BOOST_AUTO_TEST_CASE(unlike_gpus_on_several_nodes_share_only_batches, *needs_simulation()) {
  TestEngine tester(options_for(3), {{"FFTLIFT_SIM_UNLIKE", "1"}});
  BOOST_TEST((tester.check("c2c:64x64").route == Route::gpu));
  BOOST_TEST((tester.check("c2c:256,batch=1500").route == Route::multi_gpu));
}

BOOST_AUTO_TEST_CASE(peers_that_lose_data_share_only_batches, *needs_simulation()) {
  TestEngine tester(options_for(3), {{"FFTLIFT_SIM_PEERS", "lossy"}});
  BOOST_TEST((tester.check("c2c:64x64").route == Route::gpu));
  BOOST_TEST((tester.check("c2c:256,batch=1500").route == Route::multi_gpu));
  BOOST_TEST(tester.engine().usage().sharded_transforms == 0);
}

BOOST_AUTO_TEST_CASE(an_old_or_full_gpu_is_left_out_and_released, *needs_simulation()) {
  Options options = options_for();
  options.devices.clear();
  TestEngine tester(options, {{"FFTLIFT_SIM_DEVICES", "4"},
                              {"FFTLIFT_SIM_OLD", "0"},
                              {"FFTLIFT_SIM_TAKEN", "3.5G"},
                              {"FFTLIFT_SIM_TAKEN_ON", "2"}});
  const Gpus& gpus = tester.engine().gpus();
  BOOST_REQUIRE(gpus.size() == 2);
  BOOST_TEST((gpus[0]->id() == DeviceId{1} && gpus[1]->id() == DeviceId{3}));
  BOOST_TEST(simulated_contexts() == 2);
  BOOST_TEST((tester.check("dct2:100,batch=1000").route == Route::multi_gpu));
}

BOOST_AUTO_TEST_CASE(ranks_take_their_own_gpu_and_share_its_memory) {
  Options options = options_for();
  options.devices.clear();
  TestEngine tester(options,
                    {{"OMPI_COMM_WORLD_LOCAL_RANK", "11"}, {"OMPI_COMM_WORLD_LOCAL_SIZE", "16"}});
  const Gpus& gpus = tester.engine().gpus();
  BOOST_REQUIRE(gpus.size() == 1);
  const auto visible = std::ssize(tester.engine().backend().devices());
  BOOST_TEST(static_cast<int>(gpus[0]->id()) == 11 % visible);
  BOOST_TEST((gpus[0]->bound() <= gpus[0]->info().memory / (16 / visible)));
  tester.check("c2c:64x64");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
