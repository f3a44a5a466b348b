"""The logical qubits, gates and shots of one prediction, for a matrix with a model spectrum."""

import math
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.formatting import format_number
from qlinreg._utils.validation import check_choice, check_count, check_range
from qlinreg.backends import Experiment
from qlinreg.backends.spectral import SpectralBackend
from qlinreg.circuits.polynomials import inverse_polynomial
from qlinreg.circuits.state_preparation import count_index_qubits
from qlinreg.circuits.t_count import SYNTHESIS_MODEL, check_synthesis_error
from qlinreg.gate.clock import Clock
from qlinreg.gate.evolutions import resolve_evolution
from qlinreg.gate.inversions.error_target import ErrorTarget, compute_bias
from qlinreg.gate.inversions.phase_estimation.sizing import ClockSizer
from qlinreg.gate.logical.gate_counts import (
    LogicalCount,
    count_lmr_circuit,
    count_qsvt_circuit,
    count_walk_circuit,
)
from qlinreg.gate.logical.spectrum import Spectrum, SpectrumFilter
from qlinreg.gate.planning.planner import (
    SAMPLED_BIAS_FRACTION,
    compute_max_shot_noise,
    convert_variance_to_shots,
)

METHODS = ("qsvt", "walk", "lmr")
ASSUMPTION_FIELDS = ("spectrum", "input_model", "synthesis_model")

_MAX_FEATURE_COUNT = 10**12
_MAX_CONDITION_NUMBER = 1e10
_MIN_TOL = 1e-10
_INPUT_MODEL = (
    "Multiplexed rotations load the entries of the data's triangular factor, with no QRAM, and "
    "all qubits are connected."
)


@dataclass(frozen=True, kw_only=True)
class LogicalResources:
    """The cost of one prediction on error-free qubits. ``print`` shows it with its assumptions.

    Gate counts are for one circuit, which runs ``shots`` times.

    Attributes:
        method: ``"qsvt"``, ``"walk"`` (qubitization) or ``"lmr"`` (density-matrix exponentiation).
        qubits: The number of logical qubits.
        two_qubit_gates: The number of CX gates.
        rotations: The number of rotations whose angle is not a multiple of pi / 4.
        t_gates: The number of T gates, after those rotations are synthesised.
        shots: The runs of the circuit that give a standard error of ``tol / 5``, for a row, target
            and matrix of unit norm. A fit takes one prediction with QSVT, and otherwise one for
            each feature.
        amplitude_estimation_calls: The coherent applications of the circuit or its inverse that
            give the same standard error, in place of the shots. None for ``"lmr"``, whose circuit
            has resets and so no inverse.
        degree: The degree of the polynomial, for QSVT.
        clock_qubits: The size of the phase register, for the other methods.
        copies: The copies of the density matrix in one circuit, for ``"lmr"``.
        synthesis_error: The error in the operator norm that ``t_gates`` allows the whole circuit.
        spectrum: The assumed singular values, row and target.
        input_model: How the circuit is assumed to access the data.
        synthesis_model: The assumed T cost of each gate.
    """

    method: str
    qubits: int
    two_qubit_gates: int
    rotations: int
    t_gates: int
    shots: int
    amplitude_estimation_calls: int | None
    degree: int | None
    clock_qubits: int | None
    copies: int | None
    synthesis_error: float
    spectrum: str
    input_model: str
    synthesis_model: str

    def __str__(self) -> str:
        return "\n".join(
            f"{name.replace('_', ' '):<28}{format_number(value)}"
            for name, value in asdict(self).items()
            if value is not None
        )


class _SizedCircuit(NamedTuple):
    """A prediction circuit's size, and the mean square and maximum of its shots' scores."""

    qubits: int
    gates: LogicalCount
    mean_square_score: float
    max_score: float
    degree: int | None = None
    clock_qubits: int | None = None
    copies: int | None = None


