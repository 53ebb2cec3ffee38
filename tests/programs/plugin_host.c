/* Loads FFTW as Python does: with a module, and hidden from the rest of the process. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* module = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (module == NULL) return 2;
  int (*run_case)(int, char**) = (int (*)(int, char**))dlsym(module, "run_case");
  return run_case(argc - 1, argv + 1);
}
