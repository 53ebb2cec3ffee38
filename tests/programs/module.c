/* A plug-in with an FFTW of its own. It is optimised, so most of these leave no return address. */
#include <fftw3.h>
#include <pthread.h>

enum { length = 96 };
static fftw_complex array[length];

fftw_plan plan(unsigned flags) {
  return fftw_plan_dft_1d(length, array, array, FFTW_FORWARD, flags);
}
void clean_up(void) { fftw_cleanup(); }
void use_threads(int count) { fftw_plan_with_nthreads(count); }
int threads(void) { return fftw_planner_nthreads(); }

void dfftw_forget_wisdom_(void);
void forget_in_fortran(void) { dfftw_forget_wisdom_(); }

int is_right(fftw_plan made) {
  for (int i = 0; i < length; ++i) array[i][0] = array[i][1] = i == 0;
  fftw_execute(made);
  return array[length - 1][0] > 0.999 && array[length - 1][0] < 1.001;
}

void (*forget)(void) = NULL;

__attribute__((constructor)) static void take_pointer(void) { forget = fftw_forget_wisdom; }

#ifdef AT_LOAD
int right_at_load = 0;

static void* work(void* unused) {
  use_threads(1);
  fftw_plan made = plan(FFTW_ESTIMATE);
  for (int turn = 0; turn < 10; ++turn) right_at_load += is_right(made);
  fftw_destroy_plan(made);
  return unused;
}

/* The loader's lock is held meanwhile. */
__attribute__((constructor)) static void start(void) {
  pthread_t worker;
  pthread_create(&worker, NULL, work, NULL);
  pthread_join(worker, NULL);
  work(NULL);
}
#endif
