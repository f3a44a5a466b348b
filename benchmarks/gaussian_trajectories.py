"""An unbiased reference for a transpiled Givens circuit under Pauli errors, at any width.

Move every Clifford gate to the end of the circuit. Each remaining RZ gate then rotates two Majorana
operators into each other, and each Pauli error negates some of them. So every trajectory is a
fermionic Gaussian state, whose outcome probabilities are determinants of its covariance matrix.
"""

from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from qlinreg.backends.aer.noise_models import READOUT

# Entry (i, j) is 1 if the Pauli operators i and j commute, in the order I, X, Y, Z.
_COMMUTATION_SIGNS = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
_BATCH_SIZE = 2000


class PauliErrors:
    """The Pauli twirl of ``errors``, which keeps the diagonal of each Pauli transfer matrix."""

    def __init__(self, errors):
        self._errors = errors

    def compute_delay_matrix(self, delay, qubit):
        return self._errors.compute_delay_matrix(delay, qubit) * np.eye(4)

    def get_matrix(self, name, qubits):
        matrix = self._errors.get_matrix(name, qubits)
        if matrix is None or name == READOUT:
            return matrix
        return matrix * np.eye(matrix.shape[-1])


class Monomial(NamedTuple):
    """``factor`` times the product of the Majorana operators in ``mask``, in ascending order."""

    factor: complex
    mask: int

    def __matmul__(self, other):
        swap_count = sum((self.mask >> index + 1).bit_count() for index in other.list_indices())
        return Monomial(self.factor * other.factor * (-1) ** swap_count, self.mask ^ other.mask)

    def list_indices(self):
        return [index for index in range(self.mask.bit_length()) if self.mask >> index & 1]

    def orient_pair(self):
        """Return ``(a, b)`` such that this Hermitian monomial is ``-i gamma_a gamma_b``."""
        first, second = self.list_indices()
        return (first, second) if self.factor.imag < 0 else (second, first)


