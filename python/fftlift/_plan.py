"""One problem, as the engine knows it."""

import ctypes
from collections.abc import Callable, Sequence

from . import _library
from ._results import Array, Layout, address_of


def describe(
    kind: str, lengths: Sequence[int], axes: Sequence[int], source: Layout, target: Layout
) -> str | None:
    """In the notation of `fftlift explain`. None if that cannot express the arrays."""
    dtypes = (source.dtype, target.dtype)
    if not all(dtype.isnative and dtype.char in "fdFD" for dtype in dtypes):
        return None
    others = [axis for axis in range(len(source.shape)) if axis not in axes]
    batch = [source.shape[axis] for axis in others]
    strides = [[side.strides[axis] for axis in [*others, *axes]] for side in (source, target)]
    sizes = [dtype.itemsize for dtype in dtypes]
    if kind not in ("c2c", "r2c", "c2r") and source.dtype.kind == "c":
        # The real and the imaginary parts are transformed each on their own.
        batch.insert(0, 2)
        sizes = [size // 2 for size in sizes]
        strides = [[size, *each] for size, each in zip(sizes, strides, strict=True)]
    words = [f"{kind}:{_joined(lengths)}", f"given={_joined([source.shape[i] for i in axes])}"]
    for name, size, each in zip(("is", "os"), sizes, strides, strict=True):
        if any(stride % size for stride in each):
            return None
        words.append(f"{name}={_joined([stride // size for stride in each], '/')}")
    if batch:
        words.append(f"batch={_joined(batch)}")
    if target.dtype.char in "fF":
        words.append("float")
    if kind == "c2c" and source.dtype.kind == "f":
        words.append("real-in")
    return ",".join(words)


def _joined(numbers: Sequence[int], separator: str = "x") -> str:
    return separator.join(map(str, numbers))


class Plan:
    """A call asks `begin`, and then ends with a `lift` that succeeds or with `end_on_cpu`."""

    def __init__(self, handle: int) -> None:
        self._library = _library.load()
        self._handle = handle

    def __del__(self) -> None:
        self._library.destroy(self._handle)

    @staticmethod
    def make(
        problem: str, cpu: _library.CpuLibrary, threads: int, measured: bool = False
    ) -> "Plan | None":
        """None if its calls need not be looked at."""
        most_threads = 4096
        handle = _library.load().plan(problem.encode(), cpu, min(threads, most_threads), measured)
        return Plan(handle) if handle else None

    def begin(self, source: Array, target: Array | None) -> int:
        out = None if target is None else address_of(target)
        advice: int = self._library.begin(self._handle, address_of(source), out)
        return advice

    def lift(self, source: Array, target: Array, reference: Callable[[], object]) -> bool:
        """`reference` must write the CPU's result to `target`. It is called only to verify."""
        arrays = self._handle, address_of(source), address_of(target)
        if not self._library.verifies():
            return bool(self._library.lift(*arrays, None))
        errors: list[BaseException] = []

        def call_back() -> None:
            try:
                reference()
            except BaseException as error:  # it cannot pass through the library
                errors.append(error)

        callback = _library.Reference(call_back)
        is_done = bool(self._library.lift(*arrays, ctypes.cast(callback, ctypes.c_void_p)))
        if errors:
            raise errors[0]
        return is_done

    def end_on_cpu(self) -> None:
        self._library.end_on_cpu(self._handle)
