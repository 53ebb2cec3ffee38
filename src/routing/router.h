// Where each transform runs. Executes, `explain` and the forecast all ask here.
//
// A verdict follows from the model and from the calls so far, never from a clock, so routes repeat
// from run to run. The clock only advises on when to start CUDA, which changes no result.
#pragma once

#include <string>
#include <vector>

#include "routing/cpu_model.h"
#include "routing/gpu_model.h"

namespace fftlift {

// Of one execute of one plan.
struct Costs {
  Times fftw{};
  GpuCost gpu{};
};

// The way that the GPUs would run a problem.
struct GpuRoute {
  Route route = Route::fftw;
  std::string reason{};
  GpuCost cost{};
};

enum class Verdict : std::uint8_t {
  gpu,
  mode_is_fftw,
  no_schedule,
  slower,
  slower_unpinned,
  slower_beside_callers,
  unpaid,  // faster, but not yet by as much as the start and the cuFFT plans cost
};

// How one execute finds things.
struct Use {
  bool cached = true;       // the arrays were used just before
  bool pinned = true;       // or often enough to be pinned
  bool unmeasured = false;  // FFTW has only an estimated plan, where a measured one was asked for
  int parallel = 1;         // such executes that have cores of their own at once
};

inline constexpr Use new_arrays{.cached = false, .pinned = false};

// What the Router remembers of one problem.
class History {
 public:
  // Notes that an execute is given these arrays.
  Use see(const Arrays& arrays);
  [[nodiscard]] bool has_gains() const { return forgone_ > Seconds{}; }
  [[nodiscard]] bool has_moved() const { return has_moved_; }

 private:
  friend class Router;
  std::vector<Arrays> recent_;  // the latest first
  Seconds forgone_{};           // gain, by its executes that stayed on FFTW
  bool has_moved_ = false;
};

// One for each process. Its user must lock it.
class Router {
 public:
  Router(Mode mode, Machine machine) : mode_(mode), machine_(std::move(machine)) {}

  // True if the plan needs no model, nor any knowledge of the machine, to stay on FFTW.
  static bool is_too_small(Mode mode, const Problem& problem, CpuPlan cpu);
  // False if the verdict must not depend on the very plan that FFTW has made.
  static bool reads_plan(Mode mode, CpuPlan cpu);

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] Schedule schedule(const Problem& problem) const;
  // Of any problem, fftw_mpi's too.
  [[nodiscard]] GpuRoute gpu_route(const Problem& problem) const;
  // Of starting CUDA, and of that and leaving it at the exit.
  [[nodiscard]] Seconds start_time() const;
  [[nodiscard]] Seconds start_and_exit_time() const;
  // Of making a problem's cuFFT plans.
  [[nodiscard]] Seconds planning_time(const Costs& costs) const;
  // The part of the start that runs in the background, if FFTW works this long before the move.
  [[nodiscard]] Seconds hidden_start(Seconds in_fftw) const;

  // The faster route for one execute, as if CUDA were running.
  [[nodiscard]] Verdict compare(const Costs& costs, const Use& use) const;
  // At best, whatever the mode.
  static bool is_faster_on_gpu(const Costs& costs);
  // At planning: Verdict::gpu if any execute might move.
  [[nodiscard]] Verdict admit(const Costs& costs) const;
  // Whether the plan's first execute will, so that CUDA should start while the arrays are filled.
  [[nodiscard]] bool moves_at_once(const Costs& costs) const;

  // What FFTW_MEASURE will take, where a negative limit is none.
  static Seconds measuring_time(const Costs& costs, Seconds limit);
  // Whether a plan should go to the GPU now, to save that time.
  [[nodiscard]] bool skips_measuring(const Costs& costs, Seconds measuring) const;
  // For such a plan, once CUDA runs.
  void commit(History& history) { history.has_moved_ = is_start_paid_ = true; }

  // Before each execute of an admitted plan. The first turns the threads that are inside one just
  // now into the most of late, as the first to reach a parallel section finds itself alone.
  int recent_callers(int callers);
  Verdict route(const Costs& costs, const Use& use, History& history);
  // After an unpaid one: whether CUDA may start from now on. No clock has a say in this.
  [[nodiscard]] bool may_start() const;
  // And whether CUDA should start now, to be ready for the execute that moves.
  // Both times are measured: in such executes, and in all since the first of them.
  [[nodiscard]] bool is_start_due(Seconds in_fftw, Seconds elapsed) const;

 private:
  [[nodiscard]] bool pays_for_start(Seconds gain) const;

  Mode mode_;
  Machine machine_;
  bool is_start_paid_ = false;
  Seconds forgone_{};    // gain, by all executes so far
  Seconds last_gain_{};  // by the latest
  Index executes_ = 0;
  std::array<int, 2> most_callers_{};  // in the current window of executes, and in the one before
};

// For Use::parallel.
int parallel_executes(int callers, CpuPlan cpu, const Machine& machine);

inline constexpr const char* too_small_reason = "it is too small to gain from a GPU";
// For the user. `schedule_reason` is Schedule::reason.
std::string reason_for(Verdict verdict, const Costs& costs, CpuPlan cpu,
                       const std::string& schedule_reason);

}  // namespace fftlift
