// The rest of FFTW's API, so that a program links with fftlift alone. The real FFTW does the work.
#include <algorithm>

#include "abi/precision.h"
#include "runtime/planner_settings.h"

void FFTW(plan_with_nthreads)(int nthreads) {
  REAL(plan_with_nthreads)(nthreads);  // first, as it may call cleanup
  fftlift::planner_settings(precision).threads = std::max(nthreads, 1);
}

using ParallelLoop = void(void* (*)(char*), char*, size_t, int, void*);

void FFTW(threads_set_callback)(ParallelLoop* parallel_loop, void* data) {
  REAL(threads_set_callback)(parallel_loop, data);
  fftlift::planner_settings(precision).has_programs_threads = parallel_loop != nullptr;
}

void FFTW(set_timelimit)(double t) {
  REAL(set_timelimit)(t);
  fftlift::planner_settings(precision).time_limit = t;
}

#define FORWARD(Result, name, parameters, arguments) \
  Result FFTW(name) parameters { return REAL(name) arguments; }

#define CHANGES_WISDOM(Result, name, parameters, arguments) \
  Result FFTW(name) parameters {                            \
    ++fftlift::planner_settings(precision).wisdom_changes;  \
    return REAL(name) arguments;                            \
  }

FORWARD(int, init_threads, (), ())
FORWARD(int, planner_nthreads, (), ())
FORWARD(void, make_planner_thread_safe, (), ())

CHANGES_WISDOM(void, forget_wisdom, (), ())
FORWARD(int, export_wisdom_to_filename, (const char* filename), (filename))
FORWARD(void, export_wisdom_to_file, (FILE * output_file), (output_file))
FORWARD(char*, export_wisdom_to_string, (), ())
FORWARD(void, export_wisdom, (FFTW(write_char_func) write_char, void* data), (write_char, data))
CHANGES_WISDOM(int, import_system_wisdom, (), ())
CHANGES_WISDOM(int, import_wisdom_from_filename, (const char* filename), (filename))
CHANGES_WISDOM(int, import_wisdom_from_file, (FILE * input_file), (input_file))
CHANGES_WISDOM(int, import_wisdom_from_string, (const char* input_string), (input_string))
CHANGES_WISDOM(int, import_wisdom, (FFTW(read_char_func) read_char, void* data), (read_char, data))

FORWARD(void, print_plan, (Handle p), (p))
FORWARD(void, fprint_plan, (Handle p, FILE* output_file), (p, output_file))
FORWARD(char*, sprint_plan, (Handle p), (p))
FORWARD(void, flops, (Handle p, double* add, double* mul, double* fmas), (p, add, mul, fmas))
FORWARD(double, estimate_cost, (Handle p), (p))
FORWARD(double, cost, (Handle p), (p))

// Ordinary memory: programs release it with plain free, and expect a private copy after a fork.
FORWARD(void*, malloc, (size_t n), (n))
FORWARD(Real*, alloc_real, (size_t n), (n))
FORWARD(Complex*, alloc_complex, (size_t n), (n))
FORWARD(void, free, (void* p), (p))
FORWARD(int, alignment_of, (Real * p), (p))
