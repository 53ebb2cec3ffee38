"""NumPy's and SciPy's own tests, with each transform of an array sent to the device."""

import importlib.util
import sys

import pytest
from support import ON_CUDA, run

# Each demands equal bits from a call on the device and one that is left to the CPU.
SAME_BITS = [
    "test_fft_inplace_out",  # whose `out` overlaps a part of the input
    "test_irfftn_out_and_s_interaction",  # with `out`, and an earlier axis resized
    "test_array_like",  # on a list: its zeros are compared with no tolerance
    "test_regression_244",  # of SciPy's private function: the same
    "test_multiprocess",  # in a forked child: the same
]
# Each bounds single elements more tightly than cuFFT's rounding, which is relative to the largest.
TOO_TIGHT_FOR_CUFFT = [
    "(test_fft_with_order and fftn-F)",
    "(TestSingleIFFT and test_djbfft)",
]


@pytest.mark.parametrize(("package", "least_calls"), [("numpy.fft", 1000), ("scipy.fft", 5000)])
def test_the_librarys_own_suite(package: str, least_calls: int) -> None:
    pytest.importorskip(package)
    pytest.importorskip("hypothesis")
    if importlib.util.find_spec(package + ".tests") is None:
        pytest.skip(f"the tests of {package} are not installed")
    chosen = " and ".join(f"not {name}" for name in SAME_BITS + TOO_TIGHT_FOR_CUFFT * ON_CUDA)
    pytest_of_it = (sys.executable, "-m", "fftlift", "-m", "pytest", "-q", "--tb=line")
    options = ("--disable-warnings", "-m", "not slow", "-k", chosen, "--pyargs", package)
    done = run("", *options, start=pytest_of_it)
    print(done.out[-200:], done.total("gpu_executes"), "calls on the device", file=sys.stderr)
    assert done.total("gpu_executes") > least_calls
