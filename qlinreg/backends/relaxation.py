"""Thermal relaxation of idle qubits, as in Aer's device noise models at zero temperature."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from qiskit.circuit import Delay
from qiskit.transpiler import Target
from qiskit_aer.noise import RelaxationNoisePass

from qlinreg.backends.scheduling import get_delay_seconds


@dataclass(frozen=True, eq=False)
class Relaxation:
    """The relaxation times of a device's qubits.

    Attributes:
        t1: The T1 times in seconds, of shape (qubits,). Infinite where the device has none.
        t2: The T2 times in the same form, each at most ``2 * t1``.
        dt: The device's time step in seconds.
    """

    t1: np.ndarray
    t2: np.ndarray
    dt: float | None

    @classmethod
    def from_target(cls, target: Target) -> Self:
        """Read the relaxation times from the target's qubit properties."""
        properties = target.qubit_properties or [None] * target.num_qubits
        t1 = np.array([getattr(qubit, "t1", None) or np.inf for qubit in properties])
        t2 = np.array([getattr(qubit, "t2", None) or np.inf for qubit in properties])
        return cls(t1, np.minimum(t2, 2 * t1), target.dt)

    @property
    def error_rates(self) -> np.ndarray:
        """Each qubit's process infidelity per second of idle time, to first order."""
        return 1 / (4 * self.t1) + 1 / (2 * self.t2)

    def compute_transfer_matrix(self, delay: Delay, qubit: int) -> np.ndarray:
        """Return the Pauli transfer matrix of ``delay`` on ``qubit``, of shape (4, 4)."""
        return self.compute_transfer_matrices(get_delay_seconds(delay, self.dt), qubit)

    def compute_transfer_matrices(
        self, seconds: float | np.ndarray, qubits: int | np.ndarray
    ) -> np.ndarray:
        """Return the Pauli transfer matrix of T1 and T2 relaxation for each of ``qubits``.

        ``seconds`` is the idle time. The result has shape ``(*np.shape(qubits), 4, 4)``.
        """
        coherence = np.exp(-seconds / self.t2[qubits])
        population = np.exp(-seconds / self.t1[qubits])
        matrices = np.zeros((*np.shape(qubits), 4, 4))
        matrices[..., 0, 0] = 1
        matrices[..., 1, 1] = coherence
        matrices[..., 2, 2] = coherence
        matrices[..., 3, 3] = population
        matrices[..., 3, 0] = 1 - population
        return matrices

    def create_noise_pass(self) -> RelaxationNoisePass:
        """Return Aer's transpiler pass that adds T1 and T2 relaxation noise to each delay."""
        return RelaxationNoisePass(self.t1.tolist(), self.t2.tolist(), self.dt, op_types=Delay)
