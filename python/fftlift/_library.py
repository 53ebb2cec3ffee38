"""libfftlift.so, whose src/abi/python.cpp defines these functions."""

import atexit
import ctypes
import enum
import functools
import os
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_int8, c_ssize_t, c_uint8, c_void_p
from typing import Any

Reference = ctypes.CFUNCTYPE(None)

NEVER_ASK_AGAIN = -1
GPU = 1


class CpuLibrary(enum.IntEnum):
    FFTW = 0
    NUMPY = 2
    SCIPY = 3


class Library:
    """Each call releases the GIL."""

    def __init__(self, handle: ctypes.CDLL) -> None:
        def function(name: str, result: type | None, *arguments: type) -> Callable[..., Any]:
            return ctypes.CFUNCTYPE(result, *arguments)((f"fftlift_python_{name}", handle))

        self.memory_handler = function("memory_handler", c_void_p)
        self.capsule_name = function("capsule_name", c_void_p)
        self.fftw_plans = function("fftw_plans", c_ssize_t)
        self.least_elements = functools.cache(function("least_elements", c_ssize_t))
        self.verifies = functools.cache(function("verifies", c_bool))
        self.plan = function("plan", c_void_p, c_char_p, c_uint8, c_int, c_bool)
        self.destroy = function("destroy", None, c_void_p)
        self.begin = function("begin", c_int8, c_void_p, c_void_p, c_void_p)
        self.lift = function("lift", c_bool, c_void_p, c_void_p, c_void_p, c_void_p)
        self.end_on_cpu = function("end_on_cpu", None, c_void_p)
        atexit.register(function("give_exit_notice", None))
        function("promise_exit_notice", None)()


@functools.cache
def load() -> Library:
    """A process has one engine, so the copy that `fftlift run` has preloaded comes first."""
    name = "libfftlift.so.0"
    try:
        return Library(ctypes.CDLL(name, os.RTLD_NOLOAD))
    except (OSError, AttributeError):
        path = os.path.join(os.path.dirname(__file__), "lib", name)
    try:
        return Library(ctypes.CDLL(path))
    except OSError as error:
        raise ImportError(
            f"fftlift's library does not load ({error}). Install the package with pip or with "
            "`cmake --install`: its source folder has no library."
        ) from None
