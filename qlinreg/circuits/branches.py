"""The initial state of the Hadamard test, from arrays or from state-preparation circuits."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.counting import translate_to_basis
from qlinreg.circuits.state_preparation import (
    PreparedState,
    StatePreparation,
    as_state_circuit,
    build_preparation,
    count_index_qubits,
    prediction_state,
    prepare_data,
    prepare_state,
)
from qlinreg.circuits.states import Amplitudes, Data, DataState, as_matrix, as_vector


def prepare_branches(
    X: Data, y: Amplitudes, x: Amplitudes, state_preparation: StatePreparation = prepare_state
) -> PreparedState:
    """Build a circuit that prepares ``(|0>|psi_X> + |1>|y>|x>) / sqrt(2)``.

    ``|psi_X>``, ``|y>`` and ``|x>`` are the amplitude encodings of ``X``, ``y`` and ``x``.

    Args:
        X: A matrix of shape (rows, features), or a ``DataState``.
        y: The target: a vector of shape (rows,), or a circuit on the row register.
        x: The row to predict: a vector of shape (features,), or a circuit on the feature register.
        state_preparation: A function from amplitudes to a circuit, used for arrays.

    Returns:
        A circuit on the feature register, the row register and the branch qubit (the Hadamard
        test's ancilla), and the size of the feature register.
    """
    if not any(isinstance(state, QuantumCircuit | DataState) for state in (X, y, x)):
        circuit = build_preparation(state_preparation, prediction_state(X, y, x))
        return PreparedState(circuit, count_index_qubits(np.size(as_vector(x))))
    data = prepare_data(
        X if isinstance(X, QuantumCircuit | DataState) else as_matrix(X), state_preparation
    )
    branch = data.circuit.num_qubits
    target = as_state_circuit(y, state_preparation)
    query = as_state_circuit(x, state_preparation)
    for name, state, expected_qubits, register in (
        ("target", target, branch - data.feature_qubits, "row"),
        ("query", query, data.feature_qubits, "feature"),
    ):
        if state.num_qubits != expected_qubits:
            raise ValueError(
                f"The {name} has {state.num_qubits} qubits, and the data's {register} register "
                f"has {expected_qubits}."
            )
    circuit = QuantumCircuit(branch + 1, name="prepare")
    circuit.h(branch)
    _append_controlled(circuit, data.circuit, other_branch_is_zero=True)
    # Move the state of X to where the ancilla `branch` is 0, and free 1 for y and x.
    circuit.x(branch)
    _append_controlled(circuit, target.tensor(query), other_branch_is_zero=False)
    return PreparedState(circuit, data.feature_qubits)


def _append_controlled(
    circuit: QuantumCircuit, preparation: QuantumCircuit, *, other_branch_is_zero: bool
) -> None:
    """Append ``preparation`` to ``circuit``, controlled by the last qubit of ``circuit``.

    Args:
        other_branch_is_zero: Whether all other qubits are ``|0>`` where the control is 0. A CX
            does not change that state, so the CX gates then need no additional control.
    """
    branch = circuit.num_qubits - 1
    decomposed = translate_to_basis(prepare_state(preparation), ["u", "cx"])
    circuit.p(decomposed.global_phase, branch)
    for instruction in decomposed.data:
        qubits = [decomposed.find_bit(qubit).index for qubit in instruction.qubits]
        if instruction.name == "u":
            circuit.cu(*instruction.params, 0, branch, *qubits)
        elif other_branch_is_zero:
            circuit.cx(*qubits)
        else:
            circuit.ccx(branch, *qubits)
