"""The unary block encoding: a triangular matrix as a mesh of Givens rotations on a line."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.givens import append_rotations
from qlinreg.circuits.state_preparation import normalize_amplitudes
from qlinreg.errors import TooLargeError

MAX_UNARY_FEATURES = 128
# The subnormalisation exceeds the spectral norm by this factor, since the angles are singular at 1.
_NORM_MARGIN = 1.001


class GivensMesh:
    """An orthogonal map of unary states, one block of which is ``matrix.T / subnormalization``.

    The amplitude for row ``j`` enters on qubit ``2 * j``, and that for the feature
    ``feature_order[i]`` leaves on qubit ``i``. One rotation crosses each row with each feature.

    Args:
        matrix: Real and of shape (rows, features), with no more rows than features. Some order of
            its columns must make it upper triangular.
        spectral_norm: An upper bound on its singular values.

    Raises:
        TooLargeError: If it has more than 128 features.
    """

    def __init__(self, matrix: np.ndarray, spectral_norm: float) -> None:
        self.row_count, self.feature_count = matrix.shape
        if self.feature_count > MAX_UNARY_FEATURES:
            raise TooLargeError(
                f"The unary block encoding takes at most {MAX_UNARY_FEATURES} features, not "
                f"{self.feature_count}. Use the binary one (block_encoding='binary'), whose qubits "
                "grow logarithmically."
            )
        self.num_qubits = self.row_count + self.feature_count
        self.subnormalization = _NORM_MARGIN * spectral_norm
        last_nonzero_rows = ((matrix != 0) * np.arange(self.row_count)[:, None]).max(axis=0)
        self.feature_order = np.argsort(last_nonzero_rows, kind="stable")
        self.block = matrix.T[self.feature_order] / self.subnormalization
        self.input_qubits = range(0, 2 * self.row_count, 2)
        self.output_qubits = range(self.feature_count)

    @cached_property
    def rotations(self) -> list[tuple[int, float]]:
        """The ``(i, angle)`` of each Givens rotation on the qubits ``(i, i + 1)``, layer by layer.

        The first layer has ``row_count`` rotations on disjoint pairs, whose lower qubits are
        ``input_qubits``.
        """
        sines = _solve_sines(self.block)
        return [
            (2 * row + layer, -float(np.arccos(sines[row + layer, row])))
            for layer in range(self.feature_count)
            for row in range(min(self.row_count, self.feature_count - layer))
        ]


def build_unary_encoding(X: ArrayLike) -> QuantumCircuit:
    """Block-encode the triangular factor of ``X`` in the states of Hamming weight 1.

    Let ``X = Q @ R`` be the QR decomposition. The amplitude to go from a single 1 on
    ``input_qubits[j]`` to a single 1 on ``output_qubits[i]`` is ``R[j, i] / subnormalization``.
    ``R`` has the singular values of ``X``, and is ``X`` itself if that is upper triangular. Its
    entries and its spectral norm give the angles, and no singular vector is computed.

    Args:
        X: A real matrix of shape (rows, features).

    Returns:
        A circuit of ``XXPlusYYGate`` on neighbouring qubits. For ``n`` features and at least as
        many rows, it has ``2 n`` qubits and ``n (n + 1) / 2`` gates in ``n`` layers. Its
        ``metadata`` has ``input_qubits``, ``output_qubits`` and ``subnormalization``.

    Raises:
        ValueError: If ``X`` is not a finite real matrix, or is zero.
        TooLargeError: If ``X`` has more than 128 features.

    Example:
        >>> circuit = build_unary_encoding([[3, 1], [0, 2]])
        >>> dict(circuit.count_ops()), circuit.metadata["input_qubits"]
        ({'xx_plus_yy': 3}, [0, 2])
    """
    if np.iscomplexobj(normalize_amplitudes(X, "X", ndim=2)):
        raise ValueError("X is complex, and the unary encoding takes only real matrices.")
    factor = np.linalg.qr(np.real(np.asarray(X)).astype(float), mode="r")
    mesh = GivensMesh(factor, float(np.linalg.norm(factor, 2)))
    circuit = QuantumCircuit(mesh.num_qubits, name="unary_encoding")
    circuit.metadata = {
        "input_qubits": list(mesh.input_qubits),
        "output_qubits": np.argsort(mesh.feature_order).tolist(),
        "subnormalization": mesh.subnormalization,
    }
    append_rotations(circuit, mesh.rotations)
    return circuit


def _solve_sines(block: np.ndarray) -> np.ndarray:
    """Solve for a triangular grid of Givens rotations whose transfer matrix contains ``block``.

    ``block`` is lower triangular, and ``block[row, column]`` is the amplitude from input ``column``
    to output ``row``. One rotation couples each such pair, and the same entry of the result is the
    amplitude that it moves from the input's path to the output's.

    Every output's path meets that of input 0 last, so column 0 alone determines those rotations.
    Undoing them in the other columns leaves the same problem, one column smaller.
    """
    remaining = block.copy()
    sines = np.zeros(block.shape)
    for column in range(block.shape[1]):
        # Input `column` passes through one rotation per row. This is the amplitude that enters the
        # next of them, for a unit amplitude on each of the inputs `column`, `column + 1`, ...
        carried = np.eye(1, block.shape[1] - column)[0]
        for row in range(column, len(block)):
            sine = remaining[row, column] / carried[0]
            cosine = np.sqrt(1 - sine**2)
            incoming = (remaining[row, column:] - sine * carried) / cosine
            carried = sine * incoming - cosine * carried
            remaining[row, column:] = incoming
            sines[row, column] = sine
    return sines
