! An r2c and a c2r through fftw3-mpi.f03, on a communicator of the program's own. It calls MPI
! without its module, which only the compiler that built MPI can read.
program distributed
  use, intrinsic :: iso_c_binding
  implicit none
  include 'mpif.h'
  include 'fftw3-mpi.f03'
  integer(c_intptr_t), parameter :: l = 10, m = 7, n = 9
  integer(c_intptr_t) :: room, planes, first, i
  integer :: comm, rank, error
  real(c_double), allocatable :: field(:)
  complex(c_double_complex), allocatable :: spectrum(:)
  type(c_ptr) :: forward, backward

  call mpi_init(error)
  call mpi_comm_dup(mpi_comm_world, comm, error)
  call mpi_comm_rank(comm, rank, error)
  call fftw_mpi_init()
  room = fftw_mpi_local_size_3d(n, m, l / 2 + 1, comm, planes, first)
  allocate (field(2 * room), spectrum(room))
  forward = fftw_mpi_plan_dft_r2c_3d(n, m, l, field, spectrum, comm, fftw_estimate)
  backward = fftw_mpi_plan_dft_c2r_3d(n, m, l, spectrum, field, comm, fftw_estimate)
  field = [(real(mod((i + first) * i, 17_c_intptr_t), c_double), i = 1, 2 * room)]
  call fftw_mpi_execute_dft_r2c(forward, field, spectrum)
  if (rank == 0) print '(a, *(1x, es24.16))', 'double spectrum', spectrum(1:planes * m * (l / 2 + 1))
  call fftw_mpi_execute_dft_c2r(backward, spectrum, field)
  if (rank == 0) print '(a, *(1x, es24.16))', 'double field', field(1:l)
  call fftw_destroy_plan(forward)
  call fftw_destroy_plan(backward)
  call mpi_finalize(error)
end program
