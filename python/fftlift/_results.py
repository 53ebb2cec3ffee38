"""New arrays whose memory comes from fftlift's pool, and returns to it. They own their data as any
array does, as only NumPy's allocator is exchanged (NEP 49)."""

import ctypes
import functools
import importlib
from collections.abc import Callable, Sequence
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object
from typing import Any, NamedTuple

import numpy as np

from . import _library

Array = np.ndarray[Any, np.dtype[Any]]


@functools.cache
def _allocator() -> tuple[Callable[[object], object], object]:
    """PyDataMem_SetHandler, and fftlift's handler."""
    set_handler_index = 304
    core = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
    table = importlib.import_module(core + "._multiarray_umath")._ARRAY_API
    pointer_of = PYFUNCTYPE(c_void_p, py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsule_of = PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    functions = ctypes.cast(pointer_of(table, None), ctypes.POINTER(c_void_p))
    library = _library.load()
    return (
        PYFUNCTYPE(py_object, py_object)(functions[set_handler_index]),
        capsule_of(library.memory_handler(), library.capsule_name(), None),
    )


class Layout(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...]

    @staticmethod
    def of(array: Array) -> "Layout":
        return Layout(array.shape, array.dtype, array.strides)

    @staticmethod
    def dense(shape: Sequence[int], dtype: np.dtype[Any], like: Array) -> "Layout":
        """With its axes in the same order in memory as those of `like`."""
        strides = [0] * len(shape)
        stride = dtype.itemsize
        for axis in sorted(range(len(shape)), key=lambda each: (abs(like.strides[each]), -each)):
            strides[axis] = stride
            stride *= shape[axis]
        return Layout(tuple(shape), dtype, tuple(strides))

    def new_array(self) -> Array:
        set_handler, handler = _allocator()
        previous = set_handler(handler)
        try:
            return np.ndarray(self.shape, self.dtype, strides=self.strides)
        finally:
            set_handler(previous)


def address_of(array: Array) -> int:
    """PyArray_DATA, which takes a tenth of the time of `array.ctypes.data`."""
    return c_void_p.from_address(id(array) + object.__basicsize__).value or 0
