"""Step 4 of Schuld et al.: the Hadamard test, which measures a signed overlap of two states."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ClassicalRegister, QuantumCircuit, QuantumRegister

from qlinreg._utils.validation import check_count


def interference_readout(others: int = 0) -> QuantumCircuit:
    """Build the measurement of a Hadamard test: qubit 0 in the X basis, the others in the Z basis.

    On ``(|0>|a> + |1>|b>) / sqrt(2)`` the mean of ``(-1)**bit0`` is ``Re <a|b>``.
    Qubit ``i`` is measured into bit ``i`` of one register, ``meas``.

    Args:
        others: The number of measured qubits besides qubit 0, the test's ancilla.

    Returns:
        A circuit on ``1 + others`` qubits and bits.

    Raises:
        ValueError: If ``others`` is not a non-negative integer.
    """
    others = check_count("others", others, 0, optional=False)
    qubits = QuantumRegister(1 + others, "q")
    bits = ClassicalRegister(1 + others, "meas")
    circuit = QuantumCircuit(qubits, bits, name="readout")
    circuit.h(0)
    circuit.measure(qubits, bits)
    return circuit


def readout_scores(weights: ArrayLike) -> np.ndarray:
    """Compute the value ``(-1)**bit0 * weights[other bits]`` of each outcome of a Hadamard test.

    The mean of this value, the outcome's score, over the shots estimates a weighted overlap.

    Args:
        weights: A weight for each value of the other bits, of shape (2**others,).

    Returns:
        The scores, indexed by the outcome as an integer, of shape (2**(others + 1),).

    Example:
        >>> readout_scores([2, 5]).tolist()
        [2.0, -2.0, 5.0, -5.0]
    """
    return np.outer(np.asarray(weights), [1.0, -1.0]).ravel()


def compute_hadamard_test_probabilities(
    first_squared_norm: np.ndarray, second_squared_norm: np.ndarray, overlap: np.ndarray
) -> np.ndarray:
    """Compute the probabilities of measuring 0 and 1 in a Hadamard test of ``|a>`` and ``|b>``.

    The arguments are ``<a|a>``, ``<b|b>`` and ``Re <a|b>``, as arrays of one shape. The result has
    an additional last axis of length 2.
    """
    norm_sum = first_squared_norm + second_squared_norm
    return (norm_sum[..., None] + np.multiply.outer(overlap, [2, -2])) / 4
