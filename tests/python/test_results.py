"""The same results as NumPy's and SciPy's own."""

import importlib
import random
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from support import SEED, assert_alike, both, noise

from fftlift._request import FAMILIES

DTYPES = ["f8", "f8", "f4", "c16", "c16", "c8", ">f8", ">c8", "i4", "u1", "?", "f2"]


def library(name: str) -> Any:
    pytest.importorskip(name.split(".")[0])
    return importlib.import_module(name)


def draw_array(dice: random.Random, dtypes: list[str]) -> np.ndarray:
    shape = [dice.choice([1, 2, 3, 4, 5, 8, 9, 12]) for _ in range(dice.randint(1, 4))]
    steps = [dice.choice([1, 1, 1, -1, 2, -3]) for _ in shape]
    array = noise(
        [n * abs(step) for n, step in zip(shape, steps, strict=True)], dice.choice(dtypes)
    )
    array = array[tuple(slice(None, None, step) for step in steps)]
    if dice.random() < 0.4:
        array = array.transpose(dice.sample(range(array.ndim), array.ndim))
    if dice.random() < 0.1:
        array = np.broadcast_to(array, (3, *array.shape))
    array.flags.writeable = False
    return array


def draw_arguments(dice: random.Random, name: str, rank: int, is_scipy: bool) -> dict[str, Any]:
    axes = [
        axis - dice.choice([0, rank]) for axis in dice.sample(range(rank), dice.randint(1, rank))
    ]
    lengths = [dice.choice([1, 2, 3, 6, 7, 16, 16]) for _ in axes]
    if name[-1] in "2n":
        arguments = {"axes": dice.choice([list, tuple, np.array])(axes), "s": lengths}
    else:
        arguments = {"axis": axes[0], "n": lengths[0]}
    arguments["norm"] = dice.choice(["ortho", "forward", "backward"])
    if is_scipy:
        arguments["workers"] = dice.choice([2, -1])
    if "dct" in name or "dst" in name:
        arguments |= {"type": dice.randint(1, 4), "orthogonalize": dice.random() < 0.5}
    return {key: value for key, value in arguments.items() if dice.random() < 0.6}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("module", "name"),
    [("numpy.fft", name) for name in FAMILIES if hasattr(np.fft, name)]
    + [("scipy.fft", name) for name in FAMILIES],
)
def test_drawn_calls(module: str, name: str, lifts: list[bool]) -> None:
    function = getattr(library(module), name)
    dice = random.Random(f"{SEED} {module} {name}")
    dtypes = [each for each in DTYPES if FAMILIES[name].kind != "r2c" or "c" not in each]
    cases = 30
    for _ in range(cases):
        array = draw_array(dice, dtypes)
        before = array.copy()
        arguments = draw_arguments(dice, name, array.ndim, module == "scipy.fft")
        wanted, got = both(lambda: function(array, **arguments))  # noqa: B023
        has_order = 1 not in array.shape and 0 not in array.strides
        case = (array.shape, array.strides, array.dtype, arguments)
        assert_alike(wanted, got, case, in_order=has_order)
        assert np.array_equal(array, before)
    assert all(lifts)
    assert len(lifts) >= cases / 4


@pytest.mark.parametrize("module", ["numpy.fft", "scipy.fft"])
def test_bad_arguments_raise_the_librarys_own_error(module: str, lifts: list[bool]) -> None:
    fft = library(module)
    a = noise((6, 8))
    calls: list[Callable[[], object]] = [
        lambda: fft.fft(a, 0),
        lambda: fft.fft(a, -1),
        lambda: (fft.fft(a, 4), fft.fft(a, 4.5)),
        lambda: (fft.fft(a, 4, 1), fft.fft(a, 4, 1.0)),
        lambda: fft.fft(a, axis=2),
        lambda: fft.fft(a, axis=(0,)),
        lambda: fft.fft(a, norm="orto"),
        lambda: fft.fft(a, length=3),
        lambda: fft.fft(a, {}),
        lambda: fft.fft(a[:, :0]),
        lambda: fft.fft(a[0, 0, ...]),
        lambda: fft.fftn(a, (4, 4), (0,)),
        lambda: fft.fft2(a[0]),
        lambda: fft.irfft(a, -2),
        lambda: fft.fft(np.array(["a", "b"])),
        lambda: fft.fft(a, workers=0),
        lambda: fft.fft(a, plan=object()),
        lambda: fft.fft(a, out=np.empty((6, 9), complex)),
    ]
    for number, call in enumerate(calls):
        wanted, got = both(call)
        assert isinstance(wanted, Exception), number
        assert_alike(wanted, got, number)
    assert len(lifts) == 2


