"""The special cases of Qiskit's ``StatevectorSampler``."""

import pytest
from qiskit.primitives import StatevectorSampler

from qlinreg import QSVTRegressor, SchuldRegressor
from tests.backends.helpers import X, y


def test_seeded_statevector_sampler_draws_independent_shots_per_row():
    model = QSVTRegressor(backend=StatevectorSampler(seed=1), rounds=1, shots=1000).fit(X, y)
    assert len({*model.estimate(X[[0, 0, 0]]).value, *model.estimate(X[:1]).value}) > 2


def test_statevector_sampler_rejects_resets():
    options = {"evolution": "lmr", "copies": 6, "clock_qubits": 2, "rounds": 1}
    with pytest.raises(ValueError, match="wrong for density-matrix exponentiation"):
        SchuldRegressor(backend=StatevectorSampler(), **options).fit(X, y)
