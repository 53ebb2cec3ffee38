#include "planner/cpu_model.h"

#include <algorithm>
#include <cmath>

namespace fftlift {
namespace {

constexpr double caution = 0.8;
constexpr Seconds spinning_thread_wake{0.25e-6};

// From 0 while these bytes fit in a core's own cache, to 1 at 16 times that.
double beyond_cache(Bytes bytes, double cores = 1) {
  return std::clamp(std::log2(static_cast<double>(bytes.count) / cores / 0x1p20) / 4, 0.0, 1.0);
}

// Strides that are large powers of two defeat the cache, and only a measured plan avoids them.
double aliasing(const Problem& problem) {
  double penalty = 0;
  for (const Axis& axis : problem.axes) {
    if (axis.length >= 256 && axis.out % (2_KiB / real_size(problem.precision)) == 0)
      penalty += 2.2;
    // A long row has such strides within it.
    if (axis.length % 32768 == 0) penalty += 0.8;
  }
  return penalty;
}

double one_core_butterflies(const Problem& problem) {
  const auto awkward = [](Index prime) { return prime > 64 ? 3.5 : prime > 13 ? 2.0 : 1.0; };
  return butterflies(problem, awkward) * (problem.precision == Precision::f32 ? 0.7 : 1) *
         (problem.kind == Kind::r2r ? 2 : 1);
}

// MKL is at its best on dense rows of even length, and at least this much slower on the others.
double mkl_handicap(const Problem& problem) {
  if (problem.split_in || problem.split_out) return 3;
  if (problem.axes.empty()) return 1;
  const Axis& row = problem.axes.back();
  const bool is_dense = std::abs(row.out) == element_width(problem, Side::out);
  return is_dense && (problem.kind == Kind::c2c || row.length % 2 == 0) ? 1 : 2;
}

CpuWork work_of_good_plan(const Problem& problem, CpuPlan plan) {
  const double threads = plan.threads;
  // A batch is one parallel loop, and a single transform several.
  const Index forks = plan.threads == 1 ? 0
                      : product_of_lengths(problem.batch) >= plan.threads
                          ? 1
                          : std::max<Index>(2, std::ssize(problem.axes));
  return {one_core_butterflies(problem) * (plan.mkl ? 0.7 * mkl_handicap(problem) : 1.5) / threads,
          static_cast<double>(forks), static_cast<double>(forks) * (threads - 1), threads};
}

}  // namespace

bool is_too_small_for_a_gpu(const Problem& problem) {
  // The first test spares the smallest plans the second.
  const Index elements = product_of_lengths(problem.axes) * product_of_lengths(problem.batch);
  return elements < 1024 || (elements < 16384 && one_core_butterflies(problem) < 40'000);
}

Seconds fftw_time(const Problem& problem, CpuPlan plan, const Machine& machine,
                  std::optional<CpuWork> work) {
  const Profile& profile = machine.profile;
  if (!work) work = work_of_good_plan(problem, plan);
  const double threads = std::min<double>(work->threads, plan.threads);
  const double cores = std::min<double>(threads, machine.cores);

  // Members that interleave, as columns do, pass through the cache together.
  Problem member = problem;
  member.batch.clear();
  const double spill = beyond_cache(layout_of(member, Side::out).reach().bytes() * 2, cores) *
                       (0.55 + (plan.measured || plan.mkl ? 0 : aliasing(problem)));
  const Seconds each =
      profile.fftw_in_cache + (profile.fftw_beyond_cache - profile.fftw_in_cache) * spill;

  const Seconds computing =
      each * work->butterflies * threads / cores * (1 + 0.25 * std::log2(cores));

  Bytes spanned;
  for (const Side side : both_sides) {
    const Layout layout = layout_of(problem, side);
    spanned += std::min(layout.reach().bytes() * layout.planes(), layout.bytes() * 4);
  }
  const Seconds fetching =
      spanned / profile.copy_thread * 0.3 / std::pow(cores, 0.7) *
      beyond_cache(spanned / (problem.placement == Placement::in_place ? 2 : 1));
  const Seconds waking =
      (plan.threads_sleep ? profile.thread_wake : spinning_thread_wake) * work->waking();
  const Bytes traffic = traffic_of(problem);
  const Seconds streaming = traffic > 64_MiB ? traffic / profile.host_memory : Seconds{};
  return std::max((computing + fetching + waking) * caution, streaming);
}

}  // namespace fftlift
