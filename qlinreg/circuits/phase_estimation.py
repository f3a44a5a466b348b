"""Step 2 of Schuld et al.: quantum phase estimation of the eigenvalues of rho."""

from functools import cache
from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit, QuantumRegister

from qlinreg._utils.validation import check_count
from qlinreg.circuits.counting import CountCache, GateCount, count_gates
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.simulation_cost import SimulationCost
from qlinreg.circuits.windows import Window, prepare_window


def phase_estimation(
    evolution: QuantumCircuit,
    controls: int,
    *,
    idle_qubit: bool = True,
    window: Window = "uniform",
) -> QuantumCircuit:
    """Build a circuit that estimates the eigenphase ``theta`` of an evolution.

    The phase register, or clock, ends in an integer ``k`` near
    ``2**clock_qubits * theta / (2 pi)``. Qubit order: the clock, whose qubit 0 is the lowest bit
    of ``k``, then the evolution's targets.

    Args:
        evolution: A circuit whose qubit ``j < controls`` controls the phase ``2**j * theta``.
        controls: The number of the evolution's control qubits.
        idle_qubit: Add a clock qubit that controls no evolution. It halves the spacing of the
            estimated phases, so that a function of ``k`` can cancel the estimate's systematic
            error.
        window: The initial amplitude of each power ``m < 2**controls`` of the evolution.
            ``"uniform"`` has the narrowest peak, and ``"sine"`` the least variance.
            ``("kaiser", beta)`` has tails that fall exponentially with ``beta``, and ``"kaiser"``
            sets ``beta = 2 pi``. An array of shape (2**controls,) may be complex, and is
            normalised.

    Returns:
        An unmeasured circuit, whose clock has ``controls + idle_qubit`` qubits.

    Raises:
        ValueError: If the evolution has no qubit besides its controls, or ``window`` is invalid.
        TooLargeError: If a sine or Kaiser window has more than 24 controls.
    """
    controls = check_count("controls", controls, optional=False)
    if evolution.num_qubits <= controls:
        raise ValueError(
            f"evolution has {evolution.num_qubits} qubits, but controls={controls} requires at "
            f"least {controls + 1}, including a target."
        )
    clock = QuantumRegister(controls + idle_qubit, "clock")
    target = QuantumRegister(evolution.num_qubits - controls, "target")
    circuit = QuantumCircuit(clock, target, name="phase_estimation")
    # Reversing the order of the controls replaces the swaps of the Fourier transform.
    control_qubits = clock[::-1][:controls]
    circuit.compose(prepare_window(window, controls), control_qubits, inplace=True)
    circuit.compose(evolution, [*control_qubits, *target], inplace=True, copy=False)
    circuit.append(InverseFourierGate(len(clock)), clock)
    return circuit


class InverseFourierGate(StructuredGate):
    """The inverse quantum Fourier transform, for an input whose qubits are in reverse order.

    It takes one CX per pair of qubits instead of the usual two. The qubits that are already
    transformed hold the Gray code of the output ``k``. After each CX from them onto the next qubit,
    the accumulated parity therefore equals one bit of ``k``, and needs no uncomputation.
    """

    def __init__(self, num_qubits: int) -> None:
        super().__init__("iqft", num_qubits, [])

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return _count_inverse_fourier(self.num_qubits)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return SimulationCost(passes=len(_build_inverse_fourier(self.num_qubits)) * repetitions)

    def _define(self) -> None:
        self.definition = _build_inverse_fourier(self.num_qubits).copy()


@cache
def _count_inverse_fourier(num_qubits: int) -> GateCount:
    return count_gates(_build_inverse_fourier(num_qubits))


@cache
def _build_inverse_fourier(num_qubits: int) -> QuantumCircuit:
    circuit = QuantumCircuit(num_qubits)
    for qubit in range(num_qubits):
        circuit.u(np.pi / 2, np.pi / 2, np.pi, qubit)  # H then S, a basis change from RZ to RY
        circuit.ry(-np.pi / 2 * (1 - 0.5**qubit), qubit)
        for control in range(qubit):
            circuit.cx(control, qubit)
            circuit.ry(np.pi / 2 * 0.5 ** (qubit - control), qubit)
    for qubit in range(1, num_qubits):
        circuit.cx(qubit - 1, qubit)
    for qubit in range(num_qubits):
        circuit.p(-np.pi + np.pi / 2 * 0.5 ** (num_qubits - 1 - qubit), qubit)
    return circuit
