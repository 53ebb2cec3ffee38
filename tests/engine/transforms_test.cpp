// Every kind and layout on one GPU.
#include <fmt/format.h>

#include "engine/test_engine.h"

namespace fftlift::test {

BOOST_FIXTURE_TEST_SUITE(transforms, TestEngine)

BOOST_AUTO_TEST_CASE(random_problems) {
  const int count = draws(600);
  auto routes = check_random({}, count, 1);
  BOOST_TEST(routes[Route::gpu] > count * 9 / 10);
}

BOOST_AUTO_TEST_CASE(random_problems_of_several_tiles) {
  const int count = draws(40);
  auto routes = check_random({.most_rank = 2, .elements = 150'000}, count, 2);
  BOOST_TEST(routes[Route::gpu] > count * 9 / 10);
}

BOOST_AUTO_TEST_CASE(each_real_kind_at_short_odd_and_even_lengths) {
  for (const char* kind :
       {"r2hc", "hc2r", "dht", "dct1", "dct2", "dct3", "dct4", "dst1", "dst2", "dst3", "dst4"}) {
    for (const int length : {2, 3, 4, 15, 64}) {
      check(fmt::format("{}:{}", kind, length));
      check(fmt::format("{}:{},batch=3,inplace", kind, length));
    }
  }
  for (const char* scaling_kind : {"dct2", "dct4", "dst1", "dst2", "dst4"}) {
    check(fmt::format("{}:1,batch=5", scaling_kind));
  }
}

BOOST_AUTO_TEST_CASE(a_batch_is_cut_into_tiles_with_an_edge) {
  for (const char* problem :
       {"c2c:256,batch=701", "r2c:250,batch=1501,inplace", "c2r:255,batch=1501",
        "c2c:64,batch=4099,columns,float", "dct2:16x16,batch=2999"}) {
    BOOST_TEST(check(problem).passes.at(0).tile_count() > 2, problem);
  }
}

BOOST_AUTO_TEST_CASE(c2r_ignores_what_is_not_hermitian) {
  for (const double imaginary : {100.0, std::nan("")}) {
    Trial trial(parse_problem("c2r:8192,float"), 1);
    for (Index i = 0; i < 8194; ++i) trial.set_input(i, i == 0 ? 1 : 0);
    trial.set_input(1, imaginary);
    trial.set_input(8193, imaginary);
    run(trial.call());
    for (Index i = 0; i < 8192; ++i) BOOST_REQUIRE_EQUAL(trial.get(Side::out, i), 1.0);
  }
  // Random input is not Hermitian anywhere.
  for (const char* problem :
       {"c2r:32x32x32,float", "c2r:256,batch=1024,float", "c2r:30x33", "c2r:6x5x4x8,batch=2"}) {
    check(problem);
  }
}

BOOST_AUTO_TEST_CASE(members_of_a_batch_do_not_reach_each_other) {
  for (const char* shape : {"r2c:255", "c2r:255", "r2c:1031", "c2r:1031", "r2c:19683", "r2c:3x255",
                            "r2hc:255", "dct3:255"}) {
    for (const double outlier : {std::nan(""), 1e30}) {
      Trial trial(parse_problem(fmt::format("{},batch=4,float", shape)), 1);
      trial.set_input(2, outlier);
      check(trial);
    }
  }
}

BOOST_AUTO_TEST_CASE(threads_share_a_problem) {
  std::vector<Trial> trials;
  trials.reserve(8);
  for (unsigned i = 0; i < 8; ++i) trials.emplace_back(parse_problem("c2c:20000"), i).expect();
  {
    std::vector<std::jthread> threads;
    threads.reserve(trials.size());
    for (Trial& trial : trials) {
      threads.emplace_back([&] {
        for (int turn = 0; turn < 6; ++turn) run(trial.call());
      });
    }
  }
  for (const Trial& trial : trials) BOOST_TEST(trial.complaint() == "");
}

BOOST_AUTO_TEST_CASE(many_problems_share_one_pool) {
  for (int batch = 40; batch > 0; --batch) check(fmt::format("c2c:64,batch={}", batch));
  BOOST_TEST(engine().usage().allocations <= 3);
  BOOST_TEST((engine().usage().peak_gpu_memory <= 128_KiB));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
