// Pipelines alone, on arrays of more chunks than there are slots.
#include <cstring>
#include <numeric>

#include "engine/test_engine.h"

namespace fftlift::test {
namespace {

// Takes the box of a numbered array to a GPU and back into fresh pages, in equal tiles. True if
// each run arrived and no gap was written.
bool makes_round_trip(Engine& engine, const HostBox& box, Index tiles) {
  const Bytes span = box.outer.empty() ? box.run : box.outer[0].stride * box.outer[0].length;
  std::vector<std::uint32_t> numbers((span * tiles).size() / sizeof(std::uint32_t));
  std::ranges::iota(numbers, 1);
  auto* in = reinterpret_cast<std::byte*>(numbers.data());
  const Pages out(span * tiles);

  Gpu& gpu = *engine.gpus()[0];
  const Gpu::Block memory = gpu.borrow(box.bytes() * 2);
  const std::array streams{gpu.stream(), gpu.stream(), gpu.stream(), gpu.stream()};
  Pipeline pipeline{.lanes = 2, .fresh_output = true};
  for (Index tile = 0; tile < tiles; ++tile) {
    std::byte* device = memory->data() + box.bytes() * (tile % 2);
    Stream* lane = streams[tile % 2 == 0 ? 0 : 1].get();
    pipeline.tiles.push_back(
        {{{in + span * tile, &box, device, &gpu.info(), lane, streams[2].get()}},
         {{out.data() + span * tile, &box, device, &gpu.info(), lane, streams[3].get()}}});
  }
  engine.pipelines().run(pipeline);

  const Bytes pitch = box.outer.empty() ? box.run : box.outer[0].stride;
  for (Bytes at; at < span * tiles; at += pitch) {
    std::memset(in + at + box.run, 0, (pitch - box.run).size());
  }
  return std::memcmp(in, out.data(), (span * tiles).size()) == 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pipelines)

BOOST_AUTO_TEST_CASE(slots_are_used_again_by_any_number_of_threads) {
  for (const int threads : {1, 12}) {
    Options options = options_for();
    options.threads = threads;
    TestEngine tester(options);
    BOOST_TEST(makes_round_trip(tester.engine(), {{}, 40_MiB + Bytes{12}}, 1));
    BOOST_TEST(makes_round_trip(tester.engine(), {{}, 5_MiB + Bytes{4}}, 9));
    BOOST_TEST(makes_round_trip(tester.engine(), {{}, {1000}, {{3001, {1204}}}}, 3));
    BOOST_TEST((tester.engine().usage().staging_memory > Bytes{}));
  }
}

BOOST_AUTO_TEST_CASE(callers_share_the_bounded_slots) {
  TestEngine tester;
  std::atomic<int> right{0};
  {
    std::array<std::jthread, 80> callers;
    for (std::jthread& caller : callers) {
      caller = std::jthread(
          [&] { right += makes_round_trip(tester.engine(), {{}, 512_KiB}, 3) ? 1 : 0; });
    }
  }
  BOOST_TEST(right == 80);
  BOOST_TEST((tester.engine().usage().staging_memory <= 256_MiB));
}

BOOST_AUTO_TEST_CASE(a_gpu_that_reads_host_memory_in_place_needs_no_pin_and_no_slot,
                     *needs_simulation()) {
  TestEngine tester(options_for(), {{"FFTLIFT_SIM_HOST", "in_place"}});
  Trial trial(parse_problem("c2c:256x256"), test_seed());
  BOOST_TEST(tester.check(trial).direct);
  BOOST_TEST(!tester.engine().pins().has_pins());
  BOOST_TEST((tester.engine().usage().staging_memory == Bytes{}));
  BOOST_TEST((tester.engine().machine().profile.link > Profile{}.link * 5));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
