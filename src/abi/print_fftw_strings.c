/* Prints C source that defines the three strings of FFTW's ABI as the FFTW that we are built
 * against has them. They are data, so they cannot be forwarded, and a relinked program needs them.
 */
#include <fftw3.h>

static void define(const char* name, const char* text) {
  printf("const char %s[] = {", name);
  for (; *text != '\0'; ++text) printf("%d, ", *text);
  puts("0};");
}

#define DEFINE(name) define(#name, name)

int main(void) {
  DEFINE(fftw_version);
  DEFINE(fftw_cc);
  DEFINE(fftw_codelet_optim);
  DEFINE(fftwf_version);
  DEFINE(fftwf_cc);
  DEFINE(fftwf_codelet_optim);
  return 0;
}