class GaussianCircuit:
    """The rotations and Pauli errors of an ISA circuit of X, SX, RZ and CZ gates on a line.

    Args:
        circuit: A bound, scheduled circuit that measures position ``i`` of the line into bit ``i``.
        errors: Its ``PauliErrors``, with symmetric readout errors.
    """

    def __init__(self, circuit, errors):
        self.qubit_count = circuit.num_qubits
        positions = {
            circuit.find_bit(item.qubits[0]).index: circuit.find_bit(item.clbits[0]).index
            for item in circuit.get_instructions("measure")
        }
        # Each qubit's X and Z, conjugated by the Clifford gates so far. Jordan-Wigner at the start.
        self._z = {qubit: Monomial(-1j, 3 << 2 * index) for qubit, index in positions.items()}
        self._x = {
            qubit: Monomial((-1j) ** index, (2 << 2 * index) - 1)
            for qubit, index in positions.items()
        }
        self.rotations = []
        # Each entry has the number of earlier rotations, a probability and a monomial's mask.
        self.errors = []
        for item in circuit.data:
            qubits = tuple(circuit.find_bit(qubit).index for qubit in item.qubits)
            if item.name == "measure":
                probability = np.squeeze(errors.get_matrix(READOUT, qubits))[1, 0]
                self.errors.append((len(self.rotations), probability, self._x[qubits[0]].mask))
            elif item.name == "delay":
                self._append_errors(errors.compute_delay_matrix(item.operation, qubits[0]), qubits)
            elif item.name != "barrier":
                self._append_gate(item, *qubits)
                self._append_errors(errors.get_matrix(item.name, qubits), qubits)
        line = sorted(positions, key=positions.get)
        self._measured_modes = [mode for qubit in line for mode in self._z[qubit].orient_pair()]

    def sample_probabilities(self, trajectory_count, rng):
        """Estimate the probability that each bit is the only 1, of shape (qubits,).

        The error-free trajectory enters with its exact probability.
        """
        _, probabilities, _ = zip(*self.errors, strict=True)
        # The errors of one gate are drawn independently, which differs only at second order.
        trajectories = [[] for _ in range(trajectory_count)]
        for index, count in enumerate(rng.binomial(trajectory_count, probabilities)):
            for trajectory in rng.choice(trajectory_count, count, replace=False) if count else ():
                trajectories[trajectory].append(self.errors[index])
        # An odd number of Majorana operators leaves an even Hamming weight.
        trajectories = [
            errors
            for errors in trajectories
            if errors and sum(mask.bit_count() for _, _, mask in errors) % 2 == 0
        ]
        total = sum(
            self._compute_probabilities(trajectories[start : start + _BATCH_SIZE]).sum(axis=0)
            for start in range(0, len(trajectories), _BATCH_SIZE)
        )
        error_free = np.prod(1 - np.array(probabilities)) * self._compute_probabilities([[]])[0]
        return error_free + total / trajectory_count

    def _compute_probabilities(self, trajectories):
        mode_count = 2 * self.qubit_count
        errors_by_step = [[] for _ in range(len(self.rotations) + 1)]
        for trajectory, errors in enumerate(trajectories):
            for step, _, mask in errors:
                errors_by_step[step].append((trajectory, Monomial(1, mask).list_indices()))
        # Row k of each trajectory's matrix expands Majorana operator k in the initial ones.
        rows = np.repeat(np.eye(mode_count, dtype=np.float32)[:, None], len(trajectories), axis=1)
        for step, errors in enumerate(errors_by_step):
            for trajectory, modes in errors:
                rows[modes, trajectory] *= -1
            for pair, matrix in self.rotations[step : step + 1]:
                rows[pair] = np.tensordot(matrix, rows[pair], axes=1)
        transforms = rows[self._measured_modes].swapaxes(0, 1)
        vacuum = np.kron(np.eye(self.qubit_count), [[0, 1], [-1, 0]]).astype(np.float32)
        covariances = transforms @ vacuum @ transforms.mT
        signs = np.repeat(1 - 2 * np.eye(self.qubit_count, dtype=np.float32), 2, axis=1)
        determinants = [np.linalg.det((covariances + vacuum * sign) / 2) for sign in signs]
        return np.sqrt(np.abs(determinants), dtype=float).T

    def _append_gate(self, item, qubit, other=None):
        x, z = self._x, self._z
        if item.name == "cz":
            x[qubit] @= z[other]
            x[other] @= z[qubit]
        elif item.name in ("sx", "x"):
            for _ in range(1 if item.name == "sx" else 2):
                z[qubit] = Monomial(1j, 0) @ x[qubit] @ z[qubit]
        elif abs((quarter_turns := item.params[0] * 2 / np.pi) - round(quarter_turns)) < 1e-12:
            for _ in range(round(quarter_turns) % 4):
                x[qubit] = Monomial(-1j, 0) @ x[qubit] @ z[qubit]
        else:
            cosine = np.cos(item.params[0])
            sine = np.sin(item.params[0])
            matrix = np.array([[cosine, -sine], [sine, cosine]], dtype=np.float32)
            self.rotations.append((list(z[qubit].orient_pair()), matrix))

    def _append_errors(self, matrix, qubits):
        if matrix is None:
            return
        signs = reduce(np.kron, [_COMMUTATION_SIGNS] * len(qubits))
        probabilities = signs @ np.diagonal(np.squeeze(matrix)) / len(signs)
        paulis = [(self._x[qubit].mask, self._z[qubit].mask) for qubit in reversed(qubits)]
        masks = product(*[(0, x, x ^ z, z) for x, z in paulis])
        for probability, factors in list(zip(probabilities, masks, strict=True))[1:]:
            mask = reduce(int.__xor__, factors)
            self.errors.append((len(self.rotations), max(probability, 0.0), mask))
