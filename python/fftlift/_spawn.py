"""Installs fftlift in the children that multiprocessing starts afresh."""

from pathlib import Path
from typing import Any

from ._imports import Undo

# A child gets its parent's sys.path only after it has unpickled this.
_INSTALL = "import sys; sys.path.append(folder); import fftlift; fftlift.install()"


class _Installer:
    def __reduce__(self) -> tuple[object, ...]:
        return exec, (_INSTALL, {"folder": str(Path(__file__).parents[1])})


def connect(spawn: Any) -> Undo:
    original = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: {**original(name), "fftlift": _Installer()}
    return lambda: setattr(spawn, "get_preparation_data", original)
