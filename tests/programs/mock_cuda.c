/* Stands in for the driver, for cuFFT and for the CUDA plug-in, as far as finding them goes. */
#include <stdlib.h>

#if defined(DRIVER)
int cuDriverGetVersion(int* version) {
  *version = (int)strtol(getenv("MOCK_DRIVER_VERSION"), NULL, 10);
  return *version == 0;
}
#elif defined(CUFFT)
int cufftCreate(void) { return 0; }
#else
#include <dlfcn.h>

int cufftCreate(void);

void* fftlift_open_backend(int version) {
  void* simulated = dlopen(getenv("MOCK_SIMULATED_DEVICE"), RTLD_NOW);
  return ((void* (*)(int))dlsym(simulated, "fftlift_open_backend"))(version + cufftCreate());
}
#endif
