"""pyFFTW. Its builders and interfaces all end in `FFTW.execute`."""

import functools
from typing import Any

import pyfftw
from pyfftw.builders._utils import _FFTWWrapper

from . import _library
from ._imports import Undo
from ._plan import Plan, describe
from ._results import Layout, address_of

_Original: Any = pyfftw.FFTW
_REAL_KINDS = {
    f"FFTW_R{parity}DFT{shifts}": f"{name}{number}"
    for parity, name in (("E", "dct"), ("O", "dst"))
    for number, shifts in enumerate(("00", "10", "01", "11"), 1)
}
_is_connected = False


def _plan_for(fftw: Any, threads: int) -> Plan | None:
    source, target = fftw.input_array, fftw.output_array
    if max(source.size, target.size) < _library.load().least_elements():
        return None
    words = ["inplace"] if address_of(source) == address_of(target) else []
    if isinstance(fftw.direction, list):
        kind = "+".join(_REAL_KINDS.get(each, str(each)) for each in fftw.direction)
    else:
        kind = "2".join("c" if side.dtype.kind == "c" else "r" for side in (source, target))
        words += ["backward"] if kind == "c2c" and fftw.direction == "FFTW_BACKWARD" else []
    if len(fftw.axes) == 1 and "FFTW_DESTROY_INPUT" not in fftw.flags:
        words.append("preserve")
    lengths = [(target if kind == "c2r" else source).shape[axis] for axis in fftw.axes]
    problem = describe(kind, lengths, fftw.axes, Layout.of(source), Layout.of(target))
    if problem is None:
        return None
    is_measured = "FFTW_ESTIMATE" not in fftw.flags
    return Plan.make(",".join([problem, *words]), _library.CpuLibrary.FFTW, threads, is_measured)


def _new(cls: type, *args: Any, **kwargs: Any) -> object:
    library = _library.load()
    plans_before = library.fftw_plans()
    fftw = _Original.__new__(cls, *args, **kwargs)
    # If fftlift saw the planning, as under `fftlift run` with a shared FFTW, it sees the executes.
    if _is_connected and library.fftw_plans() == plans_before:
        threads = args[5] if len(args) > 5 else kwargs.get("threads", 1)
        fftw._fftlift_plan = _plan_for(fftw, max(int(threads), 1))
    return fftw


@functools.wraps(_Original.execute)
def _execute(self: Any) -> None:
    plan: Plan | None = getattr(self, "_fftlift_plan", None)
    if plan is None or not _is_connected:
        _Original.execute(self)
        return
    source, target = self.input_array, self.output_array
    advice = plan.begin(source, target)
    if advice == _library.NEVER_ASK_AGAIN:
        self._fftlift_plan = None
    elif advice == _library.GPU and plan.lift(source, target, lambda: _Original.execute(self)):
        return
    _Original.execute(self)
    if advice != _library.NEVER_ASK_AGAIN:
        plan.end_on_cpu()


class _AnyFftw(type):
    """Objects of pyFFTW's own class, and of its other subclasses, still count as `pyfftw.FFTW`."""

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, _Original) if cls is FFTW else super().__subclasscheck__(other)

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)


class FFTW(_Original, metaclass=_AnyFftw):  # type: ignore[misc]
    __doc__ = _Original.__doc__
    __module__ = "pyfftw"
    __new__ = _new  # type: ignore[assignment]
    execute = _execute


def connect(_module: object) -> Undo:
    def set_connected(is_connected: bool) -> None:
        global _is_connected
        _is_connected = is_connected
        pyfftw.FFTW = pyfftw.pyfftw.FFTW = FFTW if is_connected else _Original

    # The builders' class for arrays that they cut or pad.
    _FFTWWrapper.__new__ = staticmethod(_new)
    _FFTWWrapper.execute = _execute
    set_connected(True)
    return lambda: set_connected(False)
