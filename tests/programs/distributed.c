/* FFTW's MPI library, whose plans fftlift never sees being made, and then a plan of each rank's
 * own. */
#include <fftw3-mpi.h>

enum { SIDE = 16, REALS = 2 * SIDE * SIDE };

static void show_all(const char* label, double* own, int count) {
  double all[2 * REALS];
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Gather(own, count, MPI_DOUBLE, all, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  printf("double %s", label);
  for (int i = 0; i < 2 * count; ++i) printf(" %.17g", all[i]);
  puts("");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  ptrdiff_t rows = 0;
  ptrdiff_t first = 0;
  fftw_mpi_local_size_2d(SIDE, SIDE, MPI_COMM_WORLD, &rows, &first);
  double* numbers = fftw_alloc_real(REALS);
  fftw_complex* slab = (fftw_complex*)numbers;
  for (int i = 0; i < REALS; ++i) numbers[i] = (double)((i + first) * i % 17);

  /* Its handle is likely to be given to the next plan. */
  fftw_destroy_plan(fftw_plan_dft_1d(SIDE, slab, slab, FFTW_FORWARD, FFTW_ESTIMATE));
  fftw_plan plan =
      fftw_mpi_plan_dft_2d(SIDE, SIDE, slab, slab, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_execute(plan);
  fftw_mpi_execute_dft(plan, slab, slab);
  fftw_destroy_plan(plan);
  show_all("distributed", numbers, REALS / 2);

  plan = fftw_plan_dft_2d((int)rows, SIDE, slab, slab, FFTW_BACKWARD, FFTW_ESTIMATE);
  fftw_execute(plan);
  fftw_destroy_plan(plan);
  show_all("own", numbers, REALS / 2);
  fftw_free(numbers);
  return MPI_Finalize();
}
