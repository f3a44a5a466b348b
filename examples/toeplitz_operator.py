"""A tridiagonal Toeplitz matrix as a block encoding of shifts, solved and then counted at scale."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from scipy.linalg import toeplitz

from qlinreg import circuits, predict_from_block_encoding


def append_controlled_increment(circuit, control, register):
    """Add 1 to ``register``, modulo its size, if ``control`` is 1."""
    for index in reversed(range(len(register))):
        circuit.mcx([control, *register[:index]], register[index])


def build_tridiagonal_encoding(size, diagonal, lower, upper):
    """Encode the tridiagonal matrix of ``2**size`` rows with the given real entries.

    It is a linear combination of the identity and two shifts. The shifts also act on a carry
    qubit, an ancilla, so an entry that would wrap around to a corner leaves the block.
    """
    *register, down, up = range(size + 3)
    coefficients = np.array([diagonal, lower, upper, 0])
    weights = np.sqrt(np.abs(coefficients))
    circuit = QuantumCircuit(size + 3)
    circuit.compose(
        circuits.prepare_state(np.sign(coefficients) * weights), [down, up], inplace=True
    )
    # A decrement is an increment between two complements, so both shifts share one adder.
    circuit.cx(up, [*register, down])
    append_controlled_increment(circuit, down, register)
    circuit.cx(up, [*register, down])
    circuit.compose(circuits.prepare_state(weights).inverse(), [down, up], inplace=True)
    return circuits.BlockEncoding(
        circuit, num_system_qubits=size, subnormalization=np.abs(coefficients).sum()
    )


def build_uniform_state(size):
    circuit = QuantumCircuit(size)
    circuit.h(range(size))
    return circuit


# At any size, the singular values are within |lower| + |upper| of the diagonal entry.
ENTRIES = {"diagonal": 4, "lower": -1.5, "upper": -0.5}
SINGULAR_VALUES = (2, 6)

encoding = build_tridiagonal_encoding(3, **ENTRIES)
matrix = toeplitz([4, -1.5, 0, 0, 0, 0, 0, 0], [4, -0.5, 0, 0, 0, 0, 0, 0])
expected = np.linalg.solve(matrix, np.full(8, 8**-0.5))

first_entry = predict_from_block_encoding(
    encoding, build_uniform_state(3), QuantumCircuit(3), singular_values=SINGULAR_VALUES
)
print(f"x[0] = {first_entry.value.real:.4f}, and NumPy gives {expected[0]:.4f}")

circuit = circuits.build_solution_circuit(encoding, build_uniform_state(3), SINGULAR_VALUES)
amplitudes = Statevector(circuit).data[:8]
solution = circuit.metadata["scale"] * amplitudes.real
print(f"x = {solution.round(4)}, with probability {np.linalg.norm(amplitudes) ** 2:.2f}")

planned = predict_from_block_encoding(
    build_tridiagonal_encoding(40, **ENTRIES),
    build_uniform_state(40),
    QuantumCircuit(40),
    singular_values=SINGULAR_VALUES,
    backend=None,
).resources
print(
    f"2**40 rows: {planned.qubits} qubits, degree {planned.degree}, {planned.two_qubit_gates:,} CX"
)
