! fftlift.h for Fortran. Compile this file with the program. Arrays must be contiguous, and should
! have the target attribute, as these calls change them behind the compiler's back. Lengths are in
! Fortran's order, so a vector field's components come last, and count from 1. A shard's axes are in
! C's order, and count from 0.
module fftlift
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: FFTLIFT_OK = 0, FFTLIFT_BAD_ARGUMENT = 1, FFTLIFT_UNKNOWN_ARRAY = 2
  integer(c_int), parameter :: FFTLIFT_OVERLAP = 3, FFTLIFT_MISMATCH = 4, FFTLIFT_NO_MEMORY = 5
  integer(c_int), parameter :: FFTLIFT_LOST = 6
  integer(c_int), parameter :: FFTLIFT_REAL = 0, FFTLIFT_COMPLEX = 1, FFTLIFT_PADDED = 2
  integer(c_int), parameter :: FFTLIFT_FLOAT = 4, FFTLIFT_VECTOR = 8
  integer(c_int), parameter :: FFTLIFT_SPATIAL = 0, FFTLIFT_SPECTRAL = 1
  integer(c_int), parameter :: FFTLIFT_MAX_SHARDS = 16, FFTLIFT_MAX_COMPONENTS = 64

  type, bind(c) :: fftlift_shard
    integer(c_int) :: device, type
    type(c_ptr) :: data, stream
    integer(c_intptr_t) :: first(3), count(3), stride(3)
  end type

  interface
    integer(c_int) function fftlift_attach_row_major(array, type, rank, lengths) bind(c, name="fftlift_attach")
      import
      type(*), target :: array(*)
      integer(c_int), value :: type, rank
      integer(c_intptr_t), intent(in) :: lengths(*)
    end function

    integer(c_int) function fftlift_fetch(array) bind(c)
      import
      type(*), target :: array(*)
    end function

    integer(c_int) function fftlift_send(array) bind(c)
      import
      type(*), target :: array(*)
    end function

    integer(c_int) function fftlift_release(array) bind(c)
      import
      type(*), target :: array(*)
    end function

    integer(c_int) function fftlift_overwrite(array, domain) bind(c)
      import
      type(*), target :: array(*)
      integer(c_int), value :: domain
    end function

    integer(c_int) function fftlift_scale(x, a_re, a_im) bind(c)
      import
      type(*), target :: x(*)
      real(c_double), value :: a_re, a_im
    end function

    integer(c_int) function fftlift_multiply(z, x, y) bind(c)
      import
      type(*), target :: z(*), x(*), y(*)
    end function

    integer(c_int) function fftlift_multiply_conjugate(z, x, y) bind(c)
      import
      type(*), target :: z(*), x(*), y(*)
    end function

    integer(c_int) function fftlift_axpby(z, a_re, a_im, x, b_re, b_im, y) bind(c)
      import
      type(*), target :: z(*), x(*), y(*)
      real(c_double), value :: a_re, a_im, b_re, b_im
    end function

    integer(c_int) function fftlift_divide(z, x, y) bind(c)
      import
      type(*), target :: z(*), x(*), y(*)
    end function

    integer(c_int) function fftlift_multiply_add(z, a_re, a_im, x, y, b_re, b_im, w) bind(c)
      import
      type(*), target :: z(*), x(*), y(*), w(*)
      real(c_double), value :: a_re, a_im, b_re, b_im
    end function

    integer(c_int) function fftlift_sum(x, re, im) bind(c)
      import
      type(*), target :: x(*)
      real(c_double), intent(out) :: re
      real(c_double), intent(out), optional :: im
    end function

    integer(c_int) function fftlift_dot(x, y, re, im) bind(c)
      import
      type(*), target :: x(*), y(*)
      real(c_double), intent(out) :: re
      real(c_double), intent(out), optional :: im
    end function

    integer(c_int) function fftlift_norm(x, result) bind(c)
      import
      type(*), target :: x(*)
      real(c_double), intent(out) :: result
    end function

    integer(c_int) function fftlift_max_abs(x, result) bind(c)
      import
      type(*), target :: x(*)
      real(c_double), intent(out) :: result
    end function

    type(c_ptr) function fftlift_component_from_0(field, index) bind(c, name="fftlift_component")
      import
      type(*), target :: field(*)
      integer(c_int), value :: index
    end function

    integer(c_int) function fftlift_shards(array, shards, count) bind(c)
      import
      type(*), target :: array(*)
      type(fftlift_shard), intent(out) :: shards(FFTLIFT_MAX_SHARDS)
      integer(c_int), intent(out) :: count
    end function

    integer(c_int) function fftlift_natural_order(array) bind(c)
      import
      type(*), target :: array(*)
    end function

    integer(c_int) function fftlift_filter_rows(type, rows, length, in, weights, out, job) bind(c)
      import
      integer(c_int), value :: type
      integer(c_intptr_t), value :: rows, length
      type(*), target, asynchronous :: in(*), weights(*), out(*)
      type(c_ptr), intent(out) :: job
    end function

    integer(c_int) function fftlift_wait(job) bind(c)
      import
      type(c_ptr), value :: job
    end function

    type(c_ptr) function fftlift_error() bind(c)
      import
    end function

    integer(c_size_t) function fftlift_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  integer(c_int) function fftlift_attach(array, type, lengths)
    type(*), target :: array(*)
    integer(c_int), intent(in) :: type
    integer, intent(in) :: lengths(:)
    integer(c_intptr_t) :: reversed(size(lengths))

    reversed = lengths(size(lengths):1:-1)
    fftlift_attach = fftlift_attach_row_major(array, type, size(lengths, kind=c_int), reversed)
  end function

  ! What stands for one component in the functions above. Stops the program if there is none.
  function fftlift_component(field, index) result(handle)
    type(*), target :: field(*)
    integer, intent(in) :: index
    integer(c_int8_t), pointer, contiguous :: handle(:)
    type(c_ptr) :: address

    address = fftlift_component_from_0(field, int(index - 1, c_int))
    if (.not. c_associated(address)) call fftlift_check(FFTLIFT_BAD_ARGUMENT)
    call c_f_pointer(address, handle, [1])
  end function

  function fftlift_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(fftlift_error(), letters, [fftlift_strlen(fftlift_error())])
    allocate (character(size(letters)) :: message)
    message = transfer(letters, message)
  end function

  ! Stops the program with fftlift's message unless the status is FFTLIFT_OK.
  subroutine fftlift_check(status)
    integer(c_int), intent(in) :: status

    if (status /= FFTLIFT_OK) error stop "fftlift: "//fftlift_message()
  end subroutine
end module
