/* Stands in for the driver, for cuFFT and for the CUDA plug-in, as far as finding them goes. */
#include <stdlib.h>

#ifdef DRIVER
int cuDriverGetVersion(int* version) {
  const char* text = getenv("MOCK_DRIVER_VERSION");
  *version = text == NULL ? 0 : (int)strtol(text, NULL, 10);
  return *version == 0;
}
#elifdef CUFFT
int cufftCreate(void) { return 0; }
#else
#include <dlfcn.h>

int cufftCreate(void);

void* fftlift_open_backend(int version) {
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the test names it
  void* simulated = dlopen(getenv("MOCK_SIMULATED_DEVICE"), RTLD_NOW);
  return ((void* (*)(int))dlsym(simulated, "fftlift_open_backend"))(version + cufftCreate());
}
#endif
