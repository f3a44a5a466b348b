"""Fixed-point amplitude amplification (Yoder, Low and Chuang, Phys. Rev. Lett. 113, 210501).

Grover's iteration overshoots unless the initial success probability is known. This sequence needs
only a lower bound on it, and the result stays above its goal for every larger value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, override

import numpy as np
from qiskit.circuit import QuantumCircuit, Qubit

from qlinreg.circuits.diagonal import ZeroPhaseGate
from qlinreg.circuits.phase_sequence import PhaseSequenceGate
from qlinreg.errors import TooLargeError

# Up to this width, a table of phases takes fewer CX gates than Qiskit's multi-controlled phase.
_MAX_PHASE_TABLE_QUBITS = 7
_MAX_UNROLLED_LENGTH = 1_000_001


@dataclass(frozen=True)
class FixedPointSchedule:
    """The length and the phases of an amplification.

    Attributes:
        length: The odd number of applications of the state's preparation or its inverse.
        min_amplitude: The square root of the lower bound on the initial success probability.
    """

    length: int
    min_amplitude: float

    @classmethod
    def from_goal(cls, min_amplitude: float, min_probability: float) -> Self:
        """Create the shortest schedule that raises the success probability to ``min_probability``.

        Both arguments are in (0, 1).
        """
        length = math.atanh(math.sqrt(min_probability)) / math.atanh(min_amplitude)
        return cls(math.ceil(length) | 1, min_amplitude)

    @property
    def min_probability(self) -> float:
        """The final success probability at the lower bound. No larger amplitude gives less."""
        return math.tanh(self.length * math.atanh(self.min_amplitude)) ** 2

    def compute_probability(self, amplitude: float) -> float:
        """Return the final success probability for an initial ``amplitude`` in [0, 1]."""
        # The failure amplitude is proportional to T_length(x), with T the Chebyshev polynomial and
        # x**2 = (1 - amplitude**2) / (1 - min_amplitude**2). Avoid x, which can round to 1.
        sine_squared = (amplitude**2 - self.min_amplitude**2) / (1 - self.min_amplitude**2)
        chebyshev = np.cos(self.length * np.arcsin(np.sqrt(complex(sine_squared)))).real
        return float(1 - (1 - self.min_probability) * chebyshev**2)

    def compute_phases(self) -> np.ndarray:
        """Compute each step's phases on the successful and the initial state, of shape (steps, 2).

        Raises:
            TooLargeError: If ``length`` exceeds 1,000,001.
        """
        if self.length > _MAX_UNROLLED_LENGTH:
            raise TooLargeError(
                f"The amplification repeats the circuit {self.length:,} times, and it is unrolled "
                f"up to {_MAX_UNROLLED_LENGTH:,}. Raise min_solution_norm, or set amplify=False."
            )
        steps = np.arange(1, self.length // 2 + 1)
        phases = -2 * np.arctan2(1, np.tan(2 * np.pi * steps / self.length) * self.min_amplitude)
        return np.column_stack([phases[::-1], phases])


class AmplificationGate(PhaseSequenceGate):
    """A state's preparation, amplified towards the states in which its highest qubits are 0.

    Args:
        preparation: A unitary circuit that prepares the state from ``|0...0>``.
        system_size: The number of lowest qubits, which are not postselected.
        schedule: The length and the phases.
    """

    def __init__(
        self, preparation: QuantumCircuit, system_size: int, schedule: FixedPointSchedule
    ) -> None:
        super().__init__("amplify", preparation.num_qubits, schedule.length // 2)
        self.preparation = preparation
        self.system_size = system_size
        self.schedule = schedule
        self._inverse_preparation = preparation.inverse()

    @override
    def compute_angles(self) -> np.ndarray:
        return np.append(0.0, self.schedule.compute_phases())

    @override
    def append_initial(self, circuit: QuantumCircuit, angle: float) -> None:
        circuit.compose(self.preparation, inplace=True, copy=False)

    @override
    def append_step(self, circuit: QuantumCircuit, first: float, second: float) -> None:
        _append_zero_phase(circuit, first, circuit.qubits[self.system_size :])
        circuit.compose(self._inverse_preparation, inplace=True, copy=False)
        _append_zero_phase(circuit, second, circuit.qubits)
        circuit.compose(self.preparation, inplace=True, copy=False)


def _append_zero_phase(circuit: QuantumCircuit, angle: float, qubits: Sequence[Qubit]) -> None:
    """Append the phase ``exp(i angle)`` on the states in which all ``qubits`` are 0."""
    if len(qubits) <= _MAX_PHASE_TABLE_QUBITS:
        circuit.append(ZeroPhaseGate(len(qubits), angle), qubits, copy=False)
    else:
        circuit.x(qubits)
        circuit.mcp(angle, qubits[1:], qubits[0])
        circuit.x(qubits)
