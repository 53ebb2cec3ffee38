"""`run` beside this file sets up the environment, with mode gpu."""

from collections.abc import Iterator

import pytest

import fftlift
from fftlift._plan import Plan


@pytest.fixture
def lifts(monkeypatch: pytest.MonkeyPatch) -> Iterator[list[bool]]:
    """Whether each call that was given to the device ran there."""
    outcomes: list[bool] = []
    lift = Plan.lift

    def noting(*call: object) -> bool:
        outcomes.append(lift(*call))
        return outcomes[-1]

    monkeypatch.setattr(Plan, "lift", noting)
    yield outcomes
    fftlift.uninstall()
