import random
import sys
from typing import Any

import numpy as np
import pytest
from support import COMMAND, SEED, assert_alike, both, noise, run

import fftlift

pyfftw = pytest.importorskip("pyfftw")

KINDS = [f"FFTW_R{parity}DFT{shifts}" for parity in "EO" for shifts in ("00", "01", "10", "11")]


def test_drawn_objects(lifts: list[bool]) -> None:
    dice = random.Random(SEED)

    def call(shape: list[int], axes: list[int], scheme: str, real: str, direction: Any) -> Any:
        half = [n // 2 + 1 if axis == axes[-1] else n for axis, n in enumerate(shape)]
        sides = {"r": (shape, real), "c": (shape, real.upper()), "h": (half, real.upper())}
        source, target = (np.zeros(*sides[side], order="F") for side in scheme[:2])
        target = source if scheme.endswith("in place") else target
        fftw = pyfftw.FFTW(source, target, axes, direction, ["FFTW_ESTIMATE"])
        source[...] = noise(source.shape, source.dtype)
        return fftw().copy()

    cases = 60
    for _ in range(cases):
        shape = [dice.choice([2, 3, 8, 9, 12]) for _ in range(dice.randint(1, 3))]
        axes = dice.sample(range(len(shape)), dice.randint(1, len(shape)))
        scheme, direction = dice.choice(
            [
                ("cc", "FFTW_FORWARD"),
                ("cc in place", "FFTW_BACKWARD"),
                ("rh", "FFTW_FORWARD"),
                ("hr", "FFTW_BACKWARD"),
                ("rr", dice.choices(KINDS, k=len(axes))),
            ]
        )
        case = (shape, axes, scheme, dice.choice("fd"), direction)
        assert_alike(*both(lambda: call(*case)), case)  # noqa: B023
    assert lifts == [True] * cases


def test_builders_interfaces_and_new_arrays(lifts: list[bool]) -> None:
    a = noise((6, 8))
    for call in (
        lambda: pyfftw.builders.fft2(a)(2 * a),
        lambda: pyfftw.builders.ifftn(a, (8, 7), norm="ortho")(),
        lambda: pyfftw.interfaces.numpy_fft.rfftn(a.real),
        lambda: pyfftw.interfaces.numpy_fft.irfft(a, 20),
    ):
        assert_alike(*both(call))
    assert lifts == [True] * 4


def test_its_classes_stay_related(lifts: list[bool]) -> None:
    a = noise((6, 8))
    earlier = pyfftw.builders.fft(a)
    fftlift.install()

    class Own(pyfftw.FFTW):
        pass

    later = pyfftw.builders.fft(a)
    assert all(isinstance(x, pyfftw.FFTW) for x in (earlier, later, pyfftw.builders.fft(a, 9)))
    assert not isinstance(later, Own)
    Own(a, a.copy())()
    fftlift.uninstall()
    later()
    assert lifts == [True]


def test_a_call_counts_once_whichever_fftw_is_inside() -> None:
    code = """
        import numpy, pyfftw
        fftw = pyfftw.builders.ifft2(numpy.ones((32, 32), complex), overwrite_input=True)
        print(fftw()[0, 0].real.round(9))
    """
    start = [COMMAND, "run", "--verify", "--", sys.executable, "-m", "fftlift"]
    for mode, on_gpu in (("gpu", 1), ("auto", 0)):
        done = run(code, start=start, status=0 if on_gpu else 4, MODE=mode)
        assert (done.out, done.total("executes"), done.total("gpu_executes")) == (
            "1.0\n",
            1,
            on_gpu,
        )
