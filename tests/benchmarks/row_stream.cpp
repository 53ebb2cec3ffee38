// Frames of 1536 rows of 1024 complex floats through fftlift_filter_rows, against the two-way
// floor.
#include <deque>
#include <fftlift/fftlift.hpp>

#include "cli/link_probe.h"
#include "cli/timing.h"

int main() try {
  using namespace fftlift;
  constexpr Index rows = 1536;
  constexpr Index length = 1024;
  constexpr std::size_t frames = 40;
  using Frame = std::vector<std::complex<float>>;
  const Frame weights(length, 1.0F / length);
  std::vector<Frame> ring(3, Frame(rows * length, {1, 2}));
  for (const std::size_t in_flight : {1UL, 2UL, 3UL}) {
    const Seconds time = cli::median_time([&] {
      std::deque<RowFilter> jobs;
      for (std::size_t frame = 0; frame < frames; ++frame) {
        if (jobs.size() == in_flight) jobs.pop_front();
        auto* data = ring[frame % ring.size()].data();
        jobs.emplace_back(rows, length, data, weights.data(), data);
      }
    });
    std::printf("row filter, %zu frame(s) in flight: %.0f us a frame\n", in_flight,
                time.count() / frames * 1e6);
  }
  const Bytes frame{rows * length * 8};
  std::printf("two-way floor: %.0f us\n",
              cli::LinkProbe(quiet_options()).both_ways(frame, frame).count() * 1e6);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
