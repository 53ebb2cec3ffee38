"""One function of numpy.fft or scipy.fft, as fftlift runs it."""

import inspect
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ._library import GPU, NEVER_ASK_AGAIN, CpuLibrary
from ._request import FAMILIES
from ._results import Array
from ._transform import Original, Transform, make_transform

_MOST_TRANSFORMS = 1024
_ARRAYS = (np.ndarray, np.memmap)


def _frozen(value: Any, array: Array) -> Hashable:
    """With its type, as a library takes the length 4 and refuses 4.0."""
    kind = type(value)
    if kind is tuple or kind is list:
        return *value, *map(type, value)
    if kind in _ARRAYS:
        integers = value.tobytes() if value.dtype.kind in "iu" and value.size <= 64 else None
        return kind, value.shape, value.strides, value.dtype, integers, value is array
    return kind, value


class Function:
    def __init__(
        self, public: Original, original: Original, cpu: CpuLibrary, threads: Callable[[Any], int]
    ) -> None:
        """`public` gives the name and the signature, and `threads` reads the argument `workers`."""
        self.original = original
        self._family = FAMILIES[public.__name__]
        self._signature = inspect.signature(public)
        self._array_name = next(iter(self._signature.parameters))
        self._cpu = cpu
        self._threads = threads
        self._transforms: dict[Hashable, Transform | None] = {}

    def lift(self, args: tuple[Any, ...], kwargs: dict[str, Any], workers: int = 1) -> Array | None:
        """None if the call is the library's alone, which must take next to no time to find."""
        array = args[0] if args else kwargs.get(self._array_name)
        if type(array) not in _ARRAYS:
            return None
        assert array is not None
        key: tuple[Hashable, ...] = (array.shape, array.strides, array.dtype, workers, len(args))
        for value in args[1:]:
            key += (_frozen(value, array),)
        for name, value in kwargs.items():
            key += (name, _frozen(value, array))
        try:
            transform = self._transforms[key]
        except KeyError:
            transform = self._learn(key, np.asarray(array), args, kwargs)
        except TypeError:
            return None
        return None if transform is None else self._run(key, transform, array, args, kwargs)

    def _learn(
        self, key: Hashable, array: Array, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Transform | None:
        try:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = bound.arguments
            del given[self._array_name]
            threads = self._threads(given.get("workers"))
            transform = make_transform(
                self.original, self._family, array, given, self._cpu, threads
            )
        except Exception:  # the library's own call will say what is wrong
            transform = None
        if len(self._transforms) >= _MOST_TRANSFORMS:
            self._transforms.clear()
        self._transforms[key] = transform
        return transform

    def _run(
        self,
        key: Hashable,
        transform: Transform,
        array: Array,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Array | None:
        advice = transform.plan.begin(array, None)
        if advice == NEVER_ASK_AGAIN:
            self._transforms[key] = None
            return None
        result = None
        try:
            if advice == GPU:
                # NumPy's is the fifth argument, and SciPy has none.
                is_positional = self._cpu == CpuLibrary.NUMPY and len(args) > 4
                out = args[4] if is_positional else kwargs.get("out")
                result = transform.lift(array, out, lambda: self.original(*args, **kwargs))
            return self.original(*args, **kwargs) if result is None else result
        finally:
            if result is None:
                transform.plan.end_on_cpu()
