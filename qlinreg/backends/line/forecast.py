"""Forecasts of a Givens circuit's acceptance and damping, from a device's calibration data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple, Self

import numpy as np
import scipy  # It loads each submodule on first use.
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import Target

from qlinreg.backends.error_rates import TWO_QUBIT_GATES, compute_gate_signal, sum_idle_seconds
from qlinreg.backends.experiment import CircuitResources
from qlinreg.backends.line.layers import GivensLayers
from qlinreg.backends.relaxation import Relaxation

# A two-qubit gate with this error rate or more is faulty.
_FAULTY_ERROR = 0.5
# These give the ErrorCounts of one error of each kind, before the factor 1 / qubits on dephasing.
# Of the 15 two-qubit Pauli errors, 8 flip one qubit, 4 flip both, and 8 change each one's phase.
_TWO_QUBIT_ERROR = np.array([8, 4, 0, 12]) / 15
# The second two-qubit gate of a rotation turns every one-qubit error before it into a bit flip.
_INNER_ERROR = np.array([2, 1, 0, 2]) / 3
_OUTER_ERROR = np.array([2, 0, 0, 2]) / 3
_READOUT_ERROR = np.array([1, 0, 0, 0])
# A flip that is undone before it spreads does no harm. This fraction of the flips remains, in
# simulations of 4 to 12 features at dampings from 0.01 to 0.7.
_LASTING_FLIP_FRACTION = 0.97


class ErrorCounts(NamedTuple):
    """The expected number of errors of each kind in one shot.

    Attributes:
        single_flips: Errors that flip one qubit.
        double_flips: Errors that flip two qubits.
        decays: Decays of the excitation while its qubit is idle.
        dephasings: The exponent of the remaining loss of coherence with the reference qubit.
    """

    single_flips: float
    double_flips: float
    decays: float
    dephasings: float

    @classmethod
    def from_signal(cls, signal: float, qubit_count: int) -> Self:
        """Return the error counts at which a fraction ``signal`` of the shots has no error.

        All errors are assumed to be two-qubit depolarising errors, in a circuit of ``qubit_count``
        qubits.
        """
        error_count = -math.log(max(signal, 1e-300))
        return cls(*(error_count * _TWO_QUBIT_ERROR * _get_occupancy_factors(qubit_count)).tolist())

    def add_depolarization(self, signal: float, qubit_count: int) -> Self:
        """Return these error counts plus those of additional two-qubit depolarising noise.

        That noise alone leaves a fraction ``signal`` of the shots error-free, in a circuit of
        ``qubit_count`` qubits.
        """
        return type(self)(*np.add(self, self.from_signal(signal, qubit_count)).tolist())

    def compute_damping(self) -> float:
        """Return the factor by which these errors attenuate a measured expectation value.

        It is ``exp(-expected number of errors)``, and applies to the mean over all shots, before
        any postselection.
        """
        return math.exp(-sum(self))

    def compute_acceptance(self, qubit_count: int) -> float:
        """Return the probability that exactly one of ``qubit_count`` qubits is measured as 1.

        An error-free shot always has that form. Bit flips are assumed to hit all qubits equally
        often.
        """
        return float(compute_acceptances(np.array([self]), qubit_count)[0])


def compute_acceptances(errors: np.ndarray, qubit_count: int) -> np.ndarray:
    """Return the probability that exactly one qubit is measured as 1, for each row of ``errors``.

    An error-free shot always has that form. A row holds the expected numbers of one-qubit flips,
    two-qubit flips, T1 decays and phase errors in one shot.
    """
    single_flips, double_flips, decays, _ = errors.T
    # Expand the indicator of "exactly one bit is 1" in parities of k bits. An error negates such a
    # parity if it flips an odd number of those k bits.
    k = np.arange(qubit_count + 1)
    pair_fraction = k * (qubit_count - k) / math.comb(qubit_count, 2)
    flips = np.outer(single_flips, k / qubit_count) + np.outer(double_flips, pair_fraction)
    probabilities = scipy.special.comb(qubit_count, k) / 2.0**qubit_count
    weights = probabilities * (qubit_count - 2 * k) ** 2 / qubit_count
    acceptances = np.exp(-2 * flips) @ weights * np.exp(-decays)
    return np.clip(acceptances, np.exp(-errors.sum(axis=1)), 1.0)


@dataclass(frozen=True, eq=False)
class GateCounts:
    """The gates that a Givens circuit puts on each position of a line. Position 0 is the reference.

    Attributes:
        rotations: The rotations on each pair of neighbours, of shape (qubits - 1,).
        outer_sx_gates: The SX gates of each qubit outside its rotations, of shape (qubits,).
        layer_count: The number of layers of rotations.
    """

    rotations: np.ndarray
    outer_sx_gates: np.ndarray
    layer_count: float

    @classmethod
    def from_layers(cls, layers: GivensLayers) -> Self:
        """Count the Givens rotations of ``layers``, and the extra SX gates that they compile to."""
        rotations = np.zeros(layers.circuit.num_qubits - 1)
        outer_sx_gates = np.zeros(layers.circuit.num_qubits)
        previous_qubits = [set(), *layers.list_active_qubits()]
        for layer, previous in zip(layers.layers, previous_qubits, strict=False):
            for rotation in layer:
                rotations[rotation.qubits[0]] += 1
                for qubit, phase in zip(rotation.qubits, rotation.phases, strict=True):
                    if phase or qubit not in previous:  # One RX gate, or two H gates.
                        outer_sx_gates[qubit] += 2
        return cls(rotations, outer_sx_gates, len(layers.layers))

    @classmethod
    def from_size(cls, size: CircuitResources) -> Self:
        """Estimate the gates on each qubit of a Givens-rotation circuit from its total ``size``.

        This assumes a QSVT (quantum singular value transformation) circuit on a chain of qubits,
        which has the most rotations in the middle of the chain and very few on the first pair.
        """
        positions = np.arange(size.qubits - 1)
        density = np.minimum(positions + 1, size.qubits - positions) + 0.0
        density[0] = 0.1
        rotations = density / density.sum() * size.two_qubit_gates / 2
        return cls.from_rotations(rotations, size.depth / 2)

    @classmethod
    def from_rotations(cls, rotations: np.ndarray, layer_count: float | None = None) -> Self:
        """Estimate all gate counts from the number of Givens ``rotations`` on each adjacent pair.

        ``layer_count``, the circuit's depth in rotations, defaults to the largest number of
        rotations that act on one qubit.
        """
        qubit_count = len(rotations) + 1
        layer_count = layer_count or float(np.convolve(rotations, [1, 1]).max())
        # The rotations of one orthogonal matrix take about qubit_count / 2 layers, and add two SX
        # gates to each qubit besides those inside the rotations.
        outer_sx_gates = np.full(qubit_count, 4 * layer_count / qubit_count)
        outer_sx_gates[0] = 4
        return cls(rotations, outer_sx_gates, layer_count)

    @property
    def qubit_count(self) -> int:
        """The number of qubits in the circuit."""
        return len(self.outer_sx_gates)


class LineErrorModel:
    """The errors that each qubit and coupler of ``target`` would add to a Givens circuit.

    Attributes:
        couplers: The index in :meth:`tabulate_errors` of each working coupler, in both directions.
    """

    def __init__(self, target: Target) -> None:
        self._relaxation = Relaxation.from_target(target)
        sx_errors, sx_seconds = _read_qubit_properties(target, "sx")
        # As in Aer, a gate's error rate includes its relaxation, and is at least that large.
        self._sx_errors = np.maximum(1.5 * sx_errors, sx_seconds * self._relaxation.error_rates)
        self._readout_errors, _ = _read_qubit_properties(target, "measure")
        gates = _read_couplers(target)
        self.couplers = {pair: index for index, pair in enumerate(gates)}
        self._rotation_errors = np.reshape(
            [self._compute_rotation_errors(pair, *gate) for pair, gate in gates.items()], (-1, 4)
        )
        gate_seconds = median([seconds for _, seconds in gates.values()] or [0.0])
        self._layer_seconds = 2 * (gate_seconds + np.median(sx_seconds))

    def tabulate_errors(self, counts: GateCounts) -> tuple[np.ndarray, np.ndarray]:
        """Tabulate the expected errors per shot for every placement of a circuit's qubits.

        The circuit acts on a chain of n qubits, and has the gates in ``counts``.

        Returns:
            The errors of each circuit qubit on each physical qubit, of shape (n, device qubits, 4),
            and of each adjacent pair on each coupler, of shape (n - 1, couplers, 4). The last axis
            counts one-qubit flips, two-qubit flips, T1 decays and phase errors.
        """
        factors = _get_occupancy_factors(counts.qubit_count)
        coupler_errors = counts.rotations[:, None, None] * self._rotation_errors * factors
        sx_errors = np.outer(counts.outer_sx_gates, self._sx_errors)[..., None] * _OUTER_ERROR
        qubit_errors = (sx_errors + self._readout_errors[:, None] * _READOUT_ERROR) * factors
        active_layers = np.convolve(counts.rotations, [1, 1])
        idle_seconds = np.maximum(counts.layer_count - active_layers, 0) * self._layer_seconds
        # Only an excited qubit relaxes. The state is a superposition of two terms: qubit 0 is
        # excited in one, and the other qubits share the excitation in the other.
        idle_seconds[1:] /= counts.qubit_count - 1
        decays = np.outer(idle_seconds, 0.5 / self._relaxation.t1)
        qubit_errors[..., 2] += decays
        qubit_errors[..., 3] += np.outer(idle_seconds, 1 / self._relaxation.t2) - decays
        return qubit_errors, coupler_errors

    def count_errors(self, counts: GateCounts, line: Sequence[int]) -> ErrorCounts:
        """Return the expected errors per shot of a circuit with the gates in ``counts``.

        ``line`` lists the physical qubit on which each qubit of the circuit runs.
        """
        qubit_errors, coupler_errors = self.tabulate_errors(counts)
        couplers = [self.couplers[pair] for pair in pairwise(line)]
        total = qubit_errors[range(len(line)), list(line)].sum(axis=0)
        total += coupler_errors[range(len(couplers)), couplers].sum(axis=0)
        total[:2] *= _LASTING_FLIP_FRACTION
        return ErrorCounts(*total.tolist())

    def _compute_rotation_errors(
        self, pair: tuple[int, int], gate_error: float, gate_seconds: float
    ) -> np.ndarray:
        qubits = list(pair)
        relaxation = gate_seconds * self._relaxation.error_rates[qubits].sum()
        depolarization = max(1.25 * gate_error - relaxation, 0.0)
        return (
            2 * depolarization * _TWO_QUBIT_ERROR
            + (2 * self._sx_errors[qubits].sum() + relaxation) * _INNER_ERROR
            + gate_seconds * (0.75 / self._relaxation.t2[qubits]).sum() * _OUTER_ERROR
        )


def compute_decoupling_factor(
    target: Target, circuit: QuantumCircuit, decoupled: QuantumCircuit
) -> float:
    """Return the factor by which dynamical decoupling scales a measured expectation value.

    A factor above 1 means that decoupling helps. The circuit consists of Givens rotations, and has
    one reference qubit that idles in superposition. At best, decoupling removes that qubit's pure
    dephasing. But the pulses have errors, and every other idle qubit, which is mostly in ``|0>``,
    then spends half of its time in ``|1>``, where it decays.

    Args:
        target: The device.
        circuit: The ISA circuit, which measures the reference qubit into classical bit 0.
        decoupled: The same circuit, scheduled and with the decoupling pulses inserted.
    """
    relaxation = Relaxation.from_target(target)
    (reference,) = (
        circuit.find_bit(measurement.qubits[0]).index
        for measurement in circuit.get_instructions("measure")
        if measurement.clbits[0] == circuit.clbits[0]
    )
    exponent = 0.0
    for qubit, seconds in sum_idle_seconds(decoupled, target).items():
        exponent -= seconds / (2 * relaxation.t1[qubit])
        if qubit == reference:
            exponent += seconds / relaxation.t2[qubit]
    gate_signal = max(compute_gate_signal(target, circuit), 1e-300)
    return math.exp(exponent) * compute_gate_signal(target, decoupled) / gate_signal


def _get_occupancy_factors(qubit_count: int) -> np.ndarray:
    """Return the harmful fraction of one-qubit flips, two-qubit flips, decays and phase errors.

    A phase error matters only on the one qubit of ``qubit_count`` that is in ``|1>``.
    """
    return np.array([1, 1, 1, 1 / qubit_count])


def _read_qubit_properties(target: Target, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each qubit's error rate and duration for instruction ``name``, or 0 if unknown."""
    by_qubits = target.get(name) or {}
    properties = [by_qubits.get((qubit,)) for qubit in range(target.num_qubits)]
    errors, durations = np.transpose([_read_properties(item) for item in properties])
    return errors, durations


def _read_couplers(target: Target) -> dict[tuple[int, int], tuple[float, float]]:
    """Map each coupled pair of qubits to the error rate and duration of its lowest-error gate.

    Both orders of a pair are keys. A pair whose two-qubit gates are all faulty is omitted.
    """
    names = [name for name in TWO_QUBIT_GATES if name in target]
    names = names or sorted(target.operation_names & get_standard_gate_name_mapping().keys())
    couplers: dict[tuple[int, int], tuple[float, float]] = {}
    for name in names:
        for qubits, properties in target[name].items():
            gate = _read_properties(properties)
            # The key None marks a gate that is available on all qubits.
            pairs = pairwise(range(target.num_qubits)) if qubits is None else [qubits]
            if target.operation_from_name(name).num_qubits != 2 or gate[0] >= _FAULTY_ERROR:
                continue
            for pair in pairs:
                couplers[pair] = couplers[pair[::-1]] = min(gate, couplers.get(pair, gate))
    return couplers


def _read_properties(properties: object) -> tuple[float, float]:
    return getattr(properties, "error", None) or 0.0, getattr(properties, "duration", None) or 0.0
