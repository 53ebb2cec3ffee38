"""Times Python's transforms with and without fftlift, and prints the tables of docs/python.md.

Each column is a process of its own, as fftlift pins nothing beside CuPy.
"""

import argparse
import functools
import importlib
import multiprocessing
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

import fftlift


class Call(NamedTuple):
    function: str
    shape: tuple[int, ...]
    dtype: str


class Column(NamedTuple):
    title: str
    module: str
    workers: int | None = None
    is_lifted: bool = False
    has_new_inputs: bool = False


CALLS = [
    Call("fftn", (256, 256, 256), "complex128"),
    Call("rfftn", (4096, 4096), "float64"),
    Call("fftn", (1024, 1024), "complex128"),
    Call("ifftn", (150, 210, 330), "complex64"),
    Call("fft", (3000, 1000), "float64"),
    Call("dctn", (3000, 2500), "float64"),
    Call("ifft", (1 << 20,), "complex128"),
    Call("fftn", (256, 256), "complex128"),
    Call("rfftn", (96, 96), "float64"),
]
COLUMNS = [
    Column("NumPy", "numpy.fft"),
    Column("SciPy", "scipy.fft"),
    Column("SciPy, all cores", "scipy.fft", -1),
    Column("fftlift, NumPy", "numpy.fft", is_lifted=True),
    Column("fftlift, SciPy on all cores", "scipy.fft", -1, is_lifted=True),
    Column("fftlift, new inputs", "scipy.fft", is_lifted=True, has_new_inputs=True),
    Column("CuPy, there and back", "cupyx.scipy.fft"),
]
SCRIPTS = {
    "Register 12 images of 2048^2": """
from skimage.registration import phase_cross_correlation
image = np.random.default_rng(1).random((2048, 2048))
for shift in range(12):
    found, _, _ = phase_cross_correlation(np.roll(image, shift, 0), image, upsample_factor=10)
    assert round(found[0]) == shift
""",
    "Deconvolve 160^3, 20 iterations": """
from skimage.restoration import richardson_lucy
image = np.random.default_rng(1).random((160, 160, 160))
assert 0.4 < richardson_lucy(image, np.full((15, 15, 15), 15.0**-3), 20).mean() < 0.6
""",
}


def _on_gpu_and_back(function: Callable[[Any], Any], array: Any) -> Any:
    return function(importlib.import_module("cupy").asarray(array)).get()


def _milliseconds(column: Column, call: Call) -> float | None:
    function = getattr(importlib.import_module(column.module), call.function, None)
    if function is None:
        return None
    if column.workers is not None:
        function = functools.partial(function, workers=column.workers)
    is_cupy = column.module.startswith("cupy")
    if is_cupy:
        function = functools.partial(_on_gpu_and_back, function)
    array = np.random.default_rng(1).random(call.shape).astype(call.dtype)
    # Default mode needs some calls to move a transform, and to pin its arrays.
    least_calls, least_seconds = (24, 0.15) if column.is_lifted else (3 if is_cupy else 2, 0.15)
    times: list[float] = []
    while len(times) < least_calls or sum(times[1:]) < least_seconds:
        source = array.copy() if column.has_new_inputs else array
        start = time.perf_counter()
        result = function(source)
        times.append(time.perf_counter() - start)
        assert result.size > 0
    return 1e3 * statistics.median(times[len(times) // 2 :])


def _time_column(column: Column) -> list[float | None]:
    if column.is_lifted:
        fftlift.install()
    return [_milliseconds(column, call) for call in CALLS]


def _print_row(*cells: object) -> None:
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell or "") for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def calls() -> None:
    columns = []
    for column in COLUMNS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            columns.append(pool.submit(_time_column, column).result())
        print(column.title, columns[-1], file=sys.stderr)
    _print_row("Call, ms", *(column.title for column in COLUMNS))
    for call, *times in zip(CALLS, *columns, strict=True):
        _print_row(f"`{call.function}`, {'x'.join(map(str, call.shape))} {call.dtype}", *times)


def overhead() -> None:
    _print_row("A call on the CPU, us", "Plain", "With fftlift")
    array = np.ones(64, complex)
    for module in ("numpy.fft", "scipy.fft"):
        call = functools.partial(importlib.import_module(module).fft, array)
        times = []
        for switch in [fftlift.uninstall, fftlift.install]:
            switch()
            times.append(min(timeit.repeat(call, number=1000, repeat=30)) * 1e3)
        _print_row(module, *times)
    fftlift.uninstall()


def scripts() -> None:
    _print_row("Whole script, s", "Plain", "SciPy on all cores", "`python -m fftlift`")
    all_cores = "import scipy.fft\nworkers = scipy.fft.set_workers(-1)\nworkers.__enter__()\n"
    for title, code in SCRIPTS.items():
        times = []
        for flags, first in (([], ""), ([], all_cores), (["-m", "fftlift"], "")):
            start = time.perf_counter()
            command = [sys.executable, *flags, "-c", f"import numpy as np\n{first}{code}"]
            subprocess.run(command, check=True)
            times.append(time.perf_counter() - start)
        _print_row(title, *times)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scripts, overhead, calls)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()
