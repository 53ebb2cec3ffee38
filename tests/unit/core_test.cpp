#include <boost/test/unit_test.hpp>

#include "core/box.h"
#include "core/notation.h"
#include "core/text.h"
#include "support/setup.h"
#include "support/trial.h"

namespace fftlift::test {

BOOST_AUTO_TEST_SUITE(core)

BOOST_AUTO_TEST_CASE(notation_reads_what_it_writes) {
  std::mt19937 random(test_seed());
  for (int i = 0; i < 2000; ++i) {
    const Problem problem = random_problem(random, {});
    if (!problem.axes.empty())
      BOOST_TEST((parse_problem(to_text(problem)) == problem), to_text(problem));
  }
}

BOOST_AUTO_TEST_CASE(notation_as_people_type_it) {
  BOOST_TEST(to_text(parse_problem(" C2C : 2^4 * 8 X 4, In-Place , FLOAT,")) ==
             "c2c:16x8x4,float,inplace");
  BOOST_TEST(to_text(parse_problem("c2c:8,batch=3,columns")) == "c2c:8,batch=3,is=1/3,os=1/3");
  for (const auto& [typed, meant] :
       {std::pair{"c2c:256^3", "c2c:256x256x256"},
        {"c2c:1024**2 x 8", "c2c:1024x1024x8"},
        {"c2c:2**20,batch=10^2", "c2c:1048576,batch=100"},
        {"c2c:3^9", "c2c:19683"},
        {"c2c:10^6", "c2c:1000000"},
        {"R2C:64^3, MPI = 16, Transposed_Out", "r2c:64x64x64,mpi=16,transposed-out"},
        {"c2c:8x1x4,batch=3,blocks=0/2,mpi=4", "c2c:8x1x4,batch=3,mpi=4,blocks=0/2"},
        {"transpose:8x4,mpi=2", "transpose:8x4,mpi=2"},
        {"c2c:8x6,Scale=0.25,given=5x6,real-in", "c2c:8x6,real-in,given=5x6,scale=0.25"},
        {"c2r:8,given=5,conjugated", "c2r:8,conjugated"},
        {"dct2:8,orthogonal", "dct2:8,orthogonal"},
        {"c2c:64×32", "c2c:64x32"}}) {
    BOOST_TEST(to_text(parse_problem(typed)) == meant);
  }
  for (const char* bad : {"",
                          "64",
                          "c2c:",
                          "c2c:0",
                          "c2c:-4",
                          "c2c:4x",
                          "c2c:1e3",
                          "r2c:8,backward",
                          "dct1:1",
                          "dct2+dct3:8",
                          "c2c:8,batch",
                          "c2c:8,is=1/2",
                          "c2c:2^40x2^40",
                          "c2c:8,float=1",
                          "c2c:8,batch=2,batch=3",
                          "c2c:99999999999999999999",
                          "c2c:2^41",
                          "c2c:7^99999999999",
                          "c2c:2^2^2",
                          "c2c:^3",
                          "c2c:8,scale=x",
                          "c2c:8,scale=inf",
                          "c2c:8,given=9",
                          "c2c:8,given=4x4",
                          "c2c:8,orthogonal",
                          "r2c:8,real-in",
                          "c2c:8x8,mpi=2,scale=2",
                          "c2c:8x8,mpi",
                          "c2c:8x8,mpi=0",
                          "c2c:8x8,mpi=2^30",
                          "c2c:8x8,transposed-in",
                          "c2c:8x8,mpi=2,blocks=4",
                          "c2c:8x8,mpi=2,stride=2",
                          "transpose:8x8"}) {
    BOOST_CHECK_THROW(parse_problem(bad), BadInput);
  }
}

BOOST_AUTO_TEST_CASE(equal_work_is_one_problem) {
  const Problem plain = parse_problem("c2c:4x8,batch=6");
  BOOST_TEST((parse_problem("c2c:1x4x1x8,batch=2x1x3") == plain));
  BOOST_TEST((parse_problem("c2c:8x4,batch=3x2,is=32/96/1/8,os=32/96/1/8") == plain));
  BOOST_TEST(parse_problem("dct2:1x8").axes.size() == 2);
}

BOOST_AUTO_TEST_CASE(placement_is_read_from_the_arrays) {
  std::array<std::byte, 1024> memory{};
  const auto placement = [&](std::size_t out) {
    return bind(parse_problem("c2c:16,inplace"), {{memory.data()}, {&memory[out]}})
        .problem.placement;
  };
  BOOST_TEST((placement(0) == Placement::in_place));
  BOOST_TEST((placement(240) == Placement::overlapping));
  BOOST_TEST((placement(256) == Placement::separate));
}

BOOST_AUTO_TEST_CASE(boxes_have_the_longest_runs_that_the_layout_allows) {
  const auto run_of = [](const char* problem) {
    return pack(layout_of(parse_problem(problem), Side::in), Side::in).box.run.count;
  };
  BOOST_TEST(run_of("c2c:100,batch=3,columns") == 4800);
  BOOST_TEST(run_of("c2c:100,batch=3,is=-100/-1") == 4800);
  BOOST_TEST(run_of("c2c:100,batch=3,is=10/1") == 1920);
  BOOST_TEST(run_of("r2c:10x10,inplace") == 9 * 96 + 80);
  BOOST_TEST(run_of("r2c:100,stride=2") == 8);
  BOOST_TEST(pack(layout_of(parse_problem("c2r:10x10,inplace"), Side::out)).box.run.count == 80);
  BOOST_TEST(run_of("c2c:100,stride=2") == 16);
}

BOOST_AUTO_TEST_CASE(sizes) {
  for (const char* text : {"1536M", " 1.5g ", "1.5 GiB", "1.5GB", "1610612736"}) {
    BOOST_TEST(parse_bytes(text).value_or(Bytes{}).count == 1610612736);
  }
  for (const char* text : {"", "G", "-1G", "8 gigs", "1,5G", "nan", "1e30"})
    BOOST_TEST(!parse_bytes(text));
}

BOOST_AUTO_TEST_CASE(options) {
  const ScopedEnvironment environment({{"FFTLIFT_MODE", " GPU\r"},
                                       {"FFTLIFT_DEVICES", "1, 0,1"},
                                       {"FFTLIFT_VERIFY", "Yes"},
                                       {"FFTLIFT_GPU_MEMORY", "lots"},
                                       {"FFTLIFT_REPORT", " ~/R.json"},
                                       {"HOME", "/home/x"}});
  const Options read = quiet_options();
  BOOST_TEST((read.mode == Mode::gpu && read.verify && !read.gpu_memory));
  BOOST_TEST((read.devices == std::vector{DeviceId{1}, DeviceId{0}, DeviceId{1}}));
  BOOST_TEST(read.report == "/home/x/R.json");
}

BOOST_AUTO_TEST_CASE(a_small_number_with_no_unit_is_not_taken_for_bytes) {
  const std::vector<std::pair<const char*, Index>> rows{{"16000", -1},
                                                        {"80", -1},
                                                        {"16777216", -1},
                                                        {"16000M", 16000L << 20U},
                                                        {"8589934592", 8L << 30U},
                                                        {"64k", 65536}};
  for (const auto& [text, bytes] : rows) {
    const ScopedEnvironment environment(
        {{"FFTLIFT_GPU_MEMORY", text}, {"FFTLIFT_PINNED_MEMORY", text}});
    BOOST_TEST(quiet_options().gpu_memory.value_or(Bytes{-1}).count == bytes);
    BOOST_TEST(quiet_options().pinned_memory.value_or(Bytes{-1}).count == bytes);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
