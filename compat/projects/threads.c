/* Prints the threads library that serves it, for check_installed. */
#include <fftw3.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  if (fftw_init_threads() == 0) return 1;
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[512]; maps != NULL && fgets(line, sizeof line, maps) != NULL;) {
    if (strstr(line, "/libfftw3_") != NULL) return fputs(strrchr(line, '/') + 1, stdout) < 0;
  }
  return 1;
}
