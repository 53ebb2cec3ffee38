"""Loads FFTW with ctypes, and prints a few bins of a transform, for check_handles."""

import ctypes
import math

SIDE = 96
FORWARD = -1
ESTIMATE = 64

fftw = ctypes.CDLL("libfftw3.so.3")
fftw.fftw_plan_dft_2d.restype = ctypes.c_void_p
array = (ctypes.c_double * (2 * SIDE * SIDE))()
plan = ctypes.c_void_p(fftw.fftw_plan_dft_2d(SIDE, SIDE, array, array, FORWARD, ESTIMATE))
for turn in range(1, 4):
    array[:] = [math.sin(turn * index * index) for index in range(len(array))]
    fftw.fftw_execute(plan)
    print(*(f"{number:.6f}" for number in array[:8]))
fftw.fftw_destroy_plan(plan)
