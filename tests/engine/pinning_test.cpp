// A stale page is never read or written. The simulated device holds each pin's pages here, as a
// real one does, and ends the process if DMA reaches stale ones.
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>

#include "engine/test_engine.h"

namespace fftlift::test {
namespace {

constexpr Index length = 8192;
constexpr std::size_t size = 16 * length;

bool has_page_watch() {
  try {
    PageWatch::get();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void* map(void* at = nullptr, int flags = MAP_PRIVATE, std::size_t bytes = size) {
  void* pages = mmap(at, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

std::array<double, 2 * length> static_array;

}  // namespace

class PinTester : public TestEngine {
 public:
  explicit PinTester(const Options& options = options_for())
      : TestEngine(options, {{"FFTLIFT_SIM_PAGES", "1"}}) {}

  // Transforms an impulse of a new height in place. Returns whether DMA used the array itself.
  bool transform(void* array) {
    auto* numbers = static_cast<double*>(array);
    const double height = ++impulses_;
    std::fill_n(numbers, 2 * length, 0.0);
    numbers[0] = height;
    auto* start = static_cast<std::byte*>(array);
    const bool direct = run(bind(problem_, {{start}, {start}})).direct;
    for (Index i = 0; i < length; ++i) {
      if (std::abs(numbers[2 * i] - height) > 1e-6)
        throw std::runtime_error("a stale page was used");
    }
    return direct;
  }

  void pin(void* array) {
    int turns = 0;
    while (!transform(array)) BOOST_REQUIRE(++turns < 16);
  }

 private:
  Problem problem_ = parse_problem("c2c:8192,inplace");
  std::atomic<int> impulses_{0};
};

BOOST_AUTO_TEST_SUITE(pinning, *needs("userfaultfd", has_page_watch))

BOOST_FIXTURE_TEST_CASE(an_array_is_pinned_once_it_has_come_back, PinTester) {
  std::vector<double> array(2 * length);
  for (void* each : {static_cast<void*>(array.data()), static_cast<void*>(static_array.data())}) {
    for (int turn = 0; turn < 6; ++turn) BOOST_TEST(transform(each) == (turn >= 3));
  }
}

BOOST_FIXTURE_TEST_CASE(a_large_array_may_start_inside_a_cache_line, TestEngine) {
  Trial trial(parse_problem("c2c:512x512,inplace"), test_seed());
  BOOST_REQUIRE(reinterpret_cast<std::uintptr_t>(trial.call().arrays.out[0]) % 16 != 0);
  for (int turns = 0; !check(trial).direct; trial.refill()) BOOST_REQUIRE(++turns < 16);
}

BOOST_FIXTURE_TEST_CASE(every_way_to_lose_the_pages_is_seen, PinTester) {
  const std::map<std::string, std::function<void(void*)>> changes{
      {"munmap", [](void* at) { munmap(at, size), map(at, MAP_PRIVATE | MAP_FIXED); }},
      {"MAP_FIXED", [](void* at) { map(at, MAP_PRIVATE | MAP_FIXED); }},
      {"MAP_FIXED on one page",
       [](void* at) { map(static_cast<char*>(at) + 65536, MAP_PRIVATE | MAP_FIXED, 4096); }},
      {"MADV_DONTNEED", [](void* at) { madvise(at, size, MADV_DONTNEED); }},
      {"MADV_FREE", [](void* at) { madvise(at, size, MADV_FREE); }},
      {"mremap onto it",
       [](void* at) { mremap(map(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, at); }},
      {"mremap away", [](void* at) {
         void* moved = mremap(at, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map());
         map(at, MAP_PRIVATE | MAP_FIXED);
         munmap(moved, size);
       }}};
  for (const auto& [name, change] : changes) {
    void* array = map();
    pin(array);
    change(array);
    BOOST_TEST(!transform(array), name);
    pin(array);
    munmap(array, size);
  }
}

BOOST_FIXTURE_TEST_CASE(free_realloc_and_heap_trimming, PinTester) {
  for (const int mmap_threshold : {1 << 16, 1 << 24}) {
    mallopt(M_MMAP_THRESHOLD, mmap_threshold);
    for (int turn = 0; turn < 4; ++turn) {
      void* array = std::malloc(size);
      pin(array);
      void* const grown = std::realloc(array, 64 * size);
      array = grown;
      transform(array);
      pin(array);
      std::free(array);
      malloc_trim(0);
      array = std::malloc(size);
      transform(array);
      std::free(array);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(watching_does_not_split_a_mapping, PinTester) {
  void* larger = map(nullptr, MAP_PRIVATE, 3 * size);
  pin(static_cast<char*>(larger) + size);
  void* grown = mremap(larger, 3 * size, 6 * size, MREMAP_MAYMOVE);
  BOOST_REQUIRE(grown != MAP_FAILED);
  munmap(grown, 6 * size);
}

BOOST_FIXTURE_TEST_CASE(shared_memory_goes_through_the_slots, PinTester) {
  void* array = map(nullptr, MAP_SHARED);
  for (int turn = 0; turn < 12; ++turn) BOOST_TEST(!transform(array));
  munmap(array, size);
}

BOOST_FIXTURE_TEST_CASE(racing_threads_get_each_others_addresses, PinTester) {
  std::atomic<int> direct{0};
  std::atomic<int> stale{0};
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < 12; ++round) {
          void* array = map();
          try {
            for (int turn = 0; turn < 14; ++turn) {
              const bool was_direct = transform(array);
              direct += was_direct ? 1 : 0;
              stale += was_direct && turn == 0 ? 1 : 0;
            }
          } catch (const std::runtime_error&) {
            ++stale;
          }
          munmap(array, size);
        }
      });
    }
  }
  BOOST_TEST(direct > 0);
  BOOST_TEST(stale == 0);
}

BOOST_AUTO_TEST_CASE(the_bound_evicts_the_least_recently_used) {
  Options options = options_for();
  options.pinned_memory = Bytes{2 * size};
  PinTester tester(options);
  std::vector<std::vector<double>> arrays(3, std::vector<double>(2 * length));
  for (auto& array : arrays) tester.pin(array.data());
  BOOST_TEST(tester.transform(arrays[1].data()));
  BOOST_TEST(!tester.transform(arrays[0].data()));
  // A loop over all three keeps the two that it has.
  for (int turn = 0; turn < 8; ++turn) {
    BOOST_TEST(tester.transform(arrays[2].data()));
    BOOST_TEST(tester.transform(arrays[1].data()));
    BOOST_TEST(!tester.transform(arrays[0].data()));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace fftlift::test
