"""Step 3 of Schuld et al.: a function of the eigenvalue, encoded in a flag qubit's amplitude."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit, QuantumRegister

from qlinreg.circuits.multiplexer import MultiplexedRotationGate
from qlinreg.circuits.state_preparation import normalize_amplitudes


def eigenvalue_inversion(table: ArrayLike, *, branched: bool = False) -> QuantumCircuit:
    """Build the rotation that gives a flag qubit's ``|1>`` the amplitude ``table[k] / max|table|``.

    ``k`` is the integer in the clock, which is the phase register of phase estimation.
    Qubit order: the flag, then the clock.

    Args:
        table: The filter function: a real value of either sign for each of the ``2**n`` values
            of the clock.
        branched: Whether to add a last qubit, the ancilla of a Hadamard test (the branch qubit).
            Where it is 1, the flag is rotated to ``|1>`` for every ``k``.

    Returns:
        An unmeasured circuit on ``1 + n + branched`` qubits.

    Raises:
        ValueError: If ``table`` is complex or zero, or its length is not a power of two.
    """
    values = normalize_amplitudes(table, "table", ndim=1)
    if np.iscomplexobj(values):
        raise ValueError("table must be real, but has complex values.")
    if len(values) != np.size(table):
        raise ValueError(
            f"table needs 2, 4, 8, ... values, one per clock outcome, not {np.size(table)}."
        )
    angles = 2 * np.arcsin(values / np.abs(values).max())
    registers = [QuantumRegister(1, "flag"), QuantumRegister(len(values).bit_length() - 1, "clock")]
    if branched:
        angles = np.concatenate([angles, np.full_like(angles, np.pi)])
        registers.append(QuantumRegister(1, "branch"))
    circuit = QuantumCircuit(*registers, name="inversion")
    circuit.append(MultiplexedRotationGate(angles), circuit.qubits)
    return circuit
