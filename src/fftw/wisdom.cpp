#include "fftw/wisdom.h"

#include <fftw3.h>

#include "core/notation.h"
#include "fftw/client.h"

namespace fftlift::fftw {
namespace {

Index rigor_of(unsigned flags) {
  return (flags & FFTW_EXHAUSTIVE) != 0 ? 3 : (flags & FFTW_PATIENT) != 0 ? 2 : 1;
}

// Users store these marks, so neither this hash (FNV-1a) nor the notation under it may change.
bool plan_mark(const Library& library, const Problem& problem, Index rigor, unsigned flags) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : to_text(problem))
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  const Index stride = 2 * (static_cast<Index>(hash >> 20U) + 1);
  const Problem mark{.precision = problem.precision, .axes = {{2, stride, 2 * rigor}}};
  // An estimating planner looks only at its arrays' addresses.
  alignas(64) static std::array<std::byte, 128> unused{};
  const Arrays arrays{{unused.data()}, {&unused[64]}};
  return Client(library).plan(mark, arrays, flags | FFTW_ESTIMATE).has_value();
}

// An empty problem is never routed, so its mark can stand for all others.
Problem any_problem(const Library& library) { return {.precision = library.precision}; }

}  // namespace

void mark_as_measured(const Library& library, const Problem& problem, unsigned flags) {
  library.instance.may_have_marks = library.instance.has_skipped = true;
  plan_mark(library, any_problem(library), 1, 0);
  for (Index rigor = 1; rigor <= rigor_of(flags); ++rigor) plan_mark(library, problem, rigor, 0);
}

bool is_marked_as_measured(const Library& library, const Problem& problem, unsigned flags) {
  return plan_mark(library, problem, rigor_of(flags), FFTW_WISDOM_ONLY);
}

bool has_any_mark(const Library& library) {
  return library.instance.has_skipped ||
         is_marked_as_measured(library, any_problem(library), FFTW_MEASURE);
}

}  // namespace fftlift::fftw
