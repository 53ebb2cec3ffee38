"""The object that users give to scipy.fft.set_backend. It needs neither NumPy nor SciPy to exist."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any


@functools.cache
def _connector() -> ModuleType:
    from . import _library, _scipy

    _library.load()
    return _scipy


class _Backend:
    """For scipy.fft.set_backend. What does not go to a GPU is SciPy's own call."""

    __ua_domain__ = "numpy.scipy.fft"

    @staticmethod
    def __ua_function__(
        method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> object:
        scipy = _connector()
        result = scipy.lift(method, args, kwargs)
        return scipy.own_call(method, args, kwargs) if result is NotImplemented else result


scipy_backend = _Backend()
