import pytest

from qlinreg import QuantumEnsembleClassifier, TooLargeError
from tests.gate.helpers import IRIS


def test_ensemble_dry_run_ignores_simulation_time_limit():
    model = QuantumEnsembleClassifier(backend="aer").fit(IRIS[0], IRIS[1] > 1)
    rows = IRIS[0].repeat(20, axis=0)
    with pytest.raises(TooLargeError, match="hours"):
        model.vote(rows)
    assert model.resources(rows).circuits == len(rows)
