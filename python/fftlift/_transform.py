"""The calls of one function of numpy.fft or scipy.fft with alike arguments.

The library itself is asked what such a call gives, on a tiny array of the same kind. So its checks,
its choice of dtype and its order of axes in memory all hold, whatever its version.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _library
from ._library import CpuLibrary
from ._plan import Plan, describe
from ._request import Family, Request, is_sequence, read_request
from ._results import Array, Layout

Original = Callable[..., Array]
Arguments = Mapping[str, Any]

_TINY = 3  # the least length that can be cut and still take any kind


@dataclass(frozen=True)
class Transform:
    plan: Plan
    cut: tuple[slice, ...] | None  # the part of the input that is read
    converted: Layout | None  # that part's copy, if the GPU cannot take it as it is
    result: Layout
    overwrites_input: bool
    warn: Callable[[], object] | None  # as the library would, of deprecated arguments

    def lift(self, array: Array, out: Array | None, original: Callable[[], Array]) -> Array | None:
        """None if it is left to the CPU."""
        target = array[...] if self.overwrites_input else out
        if not array.flags.aligned or not (target is None or _is_writable(target)):
            return None
        if out is not None and out is not array and np.may_share_memory(array, out):
            return None
        source = array if self.cut is None else array[self.cut]
        if self.converted is not None:
            whole, source = source, self.converted.new_array()
            source[...] = whole
        result = self.result.new_array() if target is None else target
        if self.warn is not None:
            self.warn()
        is_done = self.plan.lift(source, result, lambda: np.copyto(result, original()))
        return result if is_done else None


def _is_writable(array: Array) -> bool:
    return array.flags.writeable and array.flags.aligned


def make_transform(
    original: Original,
    family: Family,
    array: Array,
    given: Arguments,
    cpu: CpuLibrary,
    threads: int,
) -> Transform | None:
    """None if such calls are the library's alone. `given` has all arguments but the array."""
    request = read_request(family, array.shape, given)
    whole = request.shape(array.shape, is_input=True)
    shape = request.shape(array.shape, is_input=False)
    if max(math.prod(whole), math.prod(shape)) < _library.load().least_elements():
        return None
    if array.dtype.kind not in ("biuf" if request.kind == "r2c" else "biufc"):
        return None
    if _departs_from_its_docs(original, request, array, given, cpu):
        return None
    tiny = np.zeros_like(array, shape=[min(length, _TINY) for length in array.shape])
    tiny_arguments = _tiny_arguments(request, array.shape, given)
    sample = original(tiny, **tiny_arguments)

    cut = tuple(slice(length) for length in whole)
    source = Layout.of(array[cut])
    is_real = request.kind == "r2c" or (request.kind != "c2r" and array.dtype.kind != "c")
    dtype = sample.real.dtype if is_real else np.result_type(sample.dtype, np.complex64)
    is_usable = source.dtype == dtype and all(step % dtype.itemsize == 0 for step in source.strides)
    converted = None if is_usable else Layout.dense(source.shape, dtype, array)
    result = Layout.dense(shape, sample.dtype, sample)
    words = list(request.words)

    overwrites_input = np.shares_memory(sample, tiny)
    out = array if overwrites_input else given.get("out")
    if out is not None:
        if type(out) is not np.ndarray or (out.shape, out.dtype) != (shape, sample.dtype):
            return None
        if not overwrites_input and not _fills_out(original, request, tiny, tiny_arguments, array):
            return None
        result = Layout.of(out)
        words += ["inplace"] if out is array and converted is None else []

    problem = describe(request.kind, request.lengths, request.axes, converted or source, result)
    plan = Plan.make(",".join([problem, *words]), cpu, threads) if problem else None
    if plan is None:
        return None
    is_deprecated = cpu == CpuLibrary.NUMPY and given.get("s") is not None and given["axes"] is None
    return Transform(
        plan,
        None if source.shape == array.shape else cut,
        converted,
        result,
        overwrites_input,
        (lambda: original(tiny, **{**tiny_arguments, "axes": None})) if is_deprecated else None,
    )


def _departs_from_its_docs(
    original: Original, request: Request, array: Array, given: Arguments, cpu: CpuLibrary
) -> bool:
    """Such a call must still give what it would have given."""
    if cpu == CpuLibrary.NUMPY:
        return array.dtype.char == "e"  # it rounds the scale to half precision
    if array.dtype.kind == "c" and given.get("orthogonalize") is not None:
        return True  # SciPy may ignore that on complex input
    if "orthogonal" in request.words:  # older SciPy weights the wrong end of a DST
        unit = original(np.eye(_TINY)[0], type=given["type"], norm="ortho")
        return not math.isclose(np.linalg.norm(unit), 1)
    return False


def _tiny_arguments(request: Request, shape: tuple[int, ...], given: Arguments) -> dict[str, Any]:
    """They cut and pad the same axes as the call's own."""

    def shrunk(length: int, axis: int) -> int:
        own = min(shape[axis], _TINY)
        return min(length, own - 1) if length < shape[axis] else own + (length > shape[axis])

    arguments = {name: value for name, value in given.items() if name != "out"}
    name = "n" if "n" in given else "s"
    if (lengths := given[name]) is not None:
        if is_sequence(lengths):
            arguments[name] = list(map(shrunk, lengths, request.axes))
        else:
            arguments[name] = shrunk(lengths, request.axes[0])
        if name == "s" and given["axes"] is None:
            arguments["axes"] = request.axes
    return arguments


def _fills_out(
    original: Original, request: Request, tiny: Array, arguments: Arguments, array: Array
) -> bool:
    """Some of NumPy's functions ignore `out`, and most refuse it if an earlier axis is resized."""
    out = np.empty_like(original(tiny, **arguments))
    earlier = zip(request.axes[:-1], request.lengths, strict=False)
    is_resized = any(array.shape[axis] != length for axis, length in earlier)
    return not is_resized and original(tiny, **arguments, out=out) is out
