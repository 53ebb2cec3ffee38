// The process's one fftlift: it takes each plan and execute, and gives it to FFTW or the engine.
#pragma once

#include "core/function_ref.h"
#include "distributed/team.h"
#include "resident/attached_arrays.h"
#include "runtime/lifecycle.h"
#include "runtime/measuring.h"
#include "runtime/records.h"

namespace fftlift {

// It owns the Router, the records, the array registry and the engine's lifecycle.
// Any thread may use it. `get`, `plan`, `execute` and `finish` shield themselves where they need
// to, and the rest need a shielded caller.
class Runtime {
 public:
  // Made at the first plan, and never destroyed: programs execute plans until their very end. A
  // forked child gets a new one, with the same options.
  static Runtime& get();
  // Null if this process has not needed one.
  static Runtime* find();
  // Writes the reports, if there has been a plan.
  static void finish();

  // The caller is using the real FFTW's planner.
  void* plan(PlanInfo& plan, PlanOnFftw plan_on_fftw);
  // For a plan that fftw_mpi has just made, on every rank. With no team, `why_none` is the reason.
  void plan_distributed(PlanInfo& plan, distributed::Team* team, const std::string& why_none)
      EXCLUDES(level::leaf);
  // Its `cpu` is given, and no FFTW that fftlift knows is behind it.
  void plan_for_python(PlanInfo& plan);
  // `run_fftw` is the program's own call.
  void execute(const PlanInfo& plan, const Arrays& arrays, FunctionRef<void()> run_fftw);

  // The steps of an execute on host arrays, for a caller that makes the CPU's call itself. One
  // thread takes them all, and ends with `end_on_cpu` unless `lift` has returned true.
  struct Decision {
    Verdict verdict = Verdict::slower;
    Use use{};
    bool is_observed = false;
    Stopwatch stopwatch{};
  };
  [[nodiscard]] Decision begin_execute(const PlanInfo& plan, const Arrays& arrays);
  // For Verdict::gpu. It calls `run_fftw` only to verify.
  [[nodiscard]] bool lift(const PlanInfo& plan, const Arrays& arrays, const Decision& decision,
                          FunctionRef<void()> run_fftw);
  void end_on_cpu(const PlanInfo& plan, const Decision& decision);

  void count_failure(const std::exception& error);
  [[nodiscard]] Route last_route(const PlanInfo& plan);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] bool follows_small_plans() const { return explains_ || options_.mode == Mode::gpu; }
  [[nodiscard]] Lifecycle& lifecycle() { return lifecycle_; }
  // Use them through a ResidentAccess.
  [[nodiscard]] resident::AttachedArrays& attached() { return attached_; }

 private:
  explicit Runtime(const Runtime* parent);

  // In planning.cpp.
  bool classify(PlanInfo& plan) EXCLUDES(level::leaf);
  void assess(PlanInfo& plan, bool is_small) EXCLUDES(level::leaf);
  void admit(PlanInfo& plan) REQUIRES(mutex_);
  void finish_planning(PlanInfo& plan, const void* handle, Seconds planning_time)
      EXCLUDES(level::leaf);
  void settle(PlanInfo& plan) EXCLUDES(level::leaf);
  void read_fftws_plan(PlanInfo& plan, const void* handle) EXCLUDES(level::leaf);
  [[nodiscard]] bool skips_measuring(const PlanInfo& plan) EXCLUDES(level::leaf);
  bool commit_to_gpu(const PlanInfo& plan) EXCLUDES(level::leaf);
  void start_if_needed(const PlanInfo& plan) EXCLUDES(level::leaf);
  [[nodiscard]] Router& router() REQUIRES(mutex_);

  // In executing.cpp.
  void execute_on_host(const PlanInfo& plan, const Arrays& arrays, FunctionRef<void()> run_fftw);
  void decide(const PlanInfo& plan, const Arrays& arrays, Decision& decision) EXCLUDES(level::leaf);
  [[nodiscard]] bool run_on_gpu(const PlanInfo& plan, const Call& call, Use use)
      EXCLUDES(level::leaf);
  void note_obstacle(const PlanInfo& plan, const std::string& reason) EXCLUDES(level::leaf);
  void warn_once(const std::string& why);
  void count_verification(const PlanInfo& plan, const Verification& verification)
      EXCLUDES(level::leaf);
  void count_gpu_execute(const PlanInfo& plan, Route route, const std::string& reason, bool direct)
      EXCLUDES(level::leaf);
  [[nodiscard]] bool accepts(const PlanInfo& plan, const GpuCost& cost, const Use& use,
                             const std::string& reason) EXCLUDES(level::leaf);

  // In executing_distributed.cpp.
  [[nodiscard]] Verdict lift_distributed(const PlanInfo& plan, const Arrays& arrays,
                                         FunctionRef<void()> run_fftw, const Stopwatch& stopwatch);
  [[nodiscard]] distributed::Vote run_on_ranks(const PlanInfo& plan, const Arrays& arrays, Use use);
  void leave_attached_on_host(const PlanInfo& plan, const Arrays& arrays);

  // In executing_resident.cpp. False, with nothing done, if no attached array is touched.
  bool execute_attached(const PlanInfo& plan, const Arrays& arrays, FunctionRef<void()> run_fftw);
  void count_loss(const PlanInfo& plan, const std::exception& error);
  void count_resident(const PlanInfo& plan, int gpus, Seconds time) EXCLUDES(level::leaf);

  // Gives a plan from before a fork a record in this process. Null if the plan never had one,
  // unless it `makes_one`.
  Record* record_of(const PlanInfo& plan, bool makes_one = false) EXCLUDES(level::leaf);
  static void note_model(const PlanInfo& plan, ProblemReport& report);
  // A route other than FFTW is kept once it has been taken.
  void note_route(const PlanInfo& plan, Route route, const std::string& reason) const
      REQUIRES(mutex_);
  void note_verdict(const PlanInfo& plan, Verdict verdict) const REQUIRES(mutex_);
  void count_execute(const PlanInfo& plan, Seconds time, int callers, bool on_gpu)
      EXCLUDES(level::leaf);
  [[nodiscard]] bool has_reports() const { return !report_path_.empty() || !run_folder_.empty(); }
  [[nodiscard]] bool is_run_waiting() const;
  [[nodiscard]] Report report() EXCLUDES(level::leaf);
  void write_reports() EXCLUDES(level::leaf);
  void write_sample() EXCLUDES(level::leaf);

  const Options options_;
  const std::string run_folder_;  // where `fftlift run` collects the reports, if it does
  const std::string report_path_;
  const bool explains_;  // someone reads the reasons
  const bool is_forked_child_;
  const Stopwatch since_start_{};
  const Seconds start_time_ = std::chrono::system_clock::now().time_since_epoch();
  const std::shared_ptr<ArrayRegistry> registry_;
  resident::AttachedArrays attached_;
  Lifecycle lifecycle_;
  // In seconds since the start.
  std::atomic<double> first_call_{-1};
  std::atomic<double> last_call_{0};
  std::atomic<double> next_sample_{0};
  std::atomic<bool> is_sampling_{false};
  std::atomic<bool> is_sample_urgent_{false};
  std::atomic<double> unpaid_time_{0};  // seconds in executes that a running GPU would have taken
  std::atomic<bool> has_warned_{false};
  std::atomic<bool> has_warned_of_loss_{false};
  mutable LeafMutex mutex_;
  std::optional<Router> router_ GUARDED_BY(mutex_);
  Records records_ GUARDED_BY(mutex_);
  std::optional<Stopwatch> since_first_unpaid_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
