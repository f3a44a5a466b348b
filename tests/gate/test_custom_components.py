"""A user's evolution, table or state preparation runs, and its faults appear in the raw error."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import HamiltonianGate, StatePreparation

from qlinreg import SchuldRegressor
from qlinreg.circuits import controlled_powers, density_matrix, exact_evolution, lower
from qlinreg.gate import Evolution, ExactEvolution
from tests.gate.helpers import IRIS, prepare_with_flipped_branch
from tests.problems import compute_relative_error

X, y = IRIS


def compute_raw_error(**options):
    return compute_relative_error(SchuldRegressor(rounds=1, tol=1e-3, **options).fit(X, y), X, y)


class HamiltonianEvolution(Evolution):
    def circuit(self, X, time, controls):
        return controlled_powers(lambda t: HamiltonianGate(density_matrix(X), -t), time, controls)


class HalfTimeEvolution(ExactEvolution):
    def circuit(self, X, time, controls):
        return exact_evolution(X, time / 2, controls)


def prepare_with_initialize(amplitudes):
    circuit = QuantumCircuit(len(amplitudes).bit_length() - 1)
    circuit.initialize(amplitudes)
    return circuit


@pytest.mark.parametrize(
    "options",
    [
        {"evolution": HamiltonianEvolution()},
        {"evolution": exact_evolution},
        {"table": lambda eigenvalue: 1 / eigenvalue},
        {"state_preparation": prepare_with_initialize},
        {"state_preparation": StatePreparation, "evolution": "walk"},
        {"state_preparation": prepare_with_initialize, "evolution": "lmr"},
    ],
)
def test_correct_component_meets_tolerance_on_aer(options):
    model = SchuldRegressor(rounds=1, tol=1e-2, **options).fit(X, y)
    assert compute_relative_error(model, X, y) < 1e-2
    assert model.backend_ == "aer"
    if options.get("evolution") != "lmr":
        gate_count = lower(model.circuit(X[0])).count_ops()["cx"]
        assert model.resources().two_qubit_gates == gate_count


def test_raw_error_reveals_flipped_sign():
    assert compute_raw_error(state_preparation=prepare_with_flipped_branch) == pytest.approx(
        2, abs=1e-3
    )


def test_raw_error_reveals_halved_evolution_time():
    assert compute_raw_error(evolution=HalfTimeEvolution()) > 0.9


def test_constant_table_has_large_raw_error_and_refines_as_steepest_descent():
    assert compute_raw_error(table=np.ones_like) > 0.25
    assert SchuldRegressor(table=np.ones_like, tol=1e-4).fit(X, y).n_iter_ == 8


@pytest.mark.parametrize(
    "options", [{"evolution": HalfTimeEvolution()}, {"state_preparation": prepare_with_initialize}]
)
def test_spectral_backend_rejects_custom_component(options):
    with pytest.raises(ValueError, match="no closed form"):
        compute_raw_error(backend="spectral", **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"state_preparation": lambda amplitudes: QuantumCircuit(1)}, "circuit on 3 qubits"),
        ({"evolution": lambda X, time, controls: QuantumCircuit(controls)}, "feature qubits"),
        ({"table": lambda eigenvalues: [1, 2, 3]}, "one value for each"),
        ({"table": lambda eigenvalues: np.log(eigenvalues - 0.5)}, "not finite"),
    ],
)
def test_component_with_invalid_result_raises_with_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        compute_raw_error(**options)
