import pytest

from qlinreg import SchuldRegressor
from qlinreg.circuits import lower
from tests.problems import compute_relative_error, load_workload


@pytest.mark.parametrize(
    ("name", "max_gates", "max_clock_qubits"),
    [("iris-2", 29, 6), ("diabetes-4", 30, 4), ("diabetes", 275, 11)],
)
def test_planned_clock_meets_tolerance_within_gate_limit(name, max_gates, max_clock_qubits):
    X, y = load_workload(name)
    model = SchuldRegressor(rounds=1, tol=1e-3, backend="aer").fit(X, y)
    assert compute_relative_error(model, X, y) < 1e-3
    assert model.resources().clock_qubits <= max_clock_qubits
    assert lower(model.circuit(X[0])).count_ops()["cx"] <= max_gates
