import json
import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import fftlift

SEED = int(os.environ.get("FFTLIFT_TEST_SEED", "1"))
COMMAND = os.environ["FFTLIFT_TEST_BUILD"] + "/bin/fftlift"
ON_CUDA = os.environ["FFTLIFT_TEST_DEVICE"] == "cuda"
only_simulated = pytest.mark.skipif(ON_CUDA, reason="it needs the simulated device's faults")
only_on_cuda = pytest.mark.skipif(not ON_CUDA, reason="it needs a GPU")


def noise(shape: Sequence[int], dtype: Any = complex) -> np.ndarray:
    random = np.random.default_rng(SEED)
    values = 20 * random.random(shape) - (0 if np.dtype(dtype).kind == "u" else 9)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return values.astype(dtype)


def both(call: Callable[[], Any]) -> list[Any]:
    """What the call gives or raises, without fftlift and then with it."""
    outcomes = []
    for prepare in (fftlift.uninstall, fftlift.install):
        prepare()
        try:
            outcomes.append(call())
        except Exception as error:
            outcomes.append(error)
    return outcomes


def assert_alike(wanted: Any, got: Any, case: object = "", *, in_order: bool = True) -> None:
    assert type(got) is type(wanted), (case, wanted, got)
    if isinstance(wanted, Exception):
        assert str(got) == str(wanted), case
        return
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), case
    long_axes = [axis for axis, length in enumerate(got.shape) if length > 1]
    orders = [sorted(long_axes, key=lambda i, x=x: abs(x.strides[i])) for x in (wanted, got)]
    assert not in_order or got.size == 0 or orders[0] == orders[1], case
    error = np.linalg.norm((got - wanted).ravel())
    assert error <= 30 * np.finfo(wanted.dtype).eps * (np.linalg.norm(wanted.ravel()) + 20), case


@dataclass
class Finished:
    status: int
    out: str
    err: str
    reports: list[dict[str, Any]]

    def total(self, field: str) -> int:
        return sum(plan[field] for report in self.reports for plan in report["plans"])


def run(
    code: str,
    *arguments: str,
    start: Sequence[str] = (sys.executable, "-m", "fftlift"),
    status: int | None = 0,
    **variables: str,
) -> Finished:
    """Runs the code as a script. A variable's name lacks its FFTLIFT_."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "script.py").write_text(textwrap.dedent(code))
        variables = {f"FFTLIFT_{key}": value for key, value in variables.items()}
        done = subprocess.run(
            [*start, "script.py", *arguments],
            cwd=folder,
            env={**os.environ, "FFTLIFT_REPORT": f"{folder}/%p.json", **variables},
            capture_output=True,
            text=True,
            timeout=280,
            check=False,
        )
        assert status in (None, done.returncode), done.stdout[-4000:] + done.stderr
        reports = [json.loads(path.read_text()) for path in folder.glob("*.json")]
        out, err = (text.replace(name, "") for text in (done.stdout, done.stderr))
        return Finished(done.returncode, out, err, reports)
