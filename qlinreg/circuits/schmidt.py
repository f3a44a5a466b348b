"""State preparation from the Schmidt decomposition, with few CX gates.

Each unitary is synthesised only up to a diagonal gate on its input. That diagonal merges into the
preceding unitary, and in the end into the Schmidt coefficients, which may be complex at no cost.
The singular value, cosine-sine and Schur decompositions stay accurate for degenerate spectra.
"""

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import RXGate
from qiskit.quantum_info import Statevector
from qiskit.synthesis import OneQubitEulerDecomposer, TwoQubitWeylDecomposition
from scipy.linalg import cossin, schur

from qlinreg.circuits.multiplexer import MultiplexedRotationGate, build_ry_from_zero
from qlinreg.circuits.state_preparation import count_index_qubits, normalize_amplitudes

type _Synthesis = tuple[QuantumCircuit, np.ndarray]
"""A circuit, and the entries of the diagonal gate that must precede it to give a matrix."""

_YY = np.fliplr(np.diag([-1.0, 1.0, 1.0, -1.0]))
_ZZ_DIAGONAL = np.array([1.0, -1.0, -1.0, 1.0])
_QUARTER_RX = RXGate(np.pi / 2).to_matrix()
_ANGLE_TOLERANCE = 1e-12


def prepare_schmidt_state(amplitudes: ArrayLike | Statevector) -> QuantumCircuit:
    """Prepare ``sum_i a_i |i> / |a|`` from ``|0>`` with few CX gates, global phase included.

    It gives the same state as :func:`prepare_state`. All its angles depend on the amplitudes, so a
    device must transpile each state's circuit anew.

    Args:
        amplitudes: A real or complex vector, which is padded with zeros to a power of two, or a
            ``Statevector``.

    Returns:
        A circuit whose qubit 0 is the lowest bit of ``i``. States of 2, 3, 4, 5 and 6 qubits take
        1, 3, 7, 18 and 44 CX gates. A nearly degenerate state can take a few more, and loses no
        accuracy.

    Raises:
        ValueError: If the vector is zero or not finite.

    Example:
        >>> from qlinreg.circuits import count_gates
        >>> count_gates(prepare_schmidt_state([1, 2j, 3, -4, 5j, 6, 7, 8])).two_qubit_gates
        3
    """
    circuit = _build_state(normalize_amplitudes(amplitudes, "amplitudes", ndim=1))
    circuit.name = "prepare"
    return circuit


def _build_state(state: np.ndarray) -> QuantumCircuit:
    """Prepare the unit vector ``state``, of shape (2**n,).

    The low half of the qubits gets the Schmidt coefficients, CX gates copy their index to the high
    half, and a unitary on each half maps that index to its Schmidt vector.
    """
    num_qubits = count_index_qubits(len(state))
    if num_qubits == 1:
        zero, one = state
        return _synthesize_unitary(np.array([[zero, -one.conjugate()], [one, zero.conjugate()]]))[0]
    low_count = num_qubits // 2
    high_vectors, coefficients, low_vectors = np.linalg.svd(state.reshape(-1, 2**low_count))
    low, low_diagonal = _synthesize_unitary(low_vectors.T)
    high, high_diagonal = _synthesize_unitary(high_vectors, is_top_zero=bool(num_qubits % 2))
    coefficients = coefficients * low_diagonal * high_diagonal[: len(coefficients)]
    circuit = QuantumCircuit(num_qubits)
    circuit.compose(_build_state(coefficients), range(low_count), inplace=True)
    circuit.cx(range(low_count), range(low_count, 2 * low_count))
    circuit.compose(low, range(low_count), inplace=True)
    circuit.compose(high, range(low_count, num_qubits), inplace=True)
    return circuit


