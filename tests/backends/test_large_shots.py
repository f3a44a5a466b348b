import numpy as np
import pytest
from qiskit import QuantumCircuit

from qlinreg.backends import Experiment, Task
from qlinreg.backends.spectral import SpectralBackend

PROBABILITIES = np.array([0.1, 0.2, 0.3, 0.4])


def test_send_draws_multinomial_noise_for_shots_beyond_int64():
    shots = 10**22
    experiment = Experiment(QuantumCircuit(2).copy, 2, closed_form=PROBABILITIES.copy)
    tasks = [Task(experiment, 10)] + [Task(experiment, shots)] * 2000
    small, *results = SpectralBackend().send(tasks, 0, None).result()
    assert sum(small.counts.values()) == 10
    assert sum(results[0].counts.values()) == pytest.approx(shots, rel=1e-14)
    deviations = [(outcomes.dense() - PROBABILITIES) * shots**0.5 for outcomes in results]
    expected = np.diag(PROBABILITIES) - np.outer(PROBABILITIES, PROBABILITIES)
    np.testing.assert_allclose(np.cov(deviations, rowvar=False), expected, atol=0.02)
