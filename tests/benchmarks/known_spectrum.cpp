// known_spectrum N0 N1 N2 RUNS [THREADS]: a complex float transform in place, too large to check
// against a second copy. The input is two impulses, so each element of the spectrum is known.
// N0 and N1 may be 1. With THREADS, FFTW is asked for that many.
#include <fftlift/fftlift.h>
#include <fftw3.h>

#include <array>
#include <complex>
#include <mutex>
#include <thread>

#include "cli/timing.h"

namespace {

using fftlift::Index;
using Number = std::complex<float>;
using Lengths = std::array<Index, 3>;

constexpr Index block = 4096;

template <class Work>
void in_parallel(Index count, Work work) {
  const Index cores = std::thread::hardware_concurrency();
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(cores));
  for (Index core = 0; core < cores; ++core) {
    threads.emplace_back([=] { work(count * core / cores, count * (core + 1) / cores); });
  }
}

std::complex<double> root(Index position, Index frequency, Index length) {
  const auto turns = static_cast<double>(static_cast<__int128_t>(position) * frequency % length);
  return std::polar(1.0, -2 * M_PI * turns / static_cast<double>(length));
}

class Impulses {
 public:
  explicit Impulses(const Lengths& n)
      : n_(n), places_{{{n[0] / 3, n[1] / 5, n[2] / 7}, {n[0] - 1, n[1] * 2 / 3, n[2] - 3}}} {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      for (Index k = 0; k < block; ++k) steps_[i].push_back(root(places_[i][2], k, n[2]));
    }
  }

  void write(Number* array) const {
    in_parallel(n_[0] * n_[1] * n_[2],
                [&](Index first, Index end) { std::fill(array + first, array + end, 0); });
    for (const Lengths& place : places_)
      array[(place[0] * n_[1] + place[1]) * n_[2] + place[2]] = 1;
  }

  // NaN counts as infinite.
  [[nodiscard]] double largest_error(const Number* spectrum) const {
    const Index per_row = fftlift::divide_up(n_[2], block);
    std::mutex mutex;
    double largest = 0;
    in_parallel(n_[0] * n_[1] * per_row, [&](Index first, Index end) {
      double own = 0;
      for (Index i = first; i < end; ++i)
        own = std::max(own, squared_error(spectrum, i / per_row, i % per_row * block));
      const std::scoped_lock lock(mutex);
      largest = std::max(largest, own);
    });
    return std::sqrt(largest);
  }

 private:
  double squared_error(const Number* spectrum, Index row, Index first) const {
    std::array<std::complex<double>, 2> starts;
    std::ranges::transform(places_, starts.begin(), [&](const Lengths& place) {
      return root(place[0], row / n_[1], n_[0]) * root(place[1], row % n_[1], n_[1]) *
             root(place[2], first, n_[2]);
    });
    double largest = 0;
    for (Index k = 0; k < std::min(block, n_[2] - first); ++k) {
      const auto at = static_cast<std::size_t>(k);
      const double error = std::norm(starts[0] * steps_[0][at] + starts[1] * steps_[1][at] -
                                     std::complex<double>(spectrum[row * n_[2] + first + k]));
      largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
    }
    return largest;
  }

  Lengths n_;
  std::array<Lengths, 2> places_;
  std::array<std::vector<std::complex<double>>, 2> steps_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  const auto number = [&](int i) { return std::strtol(argv[i], nullptr, 10); };
  const Lengths n{number(1), number(2), number(3)};
  const auto count = static_cast<std::size_t>(n[0] * n[1] * n[2]);
  if (argc > 5 && fftwf_init_threads() != 0) fftwf_plan_with_nthreads(static_cast<int>(number(5)));
  fftwf_complex* array = fftwf_alloc_complex(count);
  const std::array<fftw_iodim64, 3> dims{
      {{n[0], n[1] * n[2], n[1] * n[2]}, {n[1], n[2], n[2]}, {n[2], 1, 1}}};
  fftwf_plan plan =
      fftwf_plan_guru64_dft(3, dims.data(), 0, nullptr, array, array, FFTW_FORWARD, FFTW_ESTIMATE);
  const Impulses impulses(n);
  const double gibibytes = static_cast<double>(count * sizeof(Number)) / (1 << 30);
  std::printf("%tdx%tdx%td, %.3g GiB: ms/GiB of each run:", n[0], n[1], n[2], gibibytes);
  double error = 0;
  for (long run = number(4); run > 0; --run) {
    impulses.write(reinterpret_cast<Number*>(array));
    std::printf(" %.1f",
                fftlift::cli::time_of([&] { fftwf_execute(plan); }).count() * 1e3 / gibibytes);
    error = std::max(error, impulses.largest_error(reinterpret_cast<Number*>(array)));
  }
  std::printf("; %s; largest error %.1e\n", fftlift_route(plan), error);
  fftwf_destroy_plan(plan);
  return error < 1e-5 ? 0 : 1;
}
