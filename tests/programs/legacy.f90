! Every planner and execute of the legacy Fortran API, and some of the rest.
program legacy
  implicit none
  include 'fftw3.f'
  integer, parameter :: e = FFTW_ESTIMATE, n(3) = [4, 5, 6], wide(3) = [6, 6, 6], half = 500
  integer, parameter :: kinds(3) = [FFTW_REDFT10, FFTW_RODFT00, FFTW_DHT]
  integer, parameter :: is(2) = [1, 7], os(2) = [6, 1], many(1) = [2], apart(1) = [50]
  double precision :: a(2*half), b(2*half)
  real :: fa(2*half), fb(2*half)
  integer(8) :: p
  integer :: ok

  call dfftw_init_threads(ok)
  call dfftw_plan_with_nthreads(2)
  call dfftw_planner_nthreads(ok)
  print '(a, i0)', 'exact threads ', ok
  call fill()
  call dfftw_plan_dft(p, 3, n, a, b, FFTW_FORWARD, e); call run()
  call dfftw_plan_dft_1d(p, 30, a, b, FFTW_BACKWARD, e); call run()
  call dfftw_plan_dft_2d(p, 4, 7, a, b, FFTW_FORWARD, e); call run()
  call dfftw_plan_dft_3d(p, 3, 4, 5, a, b, FFTW_FORWARD, e); call run()
  call dfftw_plan_dft_r2c(p, 3, n, a, b, e); call run()
  call dfftw_plan_dft_r2c_1d(p, 31, a, b, e); call run()
  call dfftw_plan_dft_r2c_2d(p, 4, 7, a, b, e); call run()
  call dfftw_plan_dft_r2c_3d(p, 3, 4, 5, a, b, e); call run()
  call dfftw_plan_dft_c2r(p, 3, n, a, b, e); call run()
  call dfftw_plan_dft_c2r_1d(p, 32, a, b, e); call run()
  call dfftw_plan_dft_c2r_2d(p, 4, 7, a, b, e); call run()
  call dfftw_plan_dft_c2r_3d(p, 3, 4, 5, a, b, e); call run()
  call dfftw_plan_r2r(p, 3, n, a, b, kinds, e); call run()
  call dfftw_plan_r2r_1d(p, 33, a, b, FFTW_REDFT00, e); call run()
  call dfftw_plan_r2r_2d(p, 4, 7, a, b, kinds(1), kinds(2), e); call run()
  call dfftw_plan_r2r_3d(p, 3, 4, 5, a, b, kinds(1), kinds(2), kinds(3), e); call run()
  call dfftw_plan_many_dft(p, 2, n, 2, a, wide, 1, 40, b, n, 2, 50, FFTW_FORWARD, e); call run()
  call dfftw_plan_many_dft_r2c(p, 2, n, 2, a, wide, 1, 40, b, n, 2, 50, e); call run()
  call dfftw_plan_many_dft_c2r(p, 2, n, 2, a, wide, 1, 40, b, n, 2, 50, e); call run()
  call dfftw_plan_many_r2r(p, 2, n, 2, a, wide, 1, 40, b, n, 2, 50, kinds, e); call run()

  call dfftw_plan_guru_dft(p, 2, n, is, os, 1, many, apart, apart, a, b, FFTW_FORWARD, e)
  call dfftw_execute_dft(p, a, b); call show()
  call dfftw_plan_guru_dft_r2c(p, 2, n, is, os, 1, many, apart, apart, a, b, e)
  call dfftw_execute_dft_r2c(p, a, b); call show()
  call dfftw_plan_guru_dft_c2r(p, 2, n, is, os, 1, many, apart, apart, a, b, e)
  call dfftw_execute_dft_c2r(p, a, b); call show()
  call dfftw_plan_guru_r2r(p, 2, n, is, os, 1, many, apart, apart, a, b, kinds, e)
  call dfftw_execute_r2r(p, a, b); call show()
  call dfftw_plan_guru_split_dft(p, 2, n, is, os, 1, many, apart, apart, a, a(half), b, b(half), e)
  call dfftw_execute_split_dft(p, a, a(half), b, b(half)); call show()
  call dfftw_plan_guru_split_dft_r2c(p, 2, n, is, os, 1, many, apart, apart, a, b, b(half), e)
  call dfftw_execute_split_dft_r2c(p, a, b, b(half)); call show()
  call dfftw_plan_guru_split_dft_c2r(p, 2, n, is, os, 1, many, apart, apart, a, a(half), b, e)
  call dfftw_execute_split_dft_c2r(p, a, a(half), b); call show()

  fa = real(a)
  fb = 0
  call sfftw_plan_dft_2d(p, 6, 10, fa, fb, FFTW_FORWARD, e)
  call sfftw_execute_dft(p, fa, fb)
  call sfftw_destroy_plan(p)
  print '(a, *(1x, es16.8))', 'float result', fb
  call dfftw_forget_wisdom()
  call dfftw_cleanup_threads()

contains

  subroutine fill()
    integer :: i
    a = [(sin(dble(i)**2), i = 1, size(a))]
    b = 0.5d0
  end subroutine

  subroutine run()
    call dfftw_execute(p)
    call show()
  end subroutine

  subroutine show()
    call dfftw_destroy_plan(p)
    print '(a, *(1x, es24.16))', 'double result', b
    call fill()
  end subroutine
end program
