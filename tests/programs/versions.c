/* Prints what a program can learn of its FFTW: the strings, and which functions are there. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fftw3.h>
#include <string.h>

int fftw_planner_nthreads(void);
void fftw_threads_set_callback(void (*loop)(void* (*)(char*), char*, size_t, int, void*), void*);
#pragma weak fftw_planner_nthreads
#pragma weak fftw_threads_set_callback
#pragma weak fftw_make_planner_thread_safe
void fftw_set_planner_hooks(void (*before)(void), void (*after)(void)) __attribute__((weak));

static const char* volatile number = fftw_version + 5;
static char at_load[256];

__attribute__((constructor)) static void read_early(void) {
  snprintf(at_load, sizeof at_load, "%s", fftw_version);
}

int tell_versions(void) {
  printf("exact %s, %s, %s, %s\n", fftw_version, number, at_load, fftwf_version);
  printf("exact [%s] [%s] [%s]\n", fftw_cc, fftwf_cc, fftw_codelet_optim);
  printf("exact %s\n", (const char*)dlsym(RTLD_DEFAULT, "fftw_version"));

  void* hooks = dlsym(RTLD_DEFAULT, "fftw_set_planner_hooks");
  printf("exact hooks %d, error %d, weak %d\n", hooks != NULL, dlerror() != NULL,
         fftw_set_planner_hooks != NULL);
  fftw_init_threads();
  fftw_plan_with_nthreads(2);
  if (fftw_make_planner_thread_safe != NULL) fftw_make_planner_thread_safe();
  if (fftw_threads_set_callback != NULL) fftw_threads_set_callback(NULL, NULL);
  printf("exact threads %d\n", fftw_planner_nthreads != NULL ? fftw_planner_nthreads() : 2);

  static fftw_complex array[96] = {{0, 0}, {1, 0}};
  fftw_plan plan = fftw_plan_dft_1d(96, array, array, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_execute(plan);
  fftw_destroy_plan(plan);
  printf("exact %.9f\n", array[1][1]);
  return 0;
}

#ifdef AS_PROGRAM
int main(void) { return tell_versions(); }
#endif
