"""numpy.fft. Its functions keep their identity and get new code, so that names that were imported
earlier are covered, and pickling and the `__array_function__` of other array types go on working."""

import inspect
from types import FunctionType
from typing import Any

from ._function import Function
from ._imports import Undo
from ._library import CpuLibrary
from ._request import FAMILIES


def _stand_in(*args: object, _fftlift: Function, **kwargs: object) -> object:
    result = _fftlift.lift(args, kwargs)
    return _fftlift.original(*args, **kwargs) if result is None else result


def connect(module: Any) -> Undo:
    source = vars(module._pocketfft)
    functions = {name: inspect.unwrap(source[name]) for name in FAMILIES if name in source}
    # The originals call each other, and must not come back here.
    names = dict(source)
    for name, function in functions.items():
        names[name] = FunctionType(function.__code__, names, name, function.__defaults__)
    for name, function in functions.items():
        lifted = Function(function, names[name], CpuLibrary.NUMPY, lambda _workers: 1)
        function.__signature__ = inspect.signature(function)
        function.__kwdefaults__ = {"_fftlift": lifted}
        function.__code__ = _stand_in.__code__.replace(co_name=name)
        function.__defaults__ = None

    def undo() -> None:
        for name, function in functions.items():
            function.__defaults__ = names[name].__defaults__
            function.__code__ = names[name].__code__
            function.__kwdefaults__ = None
            del function.__signature__

    return undo
