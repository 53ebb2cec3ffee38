// What a plan of FFTW's will do, read from the tree that fftw_sprint_plan prints. One problem's
// plans can differ a thousandfold: some wake all threads again for each row.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace fftlift {

// weights.inc describes these, and CpuWork's counts.
enum class Codelet : std::uint8_t { complex, real, narrow, wide, streamlined };

struct CpuWork {
  // By the busiest thread.
  double calls = 0;
  double copied_numbers = 0;
  double products = 0;
  double rearranged_points = 0;
  std::array<double, 10> steps{};

  double forks = 0;    // parallel loops, one after the other
  double wakes = 0;    // of a thread, in all those loops
  double threads = 1;  // at work at once

  static constexpr std::size_t place_of(Codelet codelet, bool twiddles) {
    return 2 * static_cast<std::size_t>(codelet) + (twiddles ? 1 : 0);
  }
  [[nodiscard]] double steps_of(Codelet codelet, bool twiddles) const {
    return steps[place_of(codelet, twiddles)];
  }
  // Work that follows this, `times` times.
  void add(const CpuWork& next, double times = 1);
};

// Nothing if the text is not such a tree.
std::optional<CpuWork> read_plan(std::string_view text);

}  // namespace fftlift
