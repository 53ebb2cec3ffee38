/* A library that has some of FFTW's names and does nothing with them, as MKL has for most r2r
 * plans. It also stands in for the CUDA runtime.
 */
#include <stddef.h>

void* fftw_plan_dft_1d(void) { return NULL; }
void* fftw_plan_r2r_2d(void) { return NULL; }
void* fftw_plan_many_dft(void) { return NULL; }
void fftw_execute(void) {}
void fftw_destroy_plan(void) {}
int fftw_init_threads(void) { return 0; }
void fftw_plan_with_nthreads(void) {}
int cudaHostRegister(void) { return 0; }
