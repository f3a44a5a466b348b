import numpy as np
import pytest
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.quantum_info import Operator, Statevector

from qlinreg.circuits import (
    exact_evolution,
    inverted_state,
    lmr_evolution,
    lower,
    prediction_circuit,
    prepare_state,
    walk_evolution,
)
from qlinreg.circuits.lowering import get_preparation_angles, parameterize_preparations
from qlinreg.errors import TooLargeError

CLIFFORD_T_BASIS = ["h", "s", "t", "cx"]


def test_parameterize_preparations_binds_angles_of_another_state():
    first, second = (prepare_state(values) for values in (np.ones(16), np.arange(16)))
    bound = parameterize_preparations(first).assign_parameters(get_preparation_angles(second))
    assert Statevector(bound) == Statevector(second)


def test_lower_emits_only_u_cx_reset_and_measure():
    X = [[1, 2, 0], [0, 1, 1]]
    table = np.arange(8.0)
    forward, backward = (lmr_evolution(X, time, 2, copies=3) for time in (1.0, -1.0))
    circuits = [inverted_state(X, forward, 2, table, undo=backward)] + [
        prediction_circuit(X, [1, 2], [1, 0, -1], evolution, 2, table=table)
        for evolution in (forward, exact_evolution(X, 1.0, 2), walk_evolution(X, 2))
    ]
    names = set().union(*(lower(circuit).count_ops() for circuit in circuits))
    assert names == {"u", "cx", "reset", "measure"}


@pytest.mark.parametrize("tol", [1e-2, 1e-7])
def test_lower_meets_tol_in_clifford_t_basis_without_wasting_it(tol):
    circuit = exact_evolution([[1, 2], [0.3, -1]], 1.0, 1)
    lowered = lower(circuit, CLIFFORD_T_BASIS, tol=tol)
    assert set(lowered.count_ops()) == set(CLIFFORD_T_BASIS)
    assert tol / 1000 < np.linalg.norm(Operator(lowered).data - Operator(circuit).data, 2) <= tol


def test_lower_keeps_clifford_t_circuit_exact_at_any_tol():
    circuit = walk_evolution(np.eye(2), 1)
    assert Operator(lower(circuit, CLIFFORD_T_BASIS, tol=0.1)) == Operator(circuit)


def test_lower_rejects_what_clifford_t_synthesis_cannot_handle():
    X = [[1, 2], [0.3, -1]]
    with pytest.raises(ValueError, match="unbound parameters such as time"):
        lower(exact_evolution(X, Parameter("time"), 1), CLIFFORD_T_BASIS)
    loop = QuantumCircuit(1)
    with loop.for_loop(range(3)) as counter:
        loop.rx(0.3 * counter, 0)
    with pytest.raises(ValueError, match="unroll any for_loop"):
        lower(loop, CLIFFORD_T_BASIS)
    with pytest.raises(TooLargeError, match="T gates"):
        lower(lmr_evolution(X, 1.0, copies=10**5), CLIFFORD_T_BASIS)
    with pytest.raises(ValueError, match="tol must be"):
        lower(prepare_state([1, 2]), CLIFFORD_T_BASIS, tol=0)
