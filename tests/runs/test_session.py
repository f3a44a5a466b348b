"""The name of a run's directory, and the warning after a replay."""

from pathlib import Path

import numpy as np
import pytest

from qlinreg import AnnealingRegressor, ReplayWarning
from qlinreg.annealing import SimulatedChip
from qlinreg.annealing.resolve import resolve_sampler
from qlinreg.backends.spectral import SpectralBackend
from qlinreg.runs import compute_digest, open_session


def test_directory_name_does_not_depend_on_the_simulated_chips_class_name():
    def get_directory():
        return open_session("runs", 0, resolve_sampler("pegasus"), []).journal.store.path

    expected = get_directory()
    original_name = SimulatedChip.__name__
    SimulatedChip.__name__ = "Renamed"  # monkeypatch cannot restore a class's __name__.
    try:
        assert get_directory() == expected
    finally:
        SimulatedChip.__name__ = original_name


def test_open_session_finds_a_directory_by_an_overridden_former_identity():
    class RenamedBackend(SpectralBackend):
        def former_identity(self):
            return "previous name"

    directory = Path("runs", compute_digest([0, "previous name", "data"])).absolute()
    directory.mkdir(parents=True)
    assert open_session("runs", 0, RenamedBackend(), ["data"]).journal.store.path == directory
    assert open_session("runs", 0, SpectralBackend(), ["data"]).journal.store.path != directory


def test_replay_warning_is_attributed_to_the_caller():
    model = AnnealingRegressor(rounds=1, random_state=0, run_dir="runs")
    X = np.arange(4.0)[:, None]
    model.fit(X, X[:, 0] ** 2)
    with pytest.warns(ReplayWarning) as records:
        model.fit(X, X[:, 0] ** 2)
    assert [record.filename for record in records] == [__file__]
