"""scipy.fft, through its backend protocol."""

import functools
import os
from collections.abc import Callable
from typing import Any

import scipy.fft
from scipy.fft import get_workers
from scipy.fft._backend import _ScipyBackend

from ._function import Function
from ._imports import Undo
from ._library import CpuLibrary
from ._request import FAMILIES

Method = Callable[..., Any]

own_call = _ScipyBackend.__ua_function__


def _threads(workers: int | None) -> int:
    if workers is None:
        return int(get_workers())
    return int(workers if workers > 0 else (os.cpu_count() or 1) + 1 + workers)


@functools.cache
def _function(method: Method) -> Function | None:
    def original(*args: object, **kwargs: object) -> Any:
        return own_call(method, args, kwargs)

    is_known = method.__name__ in FAMILIES
    return Function(method, original, CpuLibrary.SCIPY, _threads) if is_known else None


def lift(method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    function = _function(method)
    result = function and function.lift(args, kwargs, get_workers())
    return NotImplemented if result is None else result


class _Registered:
    """It comes after the backends that the program sets, and before SciPy's own."""

    __ua_domain__ = "numpy.scipy.fft"
    __ua_function__: Callable[..., object]


@functools.cache
def _register() -> None:
    scipy.fft.register_backend(_Registered)


def connect(_module: object) -> Undo:
    def undo() -> None:
        # SciPy has no call that removes a registered backend.
        _Registered.__ua_function__ = lambda *_call: NotImplemented

    _Registered.__ua_function__ = lift
    _register()
    return undo
