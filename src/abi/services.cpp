// The rest of FFTW's API, so that a program links with fftlift alone. The real FFTW does the work.
#include <algorithm>

#include "abi/intercept.h"
#include "abi/precision.h"

using fftlift::fftw::Instance;
using fftlift::fftw::PlannerUse;

namespace {

void note_cleanup(Instance& instance) {
  instance.threads = 1;
  instance.time_limit = FFTW_NO_TIMELIMIT;
  ++instance.wisdom_changes;
}

void note_threads(const Library& fftw, int count) {
  fftw.instance.threads = std::max(count, 1);
  fftw.instance.threads_library = &fftw;
}

Handle measured(const Library& fftw, Handle plan) {
  return static_cast<Handle>(fftlift::abi::measured_plan(fftw, plan));
}

}  // namespace

#define FORWARD(Result, name, parameters, arguments) \
  EXPORT(Result, name) parameters {                  \
    const Library& fftw = CALLERS_FFTW(name);        \
    return REAL(fftw, name) arguments;               \
  }

#define USES_PLANNER(Result, name, parameters, arguments, ...) \
  EXPORT(Result, name) parameters {                            \
    const Library& fftw = CALLERS_FFTW(name);                  \
    const PlannerUse use(fftw.instance);                       \
    __VA_ARGS__;                                               \
    return REAL(fftw, name) arguments;                         \
  }

#define IMPORTS_WISDOM(...) USES_PLANNER(__VA_ARGS__, fftw.instance.note_import())

// The note comes after the call, which may call cleanup.
#define CHANGES_SETTINGS(name, parameters, arguments, note) \
  EXPORT(void, name) parameters {                           \
    const Library& fftw = CALLERS_FFTW(name);               \
    const PlannerUse use(fftw.instance);                    \
    REAL(fftw, name) arguments;                             \
    note;                                                   \
  }

CHANGES_SETTINGS(plan_with_nthreads, (int nthreads), (nthreads), note_threads(fftw, nthreads))
CHANGES_SETTINGS(set_timelimit, (double t), (t), fftw.instance.time_limit = t)
CHANGES_SETTINGS(cleanup, (), (), note_cleanup(fftw.instance))
CHANGES_SETTINGS(cleanup_threads, (), (), note_cleanup(fftw.instance))

USES_PLANNER(int, init_threads, (), (), )
USES_PLANNER(void, set_planner_hooks, (void (*before)(), void (*after)()), (before, after),
             fftw.instance.has_programs_hooks = before != nullptr)

// FFTW 3.3.8 or MKL lacks the next three. A build that finds them in fftlift must be able to call
// them.
EXPORT_WITH(int, planner_nthreads, plan_with_nthreads)() {
  const Library& fftw = CALLERS_FFTW(plan_with_nthreads);
  const PlannerUse use(fftw.instance);
  auto* real = REAL(fftw, planner_nthreads);
  return real != nullptr ? real() : fftw.instance.threads.load();
}

// Without it, FFTW's own threads do the same work.
EXPORT_WITH(void, threads_set_callback, plan_with_nthreads)(ParallelLoop* parallel_loop,
                                                            void* data) {
  const Library& fftw = CALLERS_FFTW(plan_with_nthreads);
  const PlannerUse use(fftw.instance);
  auto* real = REAL(fftw, threads_set_callback);
  if (real == nullptr) return;
  real(parallel_loop, data);
  fftw.instance.has_programs_threads = parallel_loop != nullptr;
}

EXPORT_WITH(void, make_planner_thread_safe, plan_with_nthreads)() {
  const Library& fftw = CALLERS_FFTW(plan_with_nthreads);
  const PlannerUse use(fftw.instance);
  fftw.instance.is_thread_safe = true;
  if (fftw.has_own_threads) fftw.instance.has_programs_hooks = true;
  if (auto* real = REAL(fftw, make_planner_thread_safe)) real();
}

USES_PLANNER(void, forget_wisdom, (), (), ++fftw.instance.wisdom_changes)
USES_PLANNER(int, export_wisdom_to_filename, (const char* filename), (filename), )
USES_PLANNER(void, export_wisdom_to_file, (FILE * output_file), (output_file), )
USES_PLANNER(char*, export_wisdom_to_string, (), (), )
USES_PLANNER(void, export_wisdom, (FFTW(write_char_func) write_char, void* data),
             (write_char, data), )
IMPORTS_WISDOM(int, import_system_wisdom, (), ())
IMPORTS_WISDOM(int, import_wisdom_from_filename, (const char* filename), (filename))
IMPORTS_WISDOM(int, import_wisdom_from_file, (FILE * input_file), (input_file))
IMPORTS_WISDOM(int, import_wisdom_from_string, (const char* input_string), (input_string))
IMPORTS_WISDOM(int, import_wisdom, (FFTW(read_char_func) read_char, void* data), (read_char, data))

FORWARD(void, print_plan, (Handle p), (measured(fftw, p)))
FORWARD(void, fprint_plan, (Handle p, FILE* output_file), (measured(fftw, p), output_file))
FORWARD(char*, sprint_plan, (Handle p), (measured(fftw, p)))
FORWARD(double, cost, (Handle p), (measured(fftw, p)))
// An estimated plan can answer these two.
FORWARD(void, flops, (Handle p, double* add, double* mul, double* fmas), (p, add, mul, fmas))
USES_PLANNER(double, estimate_cost, (Handle p), (p), )

// Ordinary memory: programs release it with plain free, and expect a private copy after a fork.
FORWARD(void*, malloc, (size_t n), (n))
FORWARD(Real*, alloc_real, (size_t n), (n))
FORWARD(Complex*, alloc_complex, (size_t n), (n))
FORWARD(void, free, (void* p), (p))
FORWARD(int, alignment_of, (Real * p), (p))

// The compat prefix has a program import one of these, to show which threads library it linked.
extern "C" void LINK_MARK(threads)() {}
extern "C" void LINK_MARK(omp)() {}
