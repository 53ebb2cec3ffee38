"""Connects fftlift to each library once the program has imported it, and not before: a script may
set variables such as OMP_NUM_THREADS first."""

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Undo = Callable[[], None]

# Each of ours has `connect(module) -> Undo`.
_CONNECTORS = {
    "numpy.fft": "._numpy",
    "scipy.fft": "._scipy",
    "pyfftw": "._pyfftw",
    "multiprocessing.spawn": "._spawn",
}
_undo: dict[str, Undo] = {}


def _connect(name: str) -> None:
    if name not in _undo and _Finder in sys.meta_path:
        _undo[name] = lambda: None
        connector = importlib.import_module(_CONNECTORS[name], __package__)
        _undo[name] = connector.connect(sys.modules[name])


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        if sys.modules.get(self._spec.name) is module:
            _connect(self._spec.name)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _CONNECTORS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(_Finder) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for name in _CONNECTORS:
        if sys.modules.get(name) is not None:
            _connect(name)


def uninstall() -> None:
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
    while _undo:
        _undo.popitem()[1]()
