// Plans and executes a Problem on any library that has FFTW's ABI.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/problem.h"
#include "fftw/library.h"

namespace fftlift::fftw {

// A plan that fftlift made for itself, and destroys. Any thread may execute it.
class OwnedPlan {
 public:
  OwnedPlan(const Problem& problem, void* handle, void* execute, void* destroy);

  // FFTW's new-array execute for such a problem, without its prefix.
  static std::string execute_name(const Problem& problem);

  void execute(const Arrays& arrays) const { execute_with(execute_, handle(), arrays); }
  // Calls `function(plan, arrays...)`, with the arrays as that execute takes them.
  void execute_with(void* function, void* plan, const Arrays& arrays) const;
  [[nodiscard]] void* handle() const { return handle_.get(); }

 private:
  Kind kind_;
  bool split_;
  bool backward_;
  void* execute_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

// Owns nothing. Its caller must have the library's planner to itself.
class Client {
 public:
  // Gives the address of a function, named without its prefix, or null.
  using Finder = std::function<void*(Precision, const std::string& name)>;

  explicit Client(Finder finder) : finder_(std::move(finder)) {}
  explicit Client(const Library& library);
  // The default library of each precision.
  static Client real();

  // Nothing if the library lacks the planner or returns no plan.
  [[nodiscard]] std::optional<OwnedPlan> plan(const Problem& problem, const Arrays& arrays,
                                              unsigned flags) const;

  // What fftw_sprint_plan gives, or nothing if the library lacks that.
  [[nodiscard]] std::string plan_text(Precision precision, const void* plan) const;

  // Calls a function, named without its prefix, if the library has it.
  template <class... Arguments>
  void call(Precision precision, const std::string& name, Arguments... arguments) const {
    if (void* function = find(precision, name)) {
      reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
    }
  }
  [[nodiscard]] void* find(Precision precision, const std::string& name) const {
    return finder_(precision, name);
  }

 private:
  Finder finder_;
};

}  // namespace fftlift::fftw
