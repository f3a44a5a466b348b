"""The scaling of a snapshot's errors."""

import numpy as np
import pytest

from qlinreg import QSVTRegressor, SimulatedDevice
from tests.backends.helpers import X, y


def measure_damping(backend):
    model = QSVTRegressor(backend=backend, degree=9, rounds=1, shots=50_000, random_state=0)
    return model.fit(X, y).history_[0].cost.get("damping", 1)


def test_simulated_device_scales_the_snapshots_errors():
    damping = {noise: measure_damping(SimulatedDevice("fake_manila", noise)) for noise in (0, 1, 3)}
    assert damping[0] == pytest.approx(1, abs=0.02)
    assert damping[1] == pytest.approx(measure_damping("fake_manila"), abs=0.02)
    assert np.log(damping[3]) / np.log(damping[1]) == pytest.approx(3, rel=0.3)
