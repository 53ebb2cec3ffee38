"""Runs the large transforms of numpy.fft, scipy.fft and pyFFTW on NVIDIA GPUs.

Use `python -m fftlift script.py`, or call `install()`, or `%load_ext fftlift` in IPython.
Importing this package imports none of those libraries.
"""

from . import _imports, _library
from ._scipy_backend import scipy_backend

__all__ = ["install", "scipy_backend", "uninstall"]


def install() -> None:
    """Lets fftlift see the transforms, also of libraries that are imported later.

    Calling it again does nothing.
    """
    _library.load()
    _imports.install()


def uninstall() -> None:
    """Leaves all transforms to their libraries again. Earlier results stay valid."""
    _imports.uninstall()


def load_ipython_extension(_shell: object) -> None:
    install()


def unload_ipython_extension(_shell: object) -> None:
    uninstall()
