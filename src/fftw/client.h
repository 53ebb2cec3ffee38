// Plans and executes a Problem on any library that has FFTW's ABI.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/problem.h"
#include "fftw/library.h"

namespace fftlift::fftw {

class Client {
 public:
  class Plan {
   public:
    void execute(const Arrays& arrays) const;
    [[nodiscard]] void* handle() const { return handle_.get(); }

   private:
    friend Client;
    Plan(const Client& client, const Problem& problem, void* handle);

    Kind kind_;
    bool split_;
    bool backward_;
    bool fortran_;
    void* execute_;
    std::unique_ptr<void, void (*)(void*)> handle_;
  };

  // Gives the address of a function, named without its prefix, or null.
  using Finder = std::function<void*(Precision, const std::string& name)>;

  explicit Client(Finder finder) : finder_(std::move(finder)) {}
  explicit Client(const Library& library);
  // The default library of each precision.
  static Client real();
  // Loads the libraries apart from all else in the process. Throws std::runtime_error.
  static Client open(const std::vector<std::string>& files);

  // The same library, whose plans are executed through its legacy Fortran API.
  [[nodiscard]] Client from_fortran() const;

  // The same library, for one thread, with no second search for any function.
  [[nodiscard]] Client remembering() const;

  // Nothing if the library lacks the planner or returns no plan.
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const Arrays& arrays,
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
  bool fortran_ = false;
};

}  // namespace fftlift::fftw
