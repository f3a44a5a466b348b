"""Circuits that measure traces of functions of rho, from the data's state alone."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.moments import compose_moment
from qlinreg.circuits.state_preparation import prepare_data, prepare_state
from qlinreg.circuits.states import DataState
from qlinreg.circuits.walk import walk_evolution


def build_purity_circuit(data: DataState) -> QuantumCircuit:
    """Build a swap test that measures the purity ``tr(rho**2)`` by Bell measurements.

    rho is the reduced density matrix of the feature qubits of ``data``, which is prepared twice.
    The purity is the mean over shots of -1 to the power of the number of pairs measured as
    singlets.
    """
    width = data.circuit.num_qubits
    circuit = QuantumCircuit(2 * width, 2 * data.features)
    for offset in (0, width):
        circuit.compose(data.circuit, range(offset, offset + width), inplace=True)
    for qubit in range(data.features):
        circuit.cx(qubit, width + qubit)
        circuit.h(qubit)
    circuit.measure(range(data.features), range(data.features))
    circuit.measure(range(width, width + data.features), range(data.features, 2 * data.features))
    return circuit


def score_purity_outcomes(outcomes: np.ndarray, feature_qubits: int) -> np.ndarray:
    """Return -1 for each Bell-measurement outcome with an odd number of singlets, and else 1.

    Pair ``i`` is a singlet if the bits ``i`` and ``i + feature_qubits`` are both 1.
    """
    singlets = outcomes & (outcomes >> feature_qubits)
    return 1.0 - 2.0 * (np.bitwise_count(singlets) % 2)


def build_chebyshev_trace_circuit(data: DataState, degree: int) -> QuantumCircuit:
    """Build a Hadamard test whose mean sign is ``tr(rho T_degree(rho))``, by qubitization.

    rho is the reduced density matrix of the feature qubits of ``data``, and ``T_degree`` is the
    Chebyshev polynomial of the first kind.
    """
    state = prepare_data(data, prepare_state).circuit
    preparation = QuantumCircuit(state.num_qubits + 1)
    preparation.compose(state, range(state.num_qubits), inplace=True)
    preparation.h(state.num_qubits)
    return compose_moment(preparation, data.features, walk_evolution(data, 1, steps=degree), 0.0)
