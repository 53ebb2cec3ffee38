// The process's one fftlift: it takes each plan and execute, and gives it to FFTW or the engine.
#pragma once

#include "core/function_ref.h"
#include "runtime/lifecycle.h"
#include "runtime/plan_table.h"
#include "runtime/planner_settings.h"
#include "runtime/records.h"
#include "runtime/spare_plans.h"
#include "runtime/start_ledger.h"

namespace fftlift {

class Runtime {
 public:
  // Made at the first plan, and never destroyed: programs execute plans until their very end.
  static Runtime& get();
  // Writes the reports, if there has been a plan.
  static void finish() noexcept;

  // `plan_on_fftw(flags)` is the program's own call, on the real FFTW.
  void* plan(std::unique_ptr<Plan> plan, unsigned flags, FunctionRef<void*(unsigned)> plan_on_fftw);
  void remember(const void* handle, std::unique_ptr<Plan> plan);
  // False if the handle is not ours to count.
  bool copy(const void* handle);
  // Each returns what the real FFTW must now destroy.
  void* destroy(void* handle);
  static std::vector<void*> clean_up(Precision precision);

  void execute(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw);
  // For transforms that ran on a GPU by other ways.
  void count_resident(const Plan& plan, int gpus, Seconds time);
  void count_failure(const std::exception& error);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Lifecycle& lifecycle() { return lifecycle_; }

 private:
  Runtime();

  // In planning.cpp.
  void assess(Plan& plan);
  void judge(Plan& plan);
  void read_fftws_plan(Plan& plan, const void* handle);
  [[nodiscard]] std::string why_not_lifted(Plan& plan);
  [[nodiscard]] bool is_worth_skipping_measuring(const Plan& plan);
  bool commit_to_gpu(Plan& plan);
  void* real_plan_for(Plan& plan, FunctionRef<void*(unsigned)> plan_on_fftw);
  void welcome(Plan& plan, const void* handle);
  void start_early_if_sure(const Plan& plan);
  [[nodiscard]] const Machine& machine();

  // In executing.cpp.
  [[nodiscard]] bool is_paid_for(const Plan& plan, const Arrays& arrays);
  [[nodiscard]] bool lift(const Plan& plan, const Arrays& arrays, FunctionRef<void()> run_fftw);
  [[nodiscard]] bool run_on_gpu(const Plan& plan, const Call& call);
  // Notes the reason, and returns false.
  bool stay(const Plan& plan, const std::string& reason);
  void count_verification(const Plan& plan, const Verification& verification);

  // Under the lock. A route other than FFTW is kept once it has been taken.
  void note_route(const Plan& plan, Route route, const std::string& reason) const;
  void count_execute(const Plan& plan, Seconds time) const;
  void write_reports();

  Options options_;
  std::vector<std::string> report_paths_;
  bool explains_;  // someone reads the reasons
  Stopwatch since_start_;
  bool is_forked_child_ = false;
  Lifecycle lifecycle_;
  std::atomic<bool> has_warned_{false};
  std::mutex mutex_;
  std::optional<Machine> machine_;
  Records records_;
  StartLedger ledger_;
  SparePlans spares_;
};

}  // namespace fftlift
