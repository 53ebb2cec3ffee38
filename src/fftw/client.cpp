#include "fftw/client.h"

#include <fftw3.h>

#include <cstdlib>

#include "fftw/search.h"

namespace fftlift::fftw {
namespace {

// The precisions' functions differ only in what their pointers point to.
template <class Result, class... Arguments>
Result invoke(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

// Calls `function` with the arrays as the planner and the new-array execute both take them.
template <class Function>
auto with_pointers(Kind kind, bool split, bool backward, const Arrays& arrays, Function function) {
  const auto& [in, out] = arrays;
  if (!split) return function(in[0], out[0]);
  if (kind == Kind::r2c) return function(in[0], out[0], out[1]);
  if (kind == Kind::c2r) return function(in[0], in[1], out[0]);
  return backward ? function(in[1], in[0], out[1], out[0]) : function(in[0], in[1], out[0], out[1]);
}

bool is_split(const Problem& problem) { return problem.split_in || problem.split_out; }

std::string suffix_of(const Problem& problem) {
  if (problem.kind == Kind::r2r) return "r2r";
  return std::string(is_split(problem) ? "split_dft" : "dft") + (problem.kind == Kind::c2c ? ""
                                                                 : problem.kind == Kind::r2c
                                                                     ? "_r2c"
                                                                     : "_c2r");
}

}  // namespace

OwnedPlan::OwnedPlan(const Problem& problem, void* handle, void* execute, void* destroy)
    : kind_(problem.kind),
      split_(is_split(problem)),
      backward_(problem.direction == Direction::backward),
      execute_(execute),
      handle_(handle, reinterpret_cast<void (*)(void*)>(destroy)) {}

std::string OwnedPlan::execute_name(const Problem& problem) {
  return "execute_" + suffix_of(problem);
}

void OwnedPlan::execute_with(void* function, void* plan, const Arrays& arrays) const {
  with_pointers(kind_, split_, backward_, arrays,
                [&](auto... pointers) { invoke<void>(function, plan, pointers...); });
}

Client::Client(const Library& library)
    : finder_([&library](Precision /*precision*/, const std::string& name) {
        return library.functions.at(index_of(find_function(name)));
      }) {}

Client Client::real() {
  return Client([](Precision precision, const std::string& name) {
    const Library* library = default_library(precision, find_function(name));
    return library == nullptr ? nullptr : library->find(find_function(name));
  });
}

std::string Client::plan_text(Precision precision, const void* plan) const {
  void* print = find(precision, "sprint_plan");
  const std::unique_ptr<char, decltype(&std::free)> text(
      print == nullptr ? nullptr : invoke<char*>(print, plan), std::free);
  return text ? text.get() : "";
}

std::optional<OwnedPlan> Client::plan(const Problem& problem, const Arrays& arrays,
                                      unsigned flags) const {
  const Precision precision = problem.precision;
  void* planner = find(precision, "plan_guru64_" + suffix_of(problem));
  if (planner == nullptr) return std::nullopt;
  const Index in_width = element_width(problem, Side::in);
  const Index out_width = element_width(problem, Side::out);
  const auto dims_of = [&](const std::vector<Axis>& axes) {
    std::vector<fftw_iodim64> dims;
    dims.reserve(axes.size());
    for (const Axis& axis : axes)
      dims.push_back({axis.length, axis.in / in_width, axis.out / out_width});
    return dims;
  };
  const auto dims = dims_of(problem.axes);
  const auto batch = dims_of(problem.batch);
  std::vector<fftw_r2r_kind> kinds;
  kinds.reserve(problem.axes.size());
  for (const Axis& axis : problem.axes) kinds.push_back(static_cast<fftw_r2r_kind>(axis.kind));
  if (problem.keeps_input) flags |= FFTW_PRESERVE_INPUT;

  const bool backward = problem.direction == Direction::backward;
  void* handle =
      with_pointers(problem.kind, is_split(problem), backward, arrays, [&](auto... pointers) {
        const auto call_planner = [&](auto... last) {
          return invoke<void*>(planner, static_cast<int>(dims.size()), dims.data(),
                               static_cast<int>(batch.size()), batch.data(), pointers..., last...);
        };
        if (problem.kind == Kind::r2r) return call_planner(kinds.data(), flags);
        if (problem.kind != Kind::c2c || is_split(problem)) return call_planner(flags);
        return call_planner(static_cast<int>(problem.direction), flags);
      });
  if (handle == nullptr) return std::nullopt;
  return OwnedPlan(problem, handle, find(precision, OwnedPlan::execute_name(problem)),
                   find(precision, "destroy_plan"));
}

}  // namespace fftlift::fftw
