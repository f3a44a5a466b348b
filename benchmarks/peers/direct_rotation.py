"""A control: given the singular vectors, one multiplexed rotation inverts the matrix."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UCRYGate
from qiskit.quantum_info import Statevector

from .problem import Candidate, LinearSystem, SimulationResult, count_resources


def generate_candidates(system: LinearSystem, tol: float) -> Iterator[Candidate]:
    """Yield one circuit. As with `evolution="exact"`, the changes of basis are classical."""
    left, singular_values, right = np.linalg.svd(system.matrix)
    circuit = QuantumCircuit(system.qubits + 1)
    circuit.prepare_state(system.rhs @ left, range(system.qubits))
    angles = 2 * np.arccos(singular_values[-1] / singular_values)
    circuit.append(UCRYGate(list(angles)), [system.qubits, *range(system.qubits)])
    amplitudes = Statevector(circuit).data[: len(singular_values)] @ right
    yield Candidate(
        "no clock", partial(SimulationResult, amplitudes, partial(count_resources, circuit))
    )
