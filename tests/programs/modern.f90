! FFTW's Fortran 2003 interface.
program modern
  use, intrinsic :: iso_c_binding
  implicit none
  include 'fftw3.f03'
  real(c_double), pointer :: field(:, :, :)
  complex(c_double_complex), pointer :: spectrum(:, :, :)
  real(c_float) :: rows(12, 5), cosines(12, 5)
  type(c_ptr) :: memory, forward, backward
  integer :: i

  memory = fftw_alloc_complex(int(5*6*7, c_size_t))
  call c_f_pointer(memory, field, [10, 6, 7])
  call c_f_pointer(memory, spectrum, [5, 6, 7])
  forward = fftw_plan_dft_r2c_3d(7, 6, 8, field, spectrum, FFTW_MEASURE)
  backward = fftw_plan_dft_c2r_3d(7, 6, 8, spectrum, field, FFTW_MEASURE)
  field = reshape([(sin(dble(i)**2), i = 1, size(field))], shape(field))
  call fftw_execute_dft_r2c(forward, field, spectrum)
  print '(a, *(1x, es24.16))', 'double spectrum', spectrum
  call fftw_execute_dft_c2r(backward, spectrum, field)
  print '(a, *(1x, es24.16))', 'double field', field(1:8, :, :)
  call fftw_destroy_plan(forward)
  call fftw_destroy_plan(backward)
  call fftw_free(memory)

  forward = fftwf_plan_r2r_2d(5, 12, rows, cosines, FFTW_REDFT10, FFTW_REDFT01, FFTW_ESTIMATE)
  rows = reshape([(sin(real(i)), i = 1, size(rows))], shape(rows))
  call fftwf_execute_r2r(forward, rows, cosines)
  print '(a, *(1x, es16.8))', 'float cosines', cosines
  call fftwf_destroy_plan(forward)
end program
