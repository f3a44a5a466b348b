import numpy as np
import pytest
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_ibm_runtime.fake_provider import FakeGuadalupeV2

from qlinreg import QSVTRegressor
from tests.gate.helpers import IRIS, create_depolarizing_simulator, parametrize_regressors


@parametrize_regressors
@pytest.mark.parametrize("rate", [0.001, 0.1])
def test_error_forecast_follows_custom_noise_model(regressor, rate):
    model = regressor(backend=create_depolarizing_simulator(rate), rounds=1, shots=5000)
    errors = [model.set_params(random_state=seed).fit(*IRIS).raw_error_ for seed in range(4)]
    measured = np.sqrt(np.mean(np.square(errors)))
    budget = model.error_budget()
    assert measured / 3 < model.resources(*IRIS).error < 3 * measured
    assert budget.total == pytest.approx(model.resources(*IRIS).error)
    assert budget.device > 0 < model.resources(*IRIS).simulation_seconds


def test_error_forecast_follows_pass_manager():
    device = FakeGuadalupeV2()
    scattered = generate_preset_pass_manager(
        0, device, initial_layout=[0, 15, 9], seed_transpiler=0
    )
    model = QSVTRegressor(
        backend=device, block_encoding="binary", degree=19, rounds=1, shots=20_000
    )
    preset = model.resources(*IRIS)
    custom = model.set_params(pass_manager=scattered).resources(*IRIS)
    assert custom.two_qubit_gates > 2 * preset.two_qubit_gates
    assert custom.error > 1.5 * preset.error
