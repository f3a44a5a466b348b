"""The choice of physical qubits."""

import numpy as np
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_ibm_runtime.fake_provider import FakeKingston

from qlinreg import QSVTRegressor
from qlinreg.backends.error_rates import compute_signal
from tests.problems import load_workload


def test_idle_aware_layout_has_fewer_errors_than_qiskits_layout():
    device = FakeKingston()
    model = QSVTRegressor(
        backend=device, degree=9, rounds=1, shots=10**6, tile_count=1, random_state=0
    )
    data = load_workload("diabetes-4")
    qiskit_preset = generate_preset_pass_manager(3, device, seed_transpiler=0)
    forecasts = []
    dampings = []
    for pass_manager in (None, qiskit_preset):
        first_round = model.set_params(pass_manager=pass_manager).fit(*data).history_[0]
        forecasts.append(compute_signal(device.target, first_round.outcomes[0].circuit))
        dampings.append(first_round.cost["damping"])
    assert dampings[0] > 1.3 * dampings[1]
    np.testing.assert_allclose(forecasts, dampings, rtol=0.4)
