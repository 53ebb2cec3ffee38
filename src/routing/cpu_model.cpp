#include "routing/cpu_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include "routing/distributed_model.h"

namespace fftlift {
namespace {

// From 0 up to `first`, to 1 from `last` on.
double ramp(double value, double first, double last) {
  return std::clamp(std::log(value / first) / std::log(last / first), 0.0, 1.0);
}

// From 0 while these bytes fit in a core's own cache, to 1 at 16 times that.
double beyond_cache(Bytes bytes, double cores = 1) {
  return ramp(as_real(bytes.count) / cores, 0x1p20, 0x1p24);
}

// A stride that is a multiple of a large power of two puts an axis's points into few of a cache's
// sets. Each axis counts by its share of the work.
double aliasing(const Problem& problem, const Weights& weights) {
  constexpr Index page = 4096;
  const Side side = problem.kind == Kind::c2r ? Side::in : Side::out;
  double penalty = 0;
  for (const Axis& axis : problem.axes) {
    const Bytes stride = real_size(problem.precision) * axis.stride(side);
    const double alignment = as_real(std::gcd(stride.count, page));
    const double in_one_set = as_real(axis.length) * alignment / page;
    double conflicts =
        ramp(alignment, 128, page) * (weights.first_cache_sets * ramp(in_one_set, 4, 32) +
                                      weights.second_cache_sets * ramp(in_one_set, 64, 1024));
    if (axis.length % 32768 == 0) conflicts += weights.long_row;
    penalty += conflicts * std::log2(as_real(axis.length));
  }
  return penalty / std::log2(as_real(product_of_lengths(problem.axes)) + 1);
}

// The share of that which a plan pays. One that goes through buffers avoids it.
double exposure(const Problem& problem, CpuPlan plan, const std::optional<CpuWork>& work,
                const Weights& weights) {
  if (plan.library == CpuLibrary::mkl) return 0;
  if (!work) return plan.measured ? 0 : weights.good_aliasing;
  const Index elements = product_of_lengths(problem.axes) * product_of_lengths(problem.batch);
  const double buffered =
      (work->copied_numbers + work->rearranged_points) * work->threads / as_real(elements);
  return (plan.measured ? weights.measured_aliasing : 1) / (1 + weights.buffering * buffered);
}

bool has_dense_rows(const Problem& problem) {
  return problem.axes.empty() ||
         std::abs(problem.axes.back().out) == element_width(problem, Side::out);
}

// From 1 where each thread's columns share their cache lines with the next thread's, to 0.
double false_sharing(const Problem& problem, double threads) {
  if (threads == 1 || problem.batch.empty()) return 0;
  const Axis& members = problem.batch.back();
  const Bytes run = real_size(problem.precision) * std::abs(members.out) * members.length;
  return 1 - ramp(as_real(run.count) / threads, 32, 512);
}

double good_butterflies(const Problem& problem, const Weights& weights) {
  const auto awkward = [&](Index prime) {
    return prime > 64 ? weights.good_large_prime : prime > 13 ? weights.good_small_prime : 1.0;
  };
  return butterflies(problem, awkward) *
         (problem.precision == Precision::f32 ? weights.good_floats : 1) *
         (problem.kind == Kind::r2r ? weights.good_r2r : 1);
}

// MKL is at its best on dense rows of even length, and at least this much slower on the others.
double mkl_butterfly(const Problem& problem) {
  constexpr double at_best = 0.7;
  if (problem.split_in || problem.split_out) return 3 * at_best;
  const bool is_even =
      problem.kind == Kind::c2c || problem.axes.empty() || problem.axes.back().length % 2 == 0;
  return has_dense_rows(problem) && is_even ? at_best : 2 * at_best;
}

// A batch is one parallel loop, and a single transform several.
CpuWork loops_of_good_plan(const Problem& problem, CpuPlan plan) {
  const auto forks = static_cast<double>(plan.threads == 1 ? 0
                                         : product_of_lengths(problem.batch) >= plan.threads
                                             ? 1
                                             : std::max<Index>(2, std::ssize(problem.axes)));
  return {.forks = forks,
          .wakes = forks * (plan.threads - 1),
          .threads = static_cast<double>(plan.threads)};
}

// Of the busiest thread, in units of Profile::fftw_in_cache.
double weighed(const CpuWork& work, Precision precision, const Weights& weights) {
  const double floats = precision == Precision::f32 ? weights.vector_floats : 1;
  const auto steps = [&](Codelet codelet, double twiddles) {
    return work.steps_of(codelet, false) + work.steps_of(codelet, true) * twiddles;
  };
  return work.calls * weights.call + work.copied_numbers * weights.copied_number +
         work.products * weights.product + work.rearranged_points * weights.rearranged_point +
         steps(Codelet::complex, weights.scalar_twiddles) * weights.complex_step +
         steps(Codelet::real, weights.scalar_twiddles) * weights.real_step +
         floats * (steps(Codelet::narrow, weights.vector_twiddles) * weights.narrow_step +
                   steps(Codelet::wide, weights.vector_twiddles) * weights.wide_step +
                   steps(Codelet::streamlined, weights.vector_twiddles) * weights.streamlined_step);
}

// The time for each unit of work, which grows once a transform has outgrown the cache.
Seconds unit_time(const Problem& problem, double exposure, double cores, const Machine& machine) {
  const Weights& weights = machine.weights;
  // Members that interleave, as columns do, pass through the cache together.
  Problem member = problem;
  member.batch.clear();
  const double beyond = beyond_cache(layout_of(member, Side::out).reach().bytes() * 2, cores);
  const double spill = beyond * weights.spill + aliasing(problem, weights) * exposure *
                                                    (1 + beyond * weights.spilled_aliasing);
  const Profile& profile = machine.profile;
  return profile.fftw_in_cache + (profile.fftw_beyond_cache - profile.fftw_in_cache) * spill;
}

Times fetching(const Problem& problem, const CpuWork& loops, double cores, const Machine& machine) {
  const Weights& weights = machine.weights;
  Bytes spanned;
  for (const Side side : both_sides) {
    const Layout layout = layout_of(problem, side);
    spanned += std::min(layout.reach().bytes() * layout.planes(), layout.bytes() * 4);
  }
  const Bytes distinct = spanned / (problem.placement == Placement::in_place ? 2 : 1);
  const Seconds unit = spanned / machine.profile.copy_thread /
                       std::pow(cores, weights.fetch_scaling) *
                       (1 + weights.ranks_fetch * std::log2(machine.resources.ranks));
  const double cold = weights.cold_fetch + (has_dense_rows(problem) ? 0 : weights.cold_columns);
  // Each parallel loop after the first finds its data in other cores' caches.
  const Seconds reused = unit * (weights.fetch * beyond_cache(distinct, cores) +
                                 weights.exchange * std::clamp(loops.forks - 1, 0.0, 2.0) +
                                 weights.false_sharing * false_sharing(problem, cores));
  // Large arrays are in no cache either way.
  const double cached = 1 - ramp(as_real(distinct.count) * machine.resources.ranks, 0x1p25, 0x1p28);
  return {reused + unit * cold * (1 - cached),
          reused + unit * cold + machine.profile.latency * weights.cold_start};
}

// NumPy and SciPy go through the array once for each axis, with the same code. SciPy's has threads,
// computes in single precision too, and takes real input for a c2c as such.
Times pocketfft_times(const Problem& problem, CpuPlan plan, const Machine& machine) {
  const Weights& weights = machine.weights;
  const Profile& profile = machine.profile;
  Problem member = problem;
  member.batch.clear();
  const double beyond = beyond_cache(layout_of(member, Side::out).reach().bytes());
  const auto awkward = [&](Index prime) { return prime > 13 ? weights.pocket_prime : 1.0; };
  double units = butterflies(problem, awkward) * weights.pocket_fft;
  if (problem.kind == Kind::r2r) units *= weights.pocket_r2r;
  if (problem.axes.size() + problem.batch.size() == 1) units *= weights.pocket_one_row;
  if (plan.library == CpuLibrary::numpy) {
    units *= 1 + beyond * weights.numpy_copies;
  } else {
    if (problem.precision == Precision::f32) units *= weights.scipy_saving;
    if (problem.extras.real_input && problem.axes.size() > 1) units *= weights.scipy_saving;
  }
  const double cores = std::min(plan.threads, machine.resources.cores);
  const Seconds unit =
      profile.fftw_in_cache + (profile.fftw_beyond_cache - profile.fftw_in_cache) * beyond;
  const Seconds time =
      unit * units / std::pow(cores, weights.scipy_workers) +
      profile.thread_wake * waking(loops_of_good_plan(problem, plan), true, weights);
  // A lifted call spends longer in Python, which only a small one notices.
  const Seconds to_beat = std::max(time - profile.latency * weights.python_lift, time / 2);
  return {to_beat, to_beat};
}

}  // namespace

int busy_workers(const Problem& problem, int workers) {
  // SciPy's own rule: 2 rows for a thread, or 8 if they are short.
  Index rows = product_of_lengths(problem.axes) * product_of_lengths(problem.batch);
  const Index length = problem.axes.empty() ? 1 : problem.axes.back().length;
  rows /= length * (length < 1000 ? 8 : 2);
  return static_cast<int>(std::clamp<Index>(rows, 1, std::max(workers, 1)));
}

bool is_too_small_for_a_gpu(const Problem& problem) {
  // The first test spares the smallest plans the second.
  const Index elements = product_of_lengths(problem.axes) * product_of_lengths(problem.batch);
  constexpr Weights weights;
  return elements < always_too_small ||
         (elements < 16384 && good_butterflies(problem, weights) * weights.good_plan < 60'000);
}

double waking(const CpuWork& work, bool threads_sleep, const Weights& weights) {
  return threads_sleep ? work.wakes * weights.sleeping_thread + work.forks * weights.sleeping_loop
                       : work.wakes * weights.spinning_thread + work.forks * weights.spinning_loop;
}

Times fftw_times(const Problem& problem, CpuPlan plan, const Machine& machine,
                 const std::optional<CpuWork>& work) {
  if (problem.distribution) return fftw_mpi_times(problem, plan, machine);
  if (plan.library >= CpuLibrary::numpy) return pocketfft_times(problem, plan, machine);
  const Weights& weights = machine.weights;
  const CpuWork loops = work ? *work : loops_of_good_plan(problem, plan);
  const double threads = std::min<double>(loops.threads, plan.threads);
  const double cores = std::min<double>(threads, machine.resources.cores);
  const int ranks = machine.resources.ranks;

  const double units =
      work ? weighed(*work, problem.precision, weights) * threads
           : good_butterflies(problem, weights) *
                 (plan.library == CpuLibrary::mkl ? mkl_butterfly(problem) : weights.good_plan);
  const double crowding =
      (plan.threads_sleep ? weights.sleeping_cores : weights.spinning_cores) * std::log2(cores) +
      weights.busy_ranks * std::log2(ranks);
  const Seconds working =
      unit_time(problem, exposure(problem, plan, work, weights), cores, machine) * units / cores *
          (1 + crowding) +
      machine.profile.thread_wake * waking(loops, plan.threads_sleep, weights);
  const Times fetched = fetching(problem, loops, cores, machine);
  const Bytes traffic = traffic_of(problem) * ranks;
  const Seconds streaming = traffic / machine.profile.host_memory * weights.streaming;
  const Seconds deep_sleep =
      machine.profile.thread_wake * weights.cold_wake * (cores > 1 && plan.threads_sleep ? 1 : 0);
  return {
      std::max(working + fetched.reused, streaming * ramp(as_real(traffic.count), 0x1p26, 0x1p28)),
      std::max(working + fetched.fresh + deep_sleep, streaming)};
}

}  // namespace fftlift
