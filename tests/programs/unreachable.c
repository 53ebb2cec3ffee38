// A program to look at, not to run: its FFTW is static, and it names MKL's own interface.
#include <fftw3.h>

long DftiComputeForward(void* descriptor, void* data) __attribute__((weak));

int main(void) {
  fftw_execute(fftw_plan_dft_1d(1, NULL, NULL, FFTW_FORWARD, FFTW_ESTIMATE));
  return (int)DftiComputeForward(NULL, NULL);
}
