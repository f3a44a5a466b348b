"""A device's errors on one or several tiles, as stacks of Pauli transfer matrices (PTMs).

These are the errors of Aer's ``NoiseModel.from_backend``, and the tests check that they agree.
Building Aer's model for each of 20 tiles would take longer than their simulation.
"""

from collections.abc import Callable

import numpy as np
from qiskit.circuit import Delay, Gate
from qiskit.transpiler import InstructionProperties, Target

from qlinreg.backends.aer.noise_models import READOUT
from qlinreg.backends.aer.pauli_transfer import compute_kronecker_product
from qlinreg.backends.relaxation import Relaxation
from qlinreg.backends.scheduling import get_delay_seconds


class TileErrors:
    """The gate, readout and idle errors of a circuit whose qubits are numbered from 0.

    Args:
        target: The device.
        layouts: The physical qubits of each tile, of shape (tiles, qubits), which gives every
            matrix a leading axis for the tiles. Or those of a single tile, of shape (qubits,).
    """

    def __init__(self, target: Target, layouts: np.ndarray) -> None:
        self._target = target
        self._layouts = layouts
        self._relaxation = Relaxation.from_target(target)
        self._matrices: dict[tuple[str, tuple[int, ...]], np.ndarray | None] = {}
        self._delay_matrices: dict[tuple[float, int], np.ndarray] = {}

    def compute_delay_matrix(self, delay: Delay, qubit: int) -> np.ndarray:
        """Return the PTMs of ``delay`` on ``qubit``, of shape (..., 4, 4)."""
        key = (get_delay_seconds(delay, self._target.dt), qubit)
        if key not in self._delay_matrices:
            self._delay_matrices[key] = self._compute_relaxation(*key)
        return self._delay_matrices[key]

    def get_matrix(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        """Return each tile's matrix of an instruction's error, as ``ErrorMatrices`` does."""
        if (name, qubits) not in self._matrices:
            self._matrices[name, qubits] = self._compute_matrix(name, qubits)
        return self._matrices[name, qubits]

    def _compute_matrix(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        if name == "measure":  # The readout error includes the relaxation during a measurement.
            return None
        if name == READOUT:
            return self._read_properties("measure", qubits, _create_confusion_matrix)
        seconds = self._read_properties(name, qubits, lambda gate: gate.duration or 0.0)
        relaxation = self._compute_relaxation(seconds, qubits[0])
        for qubit in qubits[1:]:
            higher = self._compute_relaxation(seconds, qubit)
            relaxation = compute_kronecker_product(higher, relaxation)
        if not isinstance(self._target.operation_from_name(name), Gate):
            return relaxation
        errors = self._read_properties(name, qubits, lambda gate: gate.error or 0.0)
        if not (seconds.any() or errors.any()):
            return None
        return _add_depolarization(relaxation, errors, 2 ** len(qubits))

    def _compute_relaxation(self, seconds: float | np.ndarray, qubit: int) -> np.ndarray:
        return self._relaxation.compute_transfer_matrices(seconds, self._layouts[..., qubit])

    def _read_properties(
        self, name: str, qubits: tuple[int, ...], read: Callable[[InstructionProperties], object]
    ) -> np.ndarray:
        """Apply ``read`` to the calibration data of an instruction on each tile."""

        def read_tile(operands: np.ndarray) -> object:
            return read(self._target[name].get(tuple(operands.tolist())) or InstructionProperties())

        return np.apply_along_axis(read_tile, -1, self._layouts[..., qubits])


def _create_confusion_matrix(properties: InstructionProperties) -> list[list[float]]:
    """Return ``P(reported bit = row | true bit = column)`` for a measurement."""
    false_one = getattr(properties, "prob_meas1_prep0", properties.error or 0.0)
    false_zero = getattr(properties, "prob_meas0_prep1", properties.error or 0.0)
    return [[1 - false_one, false_zero], [false_one, 1 - false_zero]]


def _add_depolarization(relaxation: np.ndarray, errors: np.ndarray, dimension: int) -> np.ndarray:
    """Precede ``relaxation`` by the depolarisation that raises its infidelity to ``errors``."""
    process_fidelity = np.trace(relaxation, axis1=-2, axis2=-1) / dimension**2
    fidelity = (dimension * process_fidelity + 1) / (dimension + 1)
    excess = np.maximum(np.minimum(errors, dimension / (dimension + 1)) - (1 - fidelity), 0.0)
    strength = dimension * excess / np.maximum(dimension * fidelity - 1, 1e-300)
    matrices = relaxation.copy()
    matrices[..., 1:] *= (
        1 - np.minimum(strength, dimension**2 / (dimension**2 - 1))[..., None, None]
    )
    return matrices
