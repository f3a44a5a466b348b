"""The encoding of states that are given only as circuits. No matrix is ever formed."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits import DataState
from qlinreg.circuits.branches import prepare_branches
from qlinreg.gate.encodings.base import Encoding, Query


class CircuitEncoding(Encoding):
    """An encoding of data, target and row that the user gives as state-preparation circuits.

    The density matrix's spectrum is unknown, so ``eigenvalues`` is only a grid between the user's
    lower and upper ``bounds`` on it.
    """

    data: DataState
    is_standard = False
    is_real = False
    knows_spectrum = False

    def __init__(self, data: DataState, bounds: tuple[float, float], query: Query) -> None:
        lower, upper = _check_bounds(bounds, data.features)
        self.data = data
        self.any_query = query
        self.feature_qubits = data.features
        self.row_qubits = max(data.rows, 1)
        self.eigenvalues = create_spectrum_grid(lower, upper)
        # Keyed by id(query). An entry holds its query, so that the id cannot be reused.
        self._preparations: dict[int, tuple[Query, QuantumCircuit]] = {}
        self.preparation(query)  # Raises if the registers' sizes do not match.

    def preparation(self, query: Query) -> QuantumCircuit:
        if id(query) not in self._preparations:
            circuit = prepare_branches(self.data, query.target, query.row).circuit
            self._preparations[id(query)] = (query, circuit)
        return self._preparations[id(query)][1]


def create_spectrum_grid(lower: float, upper: float) -> np.ndarray:
    """Return descending values that stand in for an unknown spectrum in ``[lower, upper]``."""
    grid = np.append(np.geomspace(lower, upper, 128), np.linspace(lower, upper, 127))
    return np.sort(grid)[::-1]


def _check_bounds(bounds: tuple[float, float], feature_qubits: int) -> tuple[float, float]:
    """Return ``bounds``, the range of a density matrix's nonzero eigenvalues, as floats.

    Raise ``ValueError`` if no density matrix on ``feature_qubits`` qubits can satisfy them.
    """
    try:
        lower, upper = map(float, bounds)
        is_valid = 0 < lower <= upper <= 1
    except TypeError, ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError(
            f"eigenvalues must be (min, max) with 0 < min <= max <= 1, not {bounds!r}. The "
            "eigenvalues of a density matrix sum to 1."
        )
    if upper * 2.0**feature_qubits < 1 - 1e-9:
        raise ValueError(
            f"The upper bound in eigenvalues must be at least {2.0**-feature_qubits:g}, not "
            f"{upper:g}, because the {2**feature_qubits} eigenvalues of the density matrix "
            "sum to 1."
        )
    return lower, upper
