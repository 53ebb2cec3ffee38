// The process's one fftlift: it takes each plan and execute, and gives it to FFTW or the engine.
#pragma once

#include "core/function_ref.h"
#include "runtime/lifecycle.h"
#include "runtime/plan_table.h"
#include "runtime/records.h"
#include "runtime/start_ledger.h"

namespace fftlift {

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

  // `plan_on_fftw(flags)` is the program's own call, on the real FFTW. The caller is using its
  // planner.
  void* plan(Plan& plan, FunctionRef<void*(unsigned)> plan_on_fftw);
  // `run_fftw` is the program's own call too.
  void execute(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw);

  // For transforms that ran on a GPU by other ways.
  void count_resident(const Plan& plan, int gpus, Seconds time) EXCLUDES(level::leaf);
  void count_failure(const std::exception& error);
  [[nodiscard]] Route last_route(const Plan& plan);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Lifecycle& lifecycle() { return lifecycle_; }

 private:
  explicit Runtime(const Runtime* parent);

  // In planning.cpp.
  [[nodiscard]] bool is_small(const Plan& plan) const;
  void assess(Plan& plan) EXCLUDES(level::leaf);
  void judge(Plan& plan) REQUIRES(mutex_);
  void read_fftws_plan(Plan& plan, const void* handle) EXCLUDES(level::leaf);
  const Estimate& estimate_of(const Plan& plan) REQUIRES(mutex_);
  [[nodiscard]] std::string why_not_lifted(Plan& plan) REQUIRES(mutex_);
  [[nodiscard]] bool is_worth_skipping_measuring(const Plan& plan) EXCLUDES(level::leaf);
  bool commit_to_gpu(Plan& plan) EXCLUDES(level::leaf);
  void* real_plan_for(Plan& plan, FunctionRef<void*(unsigned)> plan_on_fftw);
  void welcome(Plan& plan, const void* handle) EXCLUDES(level::leaf);
  void start_early_if_sure(const Plan& plan) EXCLUDES(level::leaf);
  [[nodiscard]] const Machine& machine() REQUIRES(mutex_);

  // In executing.cpp.
  [[nodiscard]] bool is_paid_for(const Plan& plan, const Arrays& arrays) EXCLUDES(level::leaf);
  [[nodiscard]] bool lift(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw);
  [[nodiscard]] bool run_on_gpu(const Plan& plan, const Call& call) EXCLUDES(level::leaf);
  // Notes the reason, and returns false.
  bool stay(const Plan& plan, const std::string& reason) EXCLUDES(level::leaf);
  void count_verification(const Plan& plan, const Verification& verification) EXCLUDES(level::leaf);

  // Gives a plan from before a fork a record in this process. Null if the plan never had one.
  Record* record_of(const Plan& plan) EXCLUDES(level::leaf);
  // A route other than FFTW is kept once it has been taken.
  void note_route(const Plan& plan, Route route, const std::string& reason) const REQUIRES(mutex_);
  void count_execute(const Plan& plan, Seconds time) const;
  void write_reports() EXCLUDES(level::leaf);

  const Options options_;
  const std::vector<std::string> report_paths_;
  const bool explains_;  // someone reads the reasons
  const bool is_forked_child_;
  const Stopwatch since_start_{};
  Lifecycle lifecycle_;
  std::atomic<bool> has_warned_{false};
  mutable LeafMutex mutex_;
  std::optional<Machine> machine_ GUARDED_BY(mutex_);
  Records records_ GUARDED_BY(mutex_);
  StartLedger ledger_ GUARDED_BY(mutex_);
};

}  // namespace fftlift
