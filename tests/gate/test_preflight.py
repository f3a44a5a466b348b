import numpy as np
import pytest
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qlinreg import QSVTRegressor, SchuldRegressor, SimulatedDevice
from qlinreg.backends.scheduling import find_active_qubits
from tests.problems import load_workload
from tests.simulation import simulate_lowered_circuit

X, y = load_workload("iris-2")


@pytest.mark.parametrize(
    ("model", "snapshot"),
    [
        (QSVTRegressor(degree=3, block_encoding="binary"), "fake_guadalupe"),
        (QSVTRegressor(degree=3, block_encoding="unary"), "fake_guadalupe"),
        (SchuldRegressor(clock_qubits=2), "fake_manila"),
    ],
)
def test_transpile_circuits_returns_what_the_first_round_runs(model, snapshot):
    device = SimulatedDevice(snapshot, noise=0.2)
    model.set_params(backend=device, rounds=1, shots=2000, random_state=0)
    circuits = model.transpile_circuits(X, y)
    forecast = model.resources(X, y)
    assert not hasattr(model, "coef_")
    validate_isa_circuits(circuits, device.target)

    first_round = model.fit(X, y).history_[0]
    assert circuits == [outcomes.circuit for outcomes in first_round.outcomes]
    circuit = circuits[0]
    qubits = {circuit.find_bit(qubit).index for qubit in find_active_qubits(circuit)}
    assert forecast.physical_qubits == tuple(sorted(qubits))
    assert forecast.circuit_seconds == pytest.approx(circuit.estimate_duration(device.target))
    acceptance = first_round.cost.get("acceptance", 1)
    assert forecast.forecast_acceptance == pytest.approx(acceptance, abs=0.05)
    assert 0.5 < forecast.forecast_damping < 1


def test_transpile_circuits_covers_each_target_with_weights():
    model = QSVTRegressor(backend="aer", degree=3, rounds=1)
    circuits = model.transpile_circuits(X, np.column_stack([X[:, 0], np.ones(len(y)), y]))
    assert len(circuits) == 2
    outcomes = model.fit(X, y).history_[0].outcomes[0]
    np.testing.assert_allclose(simulate_lowered_circuit(circuits[1]), outcomes.dense(), atol=1e-9)
    resources = model.resources()
    assert resources.physical_qubits is resources.forecast_damping is None


def test_transpile_prediction_rejects_several_targets():
    with pytest.raises(ValueError, match="y has 2 targets"):
        QSVTRegressor().transpile_prediction(X[0], X, X)
