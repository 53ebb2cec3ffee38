! Solves Poisson's equation in a periodic box, with plain FFTW and with resident arrays.
program poisson
  use, intrinsic :: iso_c_binding
  use fftlift
  implicit none
  include 'fftw3.f03'
  integer, parameter :: nx = 24, ny = 36, nz = 40
  real(c_double), parameter :: pi = acos(-1.0_c_double)
  real(c_double), allocatable, target :: charge(:, :, :), plain(:, :, :), potential(:, :, :), green(:, :, :)
  complex(c_double_complex), allocatable, target :: spectrum(:, :, :)
  type(c_ptr) :: forward, backward
  real(c_double) :: k2, difference
  integer :: i, j, k

  allocate (charge(nx, ny, nz), plain(nx, ny, nz), potential(nx, ny, nz))
  allocate (spectrum(nx/2 + 1, ny, nz), green(nx/2 + 1, ny, nz))
  forward = fftw_plan_dft_r2c_3d(nz, ny, nx, charge, spectrum, FFTW_ESTIMATE)
  backward = fftw_plan_dft_c2r_3d(nz, ny, nx, spectrum, potential, FFTW_ESTIMATE)
  charge = reshape([(sin(dble(i)**2), i = 1, size(charge))], shape(charge))
  do concurrent(i=0:nx/2, j=0:ny - 1, k=0:nz - 1)
    k2 = (2*pi*i/nx)**2 + (2*pi*min(j, ny - j)/ny)**2 + (2*pi*min(k, nz - k)/nz)**2
    green(i + 1, j + 1, k + 1) = merge(0.0_c_double, -1/(max(k2, tiny(k2))*size(charge)), i + j + k == 0)
  end do

  call fftw_execute_dft_r2c(forward, charge, spectrum)
  spectrum = spectrum*green
  call fftw_execute_dft_c2r(backward, spectrum, plain)

  call fftlift_check(fftlift_attach(charge, FFTLIFT_REAL, shape(charge)))
  call fftlift_check(fftlift_attach(potential, FFTLIFT_REAL, shape(potential)))
  call fftlift_check(fftlift_attach(green, FFTLIFT_REAL, shape(green)))
  call fftlift_check(fftlift_attach(spectrum, FFTLIFT_COMPLEX, shape(spectrum)))
  call fftw_execute_dft_r2c(forward, charge, spectrum)
  call fftlift_check(fftlift_multiply(spectrum, spectrum, green))
  call fftw_execute_dft_c2r(backward, spectrum, potential)
  call fftlift_check(fftlift_release(potential))
  call fftlift_check(fftlift_release(charge))
  call fftlift_check(fftlift_release(green))
  call fftlift_check(fftlift_release(spectrum))

  call fftw_destroy_plan(forward)
  call fftw_destroy_plan(backward)
  difference = norm2(potential - plain)/norm2(plain)
  print '(a, es8.1)', 'relative difference', difference
  if (.not. difference < 1e-13_c_double) stop 1
end program
