"""What a call of numpy.fft or scipy.fft asks for. The two agree on these arguments' meaning."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Family(NamedTuple):
    kind: str
    is_inverse: bool = False  # so it is the one that is scaled, by default
    words: tuple[str, ...] = ()


_FOURIER = {
    "fft": Family("c2c"),
    "ifft": Family("c2c", True, ("backward",)),
    "rfft": Family("r2c"),
    "irfft": Family("c2r", True, ("preserve",)),
    "hfft": Family("c2r", False, ("preserve", "conjugated")),
    "ihfft": Family("r2c", True, ("conjugated",)),
}
_REAL = {i + kind: Family(kind, i == "i") for kind in ("dct", "dst") for i in ("", "i")}
FAMILIES = {
    **{name + rank: family for name, family in _FOURIER.items() for rank in ("", "2", "n")},
    **{name + rank: family for name, family in _REAL.items() for rank in ("", "n")},
}


@dataclass(frozen=True)
class Request:
    kind: str
    axes: tuple[int, ...]
    lengths: tuple[int, ...]
    words: tuple[str, ...]  # of the problem's notation

    def shape(self, given: tuple[int, ...], *, is_input: bool) -> tuple[int, ...]:
        """Of the output, or of the input once it is cut or padded."""
        shape = list(given)
        for axis, length in zip(self.axes, self.lengths, strict=True):
            shape[axis] = length
        if self.kind == ("c2r" if is_input else "r2c"):
            shape[self.axes[-1]] = self.lengths[-1] // 2 + 1
        return tuple(shape)


def is_sequence(value: object) -> bool:
    """Not an iterator, which could be read only once."""
    return isinstance(value, list | tuple | range) or np.ndim(value) > 0  # type: ignore[arg-type]


def _integers(value: Any) -> list[int] | None:
    if value is None:
        return None
    return [operator.index(each) for each in (value if is_sequence(value) else [value])]


def read_request(family: Family, shape: tuple[int, ...], given: Mapping[str, Any]) -> Request:
    """Raises for most bad arguments and some rare good ones, which the library then judges."""
    is_1d = "axis" in given
    wanted = _integers(given["n" if is_1d else "s"])
    listed = _integers(given["axis" if is_1d else "axes"])
    if listed is None:
        listed = list(range(-len(shape if wanted is None else wanted), 0))
    axes = [range(len(shape))[axis] for axis in listed]
    lengths = [shape[axis] for axis in axes]
    if family.kind == "c2r":
        lengths[-1] = 2 * (lengths[-1] - 1) if wanted is None else 0
    if wanted is not None:
        lengths = [own if n == -1 else n for own, n in zip(lengths, wanted, strict=True)]
    if min([*lengths, *shape]) < 1 or not 0 < len(axes) == len(set(axes)):
        raise ValueError

    kind, words, period = family.kind, list(family.words), math.prod(lengths)
    if "type" in given:
        number = operator.index(given["type"])
        kind += str({2: 3, 3: 2}.get(number, number) if family.is_inverse else number)
        extra = {"dct1": -1, "dst1": 1}.get(kind, 0)
        period = math.prod(2 * (length + extra) for length in lengths)
        orthogonalize = given.get("orthogonalize")
        if given["norm"] == "ortho" if orthogonalize is None else orthogonalize:
            words.append("orthogonal")
    if given["norm"] == "ortho":
        words.append(f"scale={period**-0.5!r}")
    elif (given["norm"] == "forward") != family.is_inverse:
        words.append(f"scale={1 / period!r}")
    return Request(kind, tuple(axes), tuple(lengths), tuple(words))
