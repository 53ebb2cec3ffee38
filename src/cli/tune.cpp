#include <fftw3.h>
#include <fmt/format.h>

#include <cmath>
#include <thread>

#include "cli/commands.h"
#include "cli/link_probe.h"
#include "cli/table.h"
#include "cli/test_arrays.h"
#include "cli/timing.h"
#include "core/box.h"
#include "core/notation.h"
#include "core/text.h"
#include "device/loader.h"
#include "engine/gpu_choice.h"
#include "fftw/client.h"
#include "fftw/search.h"
#include "routing/cpu_model.h"
#include "system/host.h"
#include "system/profile_file.h"

namespace fftlift::cli {
namespace {

constexpr Bytes sample = 256_MiB;

double butterflies(Index length, Index batch = 1) {
  return static_cast<double>(length * batch) * std::log2(static_cast<double>(length));
}

void time_start(const Options& options, Profile& profile) {
  const Stopwatch stopwatch;
  const auto backend = load_backend(options.backend);
  const StartedGpus started = start_gpus(*backend, options, {});
  profile.cuda_start = stopwatch.elapsed() / start_factor(started.resources);
  const DeviceId device = started.gpus[0]->id();
  const auto plan = [&](Index length) {
    static_cast<void>(backend->make_fft(device, {.lengths = {length}}));
  };
  const std::array<Index, 5> lengths{1000, 6561, 65536, 100'000, 1 << 20};
  // The driver compiles a shape's kernels the first time that the machine meets it, and keeps them.
  std::ranges::for_each(lengths, plan);
  profile.fft_plan = std::max(
      profile.fft_plan, time_of([&] { std::ranges::for_each(lengths, plan); }) / lengths.size());
}

double fft_flops(LinkProbe& probe, Precision precision) {
  const FftShape shape{.precision = precision, .lengths = {4096}, .batch = 512};
  const auto fft = probe.backend().make_fft(probe.device(), shape);
  const auto stream = probe.backend().make_stream(probe.device());
  const auto memory =
      probe.backend().allocate(probe.device(), shape.complex_bytes() + fft->work_size());
  const Seconds time = median_time([&] {
    stream->run(*fft, Direction::forward, memory->data(), memory->data(),
                memory->data() + shape.complex_bytes());
    stream->synchronize();
  });
  return 5 * butterflies(4096, shape.batch) / time.count();
}

Bandwidth copy_rate(int threads) {
  const Pages from(sample);
  const Pages to(sample);
  std::fill_n(from.data(), sample.count, std::byte{1});
  const Bytes share = sample / threads;
  return sample / median_time([&] {
           std::vector<std::jthread> copying(static_cast<std::size_t>(threads));
           for (Bytes first; std::jthread& thread : copying) {
             thread = std::jthread([&, first] {
               gather({{}, sample}, from.data(), first, share, to.data() + first);
             });
             first += share;
           }
         });
}

// The faster of two shapes, since the model should err towards FFTW.
Seconds fftw_butterfly(std::initializer_list<const char*> problems) {
  Seconds fastest = Seconds::max();
  const fftw::Client real = fftw::Client::real();
  real.call(Precision::f64, "set_timelimit", 5.0);
  for (const char* text : problems) {
    const Problem problem = parse_problem(text);
    TestArrays arrays(problem, true);
    const auto plan = real.plan(problem, arrays.arrays(), FFTW_MEASURE);
    if (!plan) throw std::runtime_error("FFTW is missing: see `fftlift doctor`");
    arrays.fill();
    const Seconds time = median_time([&] { plan->execute(arrays.arrays()); });
    fastest = std::min(fastest, time / butterflies(product_of_lengths(problem.axes)));
  }
  return fastest;
}

// A batch of trivial rows, one for each thread, is one parallel loop and nothing else.
Seconds fftw_thread_wake(Seconds usual) {
  const int threads = std::min(usable_cores(), 64);
  const fftw::Library* library =
      fftw::default_library(Precision::f64, fftw::function_named("init_threads"));
  if (threads == 1 || library == nullptr || !library->has_own_threads) return usual;
  const fftw::Client real = fftw::Client::real();
  real.call(Precision::f64, "init_threads");
  real.call(Precision::f64, "plan_with_nthreads", threads);
  const Problem problem = parse_problem(fmt::format("c2c:16,batch={}", threads));
  const TestArrays arrays(problem, true);
  const auto plan = real.plan(problem, arrays.arrays(), FFTW_ESTIMATE);
  const auto work =
      plan ? read_plan(real.plan_text(problem.precision, plan->handle())) : std::nullopt;
  if (!work || work->forks == 0) return usual;
  return median_time([&] { plan->execute(arrays.arrays()); }) / waking(*work, true, {});
}

std::string in_gigabytes(Bandwidth rate) {
  return fmt::format("{:.1f} GB/s", rate.bytes_per_second / 1e9);
}

}  // namespace

int tune() {
  const Options options = options_from_environment();
  Profile profile;
  show_progress("[1/5] starting CUDA");
  try {
    time_start(options, profile);
  } catch (const DeviceError& error) {
    throw std::runtime_error(fmt::format("there is no GPU to measure: {}", error.what()));
  }
  show_progress("[2/5] the link");
  LinkProbe probe(options);
  profile.gpu = probe.info().name;
  profile.link = sample * 2 / probe.round_trip(sample, sample);
  profile.duplex = sample * 2 / probe.both_ways(sample, sample);
  profile.latency = probe.round_trip(1_KiB, 1_KiB, FftShape{.lengths = {64}});
  show_progress("[3/5] cuFFT");
  profile.float_flops = fft_flops(probe, Precision::f32);
  profile.double_flops = fft_flops(probe, Precision::f64);
  show_progress("[4/5] host memory");
  profile.copy_thread = copy_rate(1);
  profile.host_memory = copy_rate(usable_cores()) * 2;
  show_progress("[5/5] FFTW");
  profile.fftw_in_cache = fftw_butterfly({"c2c:2^14", "c2c:128x128"});
  profile.fftw_beyond_cache = fftw_butterfly({"c2c:1024x1024", "c2c:128x128x128"});
  profile.thread_wake = fftw_thread_wake(profile.thread_wake);
  end_progress();

  Table table({"GPU", profile.gpu}, "ll");
  table.add({"link", fmt::format("{}, {} both ways, latency {}", in_gigabytes(profile.link),
                                 in_gigabytes(profile.duplex), to_text(profile.latency))});
  table.add({"start", fmt::format("{} for CUDA, {} for each cuFFT plan",
                                  to_text(profile.cuda_start), to_text(profile.fft_plan))});
  table.add({"cuFFT", fmt::format("{:.3g} Tflop/s in float, {:.3g} in double",
                                  profile.float_flops / 1e12, profile.double_flops / 1e12)});
  table.add({"memory",
             fmt::format("{} copied by one core, {} of traffic by all",
                         in_gigabytes(profile.copy_thread), in_gigabytes(profile.host_memory))});
  table.add({"FFTW",
             fmt::format("{:.2f} ns for each n log2 n in cache, {:.2f} beyond; {} to wake a thread",
                         profile.fftw_in_cache.count() * 1e9,
                         profile.fftw_beyond_cache.count() * 1e9, to_text(profile.thread_wake))});
  table.print(stdout);
  try {
    save_profile(profile);
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("cannot save {}: {}; the defaults stay in use",
                                         profile_path().string(), error.code().message()));
  }
  fmt::print("Saved {}\n", profile_path().string());
  return 0;
}

}  // namespace fftlift::cli