def _synthesize_unitary(unitary: np.ndarray, *, is_top_zero: bool = False) -> _Synthesis:
    """Synthesise ``unitary`` up to a diagonal on its input, by quantum Shannon decomposition.

    With ``is_top_zero``, the result holds only for inputs whose highest qubit is 0.
    """
    num_qubits = count_index_qubits(len(unitary))
    circuit = QuantumCircuit(num_qubits)
    if num_qubits == 1:
        _append_single_qubit(circuit, unitary, 0)
        return circuit, np.ones(2)
    if num_qubits == 2:
        return _synthesize_two_qubits(unitary)
    half = len(unitary) // 2
    top = num_qubits - 1
    multiplexer_qubits = [top, *range(top)]
    outputs, half_angles, inputs = cossin(unitary, p=half, q=half, separate=True)
    # The diagonal that the last block leaves acts on the controls of the multiplexer before it, so
    # it commutes with that multiplexer and merges into the first block.
    if is_top_zero:
        last, diagonal = _synthesize_block_diagonal(*outputs)
        first, diagonal = _synthesize_unitary(diagonal[:half, None] * inputs[0])
        circuit.compose(first, range(top), inplace=True)
        circuit.append(build_ry_from_zero(2 * half_angles), multiplexer_qubits)
    else:
        # The multiplexer omits its last CX. The RY gates around it turn that CX into a CZ, which
        # is block diagonal and merges into the last block.
        signs = np.repeat([1, -1], half // 2)
        last, diagonal = _synthesize_block_diagonal(outputs[0], outputs[1] * signs)
        first, diagonal = _synthesize_block_diagonal(*diagonal[:half, None] * np.array(inputs))
        circuit.compose(first, inplace=True)
        circuit.ry(np.pi / 2, top)
        circuit.append(MultiplexedRotationGate(2 * half_angles, closed=False), multiplexer_qubits)
        circuit.ry(-np.pi / 2, top)
    circuit.compose(last, inplace=True)
    return circuit, diagonal


def _synthesize_block_diagonal(zero: np.ndarray, one: np.ndarray) -> _Synthesis:
    """Synthesise the unitaries ``zero`` and ``one``, selected by a new highest qubit.

    They are written as ``V @ D @ W`` and ``V @ conj(D) @ W`` for a diagonal ``D``, which is a
    multiplexed RZ. The input diagonal of the result does not depend on the highest qubit.
    """
    # The Schur vectors of a unitary are its eigenvectors, and stay orthonormal if it is degenerate.
    triangular, vectors = schur(zero @ one.conj().T, output="complex")
    phases = np.angle(triangular.diagonal())
    last, diagonal = _synthesize_unitary(vectors)
    first_matrix = (diagonal * np.exp(0.5j * phases))[:, None] * (vectors.conj().T @ one)
    first, diagonal = _synthesize_unitary(first_matrix)
    top = first.num_qubits
    circuit = QuantumCircuit(top + 1)
    circuit.compose(first, range(top), inplace=True)
    circuit.append(MultiplexedRotationGate(-phases, "z"), [top, *range(top)])
    circuit.compose(last, range(top), inplace=True)
    return circuit, np.tile(diagonal, 2)


def _synthesize_two_qubits(unitary: np.ndarray) -> _Synthesis:
    """Synthesise a 4 x 4 ``unitary`` in two CX gates, up to a ZZ rotation on its input."""
    # A unitary U of determinant 1 needs only two CX gates if the trace of U YY U.T YY is real
    # (Shende, Markov and Bullock). Choose the ZZ rotation that makes it so.
    special = unitary / np.linalg.det(unitary.astype(complex)) ** 0.25
    terms = np.diagonal(_YY @ special.T @ _YY @ special)
    angle = np.arctan2(-terms.sum().imag, (terms @ _ZZ_DIAGONAL).real) / 2
    diagonal = np.exp(-1j * angle * _ZZ_DIAGONAL)
    # With any fidelity, Qiskit would round the unitary to a nearby special case.
    weyl = TwoQubitWeylDecomposition(unitary / diagonal, fidelity=None)
    circuit = QuantumCircuit(2, global_phase=weyl.global_phase)
    # The gates between the single-qubit layers apply exp(i (a XX + b ZZ + c YY)). The quarter RX
    # rotations exchange YY and ZZ.
    for qubit, matrix in enumerate([weyl.K2r, weyl.K2l]):
        _append_single_qubit(circuit, _QUARTER_RX @ matrix, qubit)
    circuit.cx(0, 1)
    circuit.rx(-2 * weyl.a, 0)
    circuit.rz(-2 * weyl.b, 1)
    circuit.cx(0, 1)
    # The ZZ angle is ill-conditioned if a and b are nearly 0, and then leaves a nonzero c.
    if abs(weyl.c) > _ANGLE_TOLERANCE:
        circuit.ryy(-2 * weyl.c, 0, 1)
    for qubit, matrix in enumerate([weyl.K1r, weyl.K1l]):
        _append_single_qubit(circuit, matrix @ _QUARTER_RX.conj().T, qubit)
    return circuit, diagonal


def _append_single_qubit(circuit: QuantumCircuit, unitary: np.ndarray, qubit: int) -> None:
    """Append a 2 x 2 ``unitary`` as a U gate and a global phase."""
    *angles, phase = OneQubitEulerDecomposer("U").angles_and_phase(unitary.astype(complex))
    circuit.u(*angles, qubit)
    circuit.global_phase += phase
