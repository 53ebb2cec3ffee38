#include "routing/router.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "routing/distributed_model.h"

namespace fftlift {
namespace {

// The model of FFTW is rough, so a near tie stays there.
constexpr double required_lead = 1.2;
constexpr double loss_without_measuring = 2;
// FFTW_MEASURE runs a transform at least this often, on one thread or another.
constexpr double runs_when_measuring = 100;
// Most of a start in the background is hidden, so gains that are already forgone count for more.
constexpr double forgone_weight = 4.0 / 3;
// A program that spends less than this in FFTW never starts CUDA ahead of need.
constexpr Seconds least_time_in_fftw{0.1};

// Threads that call side by side each have their cores, but share one link.
Seconds rival(const Costs& costs, const Use& use) {
  return costs.fftw.on(use.cached) * (use.unmeasured ? loss_without_measuring : 1) / use.parallel;
}

bool wins(const Costs& costs, const Use& use) {
  return costs.gpu.times.on(use.pinned) * required_lead < rival(costs, use);
}

Seconds gain_of(const Costs& costs, const Use& use) {
  return rival(costs, use) - costs.gpu.times.on(use.pinned);
}

constexpr Use best_for_gpu{.cached = false};

}  // namespace

Use History::see(const Arrays& arrays) {
  // Loops often alternate a few arrays, or sweep the fields of a larger one.
  constexpr Index cached_arrays = 4;
  constexpr std::size_t pinned_arrays = 64;
  auto found = std::ranges::find(recent_, arrays);
  const bool is_known = found != recent_.end();
  const Use use{is_known && found - recent_.begin() < cached_arrays, is_known};
  if (!is_known) {
    if (recent_.size() == pinned_arrays) recent_.pop_back();
    found = recent_.insert(recent_.end(), arrays);
  }
  std::rotate(recent_.begin(), found, found + 1);
  return use;
}

// Waking its own threads can take FFTW longer than a GPU takes for the whole transform.
bool Router::is_too_small(Mode mode, const Problem& problem, CpuPlan cpu) {
  return mode != Mode::gpu && (cpu.threads == 1 || cpu.library != CpuLibrary::fftw) &&
         is_too_small_for_a_gpu(problem);
}

// FFTW_MEASURE finds another plan in each run.
bool Router::reads_plan(Mode mode, CpuPlan cpu) {
  return mode != Mode::gpu && (mode != Mode::steady || !cpu.measured);
}

Schedule Router::schedule(const Problem& problem) const {
  return choose_schedule(problem, machine_.limits, mode_, machine_);
}

GpuRoute Router::gpu_route(const Problem& problem) const {
  if (!problem.distribution) {
    const Schedule chosen = schedule(problem);
    return {chosen.route, chosen.reason, gpu_cost(chosen, machine_)};
  }
  if (const char* why = why_not_distributed(problem)) return {.reason = why};
  const DistributedSchedule expected = expected_schedule(problem, machine_);
  const GpuCost cost = gpu_cost(expected, machine_);
  if (cost.passes == 0) return {.reason = "its slabs cannot be cut to fit in GPU memory"};
  return {route_of(expected), reason_of(expected), cost};
}

Seconds Router::start_time() const {
  return machine_.profile.cuda_start * start_factor(machine_.resources);
}

Seconds Router::start_and_exit_time() const {
  constexpr double exit_share = 0.5;
  return start_time() * (1 + exit_share);
}

Seconds Router::hidden_start(Seconds in_fftw) const {
  if (machine_.resources.cores * machine_.resources.ranks == 1) return {};
  return std::clamp(in_fftw - least_time_in_fftw, Seconds{}, start_time());
}

Verdict Router::compare(const Costs& costs, const Use& use) const {
  if (mode_ == Mode::fftw) return Verdict::mode_is_fftw;
  if (costs.gpu.passes == 0) return Verdict::no_schedule;
  if (mode_ == Mode::gpu) return Verdict::gpu;
  // One verdict must serve every use: a clear win on reused arrays, and no clear loss on new ones.
  if (mode_ == Mode::steady) {
    if (!wins(costs, {})) return Verdict::slower;
    return costs.gpu.times.fresh < costs.fftw.fresh * required_lead ? Verdict::gpu
                                                                    : Verdict::slower_unpinned;
  }
  if (wins(costs, use)) return Verdict::gpu;
  if (wins(costs, {use.cached, true, use.unmeasured, use.parallel}))
    return Verdict::slower_unpinned;
  return wins(costs, {use.cached, true, use.unmeasured}) ? Verdict::slower_beside_callers
                                                         : Verdict::slower;
}

bool Router::is_faster_on_gpu(const Costs& costs) {
  return costs.gpu.passes > 0 && wins(costs, best_for_gpu);
}

Verdict Router::admit(const Costs& costs) const { return compare(costs, best_for_gpu); }

bool Router::pays_for_start(Seconds gain) const {
  return is_start_paid_ || forgone_ * forgone_weight + gain >= start_and_exit_time();
}

Seconds Router::planning_time(const Costs& costs) const {
  return machine_.profile.fft_plan * as_real(costs.gpu.passes);
}

bool Router::moves_at_once(const Costs& costs) const {
  const Seconds gain = gain_of(costs, new_arrays);
  return compare(costs, new_arrays) == Verdict::gpu &&
         (mode_ != Mode::automatic || (pays_for_start(gain) && gain >= planning_time(costs)));
}

Seconds Router::measuring_time(const Costs& costs, Seconds limit) {
  return std::min(costs.fftw.reused * runs_when_measuring,
                  limit >= Seconds{} ? limit : Seconds::max());
}

// Without its measuring FFTW is no fair rival, so the GPU must win even on arrays that it copies.
bool Router::skips_measuring(const Costs& costs, Seconds measuring) const {
  return compare(costs, {.pinned = false}) == Verdict::gpu &&
         (mode_ != Mode::automatic ||
          (measuring >= planning_time(costs) && pays_for_start(measuring)));
}

int Router::recent_callers(int callers) {
  constexpr Index window = 64;
  if (executes_++ % window == 0) most_callers_ = {0, most_callers_[0]};
  most_callers_[0] = std::max(most_callers_[0], callers);
  return std::ranges::max(most_callers_);
}

Verdict Router::route(const Costs& costs, const Use& use, History& history) {
  // Once it has moved, only the engine knows whether the arrays are pinned.
  const Verdict verdict =
      compare(costs, {use.cached, use.pinned || history.has_moved_, use.unmeasured, use.parallel});
  if (verdict != Verdict::gpu || mode_ != Mode::automatic || history.has_moved_) return verdict;
  last_gain_ = gain_of(costs, use);
  is_start_paid_ = pays_for_start(last_gain_);
  forgone_ += last_gain_;
  history.forgone_ += last_gain_;
  history.has_moved_ = is_start_paid_ && history.forgone_ >= planning_time(costs);
  return history.has_moved_ ? Verdict::gpu : Verdict::unpaid;
}

bool Router::may_start() const { return forgone_ * forgone_weight >= start_and_exit_time() / 4; }

// Starting sooner gains nothing, and costs a program that ends before the move.
bool Router::is_start_due(Seconds in_fftw, Seconds elapsed) const {
  if (in_fftw < least_time_in_fftw || !may_start() || is_start_paid_) return false;
  const Seconds owed = start_and_exit_time() - last_gain_ - forgone_ * forgone_weight;
  return elapsed * (owed / (forgone_ * forgone_weight)) <= start_time();
}

int parallel_executes(int callers, CpuPlan cpu, const Machine& machine) {
  return std::max(1, std::min(callers, machine.resources.cores / cpu.threads));
}

std::string reason_for(Verdict verdict, const Costs& costs, CpuPlan cpu,
                       const std::string& schedule_reason) {
  switch (verdict) {
    case Verdict::gpu:
    case Verdict::no_schedule: break;
    case Verdict::mode_is_fftw: return "FFTLIFT_MODE is fftw";
    case Verdict::slower:
      return fmt::format("{} on {} thread{} is modelled at {}, and a GPU at {}",
                         cpu_library_names.at(std::to_underlying(cpu.library)), cpu.threads,
                         cpu.threads == 1 ? "" : "s", to_text(costs.fftw.reused),
                         to_text(costs.gpu.times.reused));
    case Verdict::slower_unpinned: return "a GPU is faster only on arrays that are used repeatedly";
    case Verdict::slower_beside_callers:
      return "several threads run it at once, and would have to share the GPU";
    case Verdict::unpaid: return "too few calls so far to be worth starting CUDA and cuFFT";
  }
  return schedule_reason;
}

}  // namespace fftlift