@pytest.mark.parametrize("module", ["numpy.fft", "scipy.fft"])
def test_what_a_gpu_lacks_is_the_librarys_own_call(module: str, lifts: list[bool]) -> None:
    fft = library(module)
    a = noise((6, 8))
    unaligned = np.zeros(a.nbytes + 1, "u1")[1:].view(complex).reshape(a.shape)
    unaligned[...] = a
    for call in (
        lambda: fft.fft(a[:0]),
        lambda: fft.fft(a.tolist()),
        lambda: fft.fft(np.ma.masked_array(a)),
        lambda: fft.fft(unaligned),
        lambda: fft.fftn(a, axes=()),
        lambda: fft.fftn(a, axes=(axis for axis in (0, 1))),
        lambda: fft.fftn(a, axes=(0, 0)),
    ):
        wanted, got = both(call)
        assert_alike(wanted, got)
        assert isinstance(wanted, Exception) or np.array_equal(wanted, got)
    assert not lifts
    assert_alike(*both(lambda: fft.fft(a.astype(np.clongdouble))))


def test_fields_of_records_and_mapped_files(lifts: list[bool], tmp_path: Any) -> None:
    records = np.zeros(64, [("flag", "f8"), ("value", "c16")])
    records["value"] = noise([64])
    mapped = np.memmap(tmp_path / "file", complex, "w+", shape=(8, 8))
    mapped[...] = noise((8, 8))
    for array in (records["value"], mapped):
        assert_alike(*both(lambda: np.fft.fftn(a=array)))  # noqa: B023
    assert lifts == [True, True]


@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 1 has no `out`")
@pytest.mark.parametrize("name", [name for name in FAMILIES if hasattr(np.fft, name)])
def test_out(name: str, lifts: list[bool]) -> None:
    function = getattr(np.fft, name)
    a = noise((6, 8), float if FAMILIES[name].kind == "r2c" else complex)
    like = function(a)

    def call(kind: str) -> np.ndarray:
        source = a.copy()
        spread = np.zeros((*like.shape, 2), like.dtype)[::-1, :, 0]
        narrow = np.zeros_like(like, like.dtype.char.replace("d", "f").replace("D", "F"))
        out = {"spread": spread, "narrow": narrow, "same": source, "overlapping": source[::-1]}[
            kind
        ]
        result = function(source, out=out)
        return np.concatenate([x.ravel() for x in (result, out, source, np.array(result is out))])

    for kind in ("spread", "narrow", "same", "overlapping"):
        assert_alike(*both(lambda: call(kind)), kind)  # noqa: B023
    if name in ("fft", "fftn", "rfft", "rfftn", "irfftn"):
        assert lifts == [True] * (2 if FAMILIES[name].kind == "c2c" else 1)


@pytest.mark.parametrize("name", ["fft", "ifftn", "dctn", "rfftn"])
def test_overwrite_x_works_in_place_where_scipys_does(name: str, lifts: list[bool]) -> None:
    function = getattr(library("scipy.fft"), name)

    def call() -> np.ndarray:
        x = noise((6, 8), complex if name in ("fft", "ifftn") else float)
        return np.concatenate([function(x, overwrite_x=True).ravel(), x.ravel()])

    assert_alike(*both(call))
    assert lifts == [True]


def test_deprecated_arguments_warn_as_before(lifts: list[bool]) -> None:
    def call() -> list[tuple[type, str]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(2):
                np.fft.rfftn(noise((6, 8), float), (8, 8))
        return [(each.category, str(each.message)) for each in caught]

    wanted, got = both(call)
    assert got == wanted
    assert lifts == [True, True]


def test_convolutions(lifts: list[bool]) -> None:
    signal = library("scipy.signal")
    image, kernel = noise((40, 50), float), noise((7, 9), float)
    for function in (signal.fftconvolve, signal.oaconvolve):
        assert_alike(*both(lambda: function(image, kernel, "same")))  # noqa: B023
    assert lifts == [True] * 6
