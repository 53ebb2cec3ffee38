/* An ordinary fftw_mpi program, which knows nothing of fftlift. It lets a mixture of two fluids
 * separate in a periodic cube, by the Cahn-Hilliard equation du/dt = Laplace(u^3 - u - Laplace u).
 *   mpirun -n 4 phase_separation [SIDE [STEPS]]
 * It fails if the mean of u, which the equation conserves, has changed. */
#include <fftw3-mpi.h>
#include <math.h>
#include <stdlib.h>

static constexpr double time_step = 0.25;

typedef struct {
  ptrdiff_t side;
  ptrdiff_t columns; /* of the spectrum; a real row has room for twice as many numbers */
  ptrdiff_t planes;  /* this rank's, along x in space and along y in the spectrum */
  ptrdiff_t first;
} Grid;

/* The mean of u, and of its square. */
static void moments(Grid grid, const double* u, double means[2]) {
  means[0] = means[1] = 0;
  for (ptrdiff_t row = 0; row < grid.planes * grid.side; ++row) {
    for (const double* at = u + row * 2 * grid.columns; at < u + row * 2 * grid.columns + grid.side;
         ++at) {
      means[0] += *at;
      means[1] += *at * *at;
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, means, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < 2; ++i) means[i] /= pow((double)grid.side, 3);
}

/* Noise that does not depend on the number of ranks. */
static void mix(Grid grid, double* u) {
  const ptrdiff_t plane = grid.side * 2 * grid.columns;
  for (ptrdiff_t i = 0; i < grid.planes * plane; ++i) {
    unsigned long long bits = (unsigned long long)(grid.first * plane + i) * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 31U) * 0xbf58476d1ce4e5b9ULL;
    u[i] = 0.1 + 0.4 * ((double)(bits >> 40U) / (1 << 24) - 0.5);
  }
}

/* One semi-implicit step. `work` comes as the spectrum of u^3 - u, and leaves as that of u. */
static void advance(Grid grid, const double* squares, fftw_complex* spectrum, fftw_complex* work) {
  const double scale = 1 / pow((double)grid.side, 3);
  for (ptrdiff_t row = 0; row < grid.planes * grid.side; ++row) {
    const double across = squares[grid.first + row / grid.side] + squares[row % grid.side];
    for (ptrdiff_t z = 0, i = row * grid.columns; z < grid.columns; ++z, ++i) {
      const double k2 = across + squares[z];
      const double damping = 1 / (1 + time_step * k2 * k2);
      for (int part = 0; part < 2; ++part) {
        spectrum[i][part] = (spectrum[i][part] - time_step * k2 * work[i][part]) * damping;
        work[i][part] = spectrum[i][part] * scale;
      }
    }
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  const ptrdiff_t n = argc > 1 ? strtol(argv[1], nullptr, 10) : 128;
  const long steps = argc > 2 ? strtol(argv[2], nullptr, 10) : 100;
  if (n < 2) MPI_Abort(MPI_COMM_WORLD, 2);
  Grid grid = {.side = n, .columns = n / 2 + 1};
  const ptrdiff_t room =
      fftw_mpi_local_size_3d(n, n, grid.columns, MPI_COMM_WORLD, &grid.planes, &grid.first);
  fftw_complex* spectrum = fftw_alloc_complex((size_t)room);
  fftw_complex* work = fftw_alloc_complex((size_t)room);
  double* u = (double*)work;
  double* squares = fftw_alloc_real((size_t)n); /* of the wavenumbers */
  for (ptrdiff_t k = 0; k < n; ++k)
    squares[k] = pow(2 * M_PI * fmin((double)k, (double)(n - k)) / (double)n, 2);

  /* The spectrum stays transposed, which saves FFTW one exchange in each transform. */
  const double start = MPI_Wtime();
  fftw_plan forward = fftw_mpi_plan_dft_r2c_3d(n, n, n, u, work, MPI_COMM_WORLD,
                                               FFTW_MEASURE | FFTW_MPI_TRANSPOSED_OUT);
  fftw_plan backward = fftw_mpi_plan_dft_c2r_3d(n, n, n, work, u, MPI_COMM_WORLD,
                                                FFTW_MEASURE | FFTW_MPI_TRANSPOSED_IN);
  const double planned = MPI_Wtime();

  double before[2];
  double after[2];
  mix(grid, (double*)spectrum);
  moments(grid, (double*)spectrum, before);
  fftw_mpi_execute_dft_r2c(forward, (double*)spectrum, spectrum);
  mix(grid, u);
  for (long step = 0; step < steps; ++step) {
    for (ptrdiff_t i = 0; i < grid.planes * n * 2 * grid.columns; ++i) u[i] *= u[i] * u[i] - 1;
    fftw_execute(forward);
    advance(grid, squares, spectrum, work);
    fftw_execute(backward);
  }
  moments(grid, u, after);
  if (grid.first == 0 && grid.planes > 0) {
    printf("mean %.9f, mean square %.9f\n", after[0], after[1]);
    (void)fprintf(stderr, "planning took %.2f s, and %ld steps %.2f s\n", planned - start, steps,
                  MPI_Wtime() - planned);
  }
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  fftw_free(squares);
  fftw_free(work);
  fftw_free(spectrum);
  MPI_Finalize();
  return fabs(after[0] - before[0]) < 1e-12 ? 0 : 1;
}
