"""NumPy's and SciPy's own tests, with each transform of an array sent to the device."""

import importlib.util
import sys

import pytest
from support import run

# Each demands the bits of the CPU's algorithm, which docs/python.md explains.
SAME_BITS = ["test_nothing"]


@pytest.mark.parametrize(("package", "least_calls"), [("numpy.fft", 1000), ("scipy.fft", 5000)])
def test_the_librarys_own_suite(package: str, least_calls: int) -> None:
    pytest.importorskip(package)
    pytest.importorskip("hypothesis")
    if importlib.util.find_spec(package + ".tests") is None:
        pytest.skip(f"the tests of {package} are not installed")
    chosen = " and ".join(f"not {name}" for name in SAME_BITS)
    code = f"""
        import sys, pytest
        sys.exit(pytest.main(["-q", "--tb=short", "-m", "not slow", "-k", {chosen!r}, "--pyargs", {package!r}]))
    """
    done = run(code)
    print(done.out[-200:], done.total("gpu_executes"), "calls on the device", file=sys.stderr)
    assert done.total("gpu_executes") > least_calls
