/* An ordinary FFTW program, which knows nothing of fftlift: it lets heat spread in a cube.
 *   smooth [SIDE [STEPS [FILE]]]
 * The result is saved in FILE, or compared with it if it exists. */
#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int save_or_compare(const char* path, const double* field, size_t count) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    file = fopen(path, "wb");
    return file == NULL || fwrite(field, sizeof *field, count, file) != count || fclose(file) != 0;
  }
  double difference = 0;
  double scale = 0;
  double saved = 0;
  for (size_t i = 0; i < count && fread(&saved, sizeof saved, 1, file) == 1; ++i) {
    difference += (field[i] - saved) * (field[i] - saved);
    scale += saved * saved;
  }
  printf("relative difference from the first run: %.1e\n", sqrt(difference / scale));
  return fclose(file) != 0 || !(difference < 1e-24 * scale);
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 256;
  const long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 20;
  const size_t rows = (size_t)n * (size_t)n;
  const size_t columns = (size_t)n / 2 + 1;
  double* field = fftw_alloc_real(rows * (size_t)n);
  fftw_complex* spectrum = fftw_alloc_complex(rows * columns);
  double* damping = fftw_alloc_real((size_t)n);
  if (n < 2 || field == NULL || spectrum == NULL || damping == NULL) return 2;

  const double start = now();
  fftw_plan forward = fftw_plan_dft_r2c_3d(n, n, n, field, spectrum, FFTW_MEASURE);
  fftw_plan backward = fftw_plan_dft_c2r_3d(n, n, n, spectrum, field, FFTW_MEASURE);
  const double planning = now() - start;
  for (size_t i = 0; i < rows * (size_t)n; ++i) field[i] = (double)(i * i % 1009) / 1009 - 0.5;
  for (int k = 0; k < n; ++k) damping[k] = exp(-pow(fmin(k, n - k) / n, 2)) / n;

  double transforming = 0;
  for (long step = 0; step < steps; ++step) {
    transforming -= now();
    fftw_execute(forward);
    transforming += now();
    for (size_t row = 0; row < rows; ++row) {
      const double factor = damping[row / (size_t)n] * damping[row % (size_t)n];
      for (size_t k = 0; k < columns; ++k) {
        spectrum[row * columns + k][0] *= factor * damping[k];
        spectrum[row * columns + k][1] *= factor * damping[k];
      }
    }
    transforming -= now();
    fftw_execute(backward);
    transforming += now();
  }
  printf("%d^3, %ld steps: planning %.2f s, transforms %.2f s, in all %.2f s\n", n, steps, planning,
         transforming, now() - start);

  const int status = argc > 3 ? save_or_compare(argv[3], field, rows * (size_t)n) : 0;
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  fftw_free(field);
  fftw_free(spectrum);
  fftw_free(damping);
  return status;
}