def estimate_logical_resources(
    *,
    feature_count: int,
    condition_number: float,
    tol: float = 1e-3,
    method: str = "qsvt",
    synthesis_error: float | None = None,
) -> LogicalResources:
    """Estimate the fault-tolerant cost of one prediction, with no data and no cap on any figure.

    The matrix is dense and real, with columns of equal norm and singular values in a geometric
    sequence. The circuit is sized as a regressor with ``rounds=1`` and ``shots="auto"`` sizes it.

    Args:
        feature_count: The number of columns, from 2 to 1e12. The number of rows does not matter.
        condition_number: The ratio of the largest to the smallest singular value, below 1e10.
        tol: The relative error of the predictions, at least 1e-10.
        method: ``"qsvt"`` with the binary block encoding, or phase estimation with ``"walk"``
            (qubitization) or ``"lmr"`` (density-matrix exponentiation).
        synthesis_error: The error of one circuit's Clifford+T synthesis in the operator norm. None
            makes it so small that it moves a prediction by at most one standard error.

    Returns:
        The qubits, gates and shots, and the assumptions behind them.

    Raises:
        ValueError: If an argument is outside its range.

    Example:
        >>> cost = estimate_logical_resources(feature_count=1024, condition_number=10, tol=0.01)
        >>> cost.qubits, cost.degree
        (21, 889)
    """
    feature_count = check_count(
        "feature_count", feature_count, 2, _MAX_FEATURE_COUNT, optional=False
    )
    check_range("condition_number", condition_number, 1, _MAX_CONDITION_NUMBER, optional=False)
    check_range("tol", tol, _MIN_TOL, 1, optional=False)
    check_choice("method", method, METHODS)
    if synthesis_error is not None:
        check_synthesis_error("synthesis_error", synthesis_error)
    spectrum = Spectrum.from_condition_number(feature_count, float(condition_number))
    bias = SAMPLED_BIAS_FRACTION * tol
    if method == "qsvt":
        circuit = _size_qsvt(feature_count, spectrum, bias)
    else:
        circuit = _size_phase_estimation(feature_count, spectrum, bias, method)
    # An error `delta` in the circuit moves the mean score by at most 2 * delta * max_score. Phase
    # estimation of the Grover operator with a sine window and `calls` applications of the circuit
    # has a standard error of at most 2 * pi * max_score / calls.
    relative_stderr = compute_max_shot_noise(tol) / circuit.max_score
    synthesis_error = synthesis_error or relative_stderr / 2
    calls = None if circuit.copies else math.ceil(2 * math.pi / relative_stderr)
    return LogicalResources(
        method=method,
        qubits=circuit.qubits,
        two_qubit_gates=circuit.gates.two_qubit_gates,
        rotations=circuit.gates.non_clifford.rotations,
        t_gates=circuit.gates.non_clifford.estimate_t_gates(synthesis_error),
        shots=convert_variance_to_shots(circuit.mean_square_score, tol),
        amplitude_estimation_calls=calls,
        degree=circuit.degree,
        clock_qubits=circuit.clock_qubits,
        copies=circuit.copies,
        synthesis_error=synthesis_error,
        spectrum=(
            f"The {feature_count:,} columns have equal norms, and the singular values fall "
            f"geometrically from 1 to 1 / {float(condition_number):g}. The target and the row to "
            "predict have equal weight on all singular vectors."
        ),
        input_model=_INPUT_MODEL,
        synthesis_model=SYNTHESIS_MODEL,
    )


def _size_qsvt(feature_count: int, spectrum: Spectrum, bias: float) -> _SizedCircuit:
    """Choose the polynomial whose relative error is ``bias``, and count its circuit."""
    polynomial = inverse_polynomial(*np.sqrt(spectrum.bounds).tolist(), error=bias)
    return _SizedCircuit(
        qubits=2 * count_index_qubits(feature_count) + 1,
        gates=count_qsvt_circuit(feature_count, polynomial.degree),
        mean_square_score=polynomial.scale**2,
        max_score=polynomial.scale,
        degree=polynomial.degree,
    )


def _size_phase_estimation(
    feature_count: int, spectrum: Spectrum, bias: float, evolution: str
) -> _SizedCircuit:
    """Choose the clock and copies whose relative error is ``bias``, and count their circuit."""
    template = SpectrumFilter(
        spectrum.eigenvalues,
        resolve_evolution(evolution),
        Clock(1, *spectrum.bounds),
        "calibrated",
        spectrum=spectrum,
    )
    target = ErrorTarget(bias, spectrum.fractions[None], SpectralBackend(), "auto")
    # The sizer compares a circuit's width only with the backend's limit, and there is none.
    sizer = ClockSizer(template, target, lambda _: Experiment.of(QuantumCircuit()))
    candidates = sizer.generate_candidates(None)
    sized = next(item for item in candidates if compute_bias(target, item.gain_errors) <= bias)
    assert isinstance(sized, SpectrumFilter)
    controls = sized.clock.controls
    if copies := sized.evolution.copies:
        gates = count_lmr_circuit(feature_count, controls, copies)
    else:
        gates = count_walk_circuit(feature_count, controls)
    return _SizedCircuit(
        4 * count_index_qubits(feature_count) + 1 + sized.clock.qubits,
        gates,
        *sized.compute_score_statistics(),
        clock_qubits=sized.clock.qubits,
        copies=copies or None,
    )
