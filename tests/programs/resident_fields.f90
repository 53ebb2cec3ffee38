! Vector fields, broadcasting and reductions through the Fortran module.
program resident_fields
  use, intrinsic :: iso_c_binding
  use fftlift
  implicit none
  integer, parameter :: nx = 6, ny = 40
  real(c_double), target :: u(nx, ny, 2), along_x(nx), along_y(1, ny)
  real(c_double) :: wanted(nx, ny, 2), got(4), im
  integer :: i

  u = reshape([(sin(dble(i)), i = 1, size(u))], shape(u))
  along_x = [(dble(i), i = 1, nx)]
  along_y(1, :) = [(1 + dble(i)/ny, i = 1, ny)]
  wanted = u
  wanted(:, :, 1) = 2*u(:, :, 2)*spread(along_x, 2, ny) - u(:, :, 1)
  wanted = wanted/spread(spread(along_y(1, :), 1, nx), 3, 2)

  call fftlift_check(fftlift_attach(u, FFTLIFT_REAL + FFTLIFT_VECTOR, shape(u)))
  call fftlift_check(fftlift_attach(along_x, FFTLIFT_REAL, shape(along_x)))
  call fftlift_check(fftlift_attach(along_y, FFTLIFT_REAL, shape(along_y)))
  call fftlift_check(fftlift_multiply_add(fftlift_component(u, 1), 2d0, 0d0, fftlift_component(u, 2), along_x, &
                                          -1d0, 0d0, fftlift_component(u, 1)))
  call fftlift_check(fftlift_divide(u, u, along_y))
  call fftlift_check(fftlift_sum(u, got(1)))
  call fftlift_check(fftlift_dot(fftlift_component(u, 1), fftlift_component(u, 2), got(2), im))
  call fftlift_check(fftlift_norm(u, got(3)))
  call fftlift_check(fftlift_max_abs(u, got(4)))
  call fftlift_check(fftlift_release(u))

  got = got - [sum(wanted), sum(wanted(:, :, 1)*wanted(:, :, 2)), norm2(wanted), maxval(abs(wanted))]
  if (.not. (all(abs(got) < 1d-11) .and. abs(im) < 1d-11 .and. all(abs(u - wanted) < 1d-13))) stop 1
end program
