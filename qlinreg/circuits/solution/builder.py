"""The unmeasured circuit that prepares the solution of a linear system as a state."""

import math
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.validation import check_flag, check_range
from qlinreg.circuits.amplification import AmplificationGate, FixedPointSchedule
from qlinreg.circuits.circuit_encoding import BlockEncoding
from qlinreg.circuits.kernel_reflection import KernelReflectionGate, compose_reflected_state
from qlinreg.circuits.polynomials import inverse_polynomial
from qlinreg.circuits.projector_qsvt import ProjectorQSVTGate, compose_transformed_state
from qlinreg.circuits.solution.encoded_system import EncodedSystem, encode_system
from qlinreg.circuits.solution.reflection_polynomial import ReflectionPolynomial
from qlinreg.circuits.states import Amplitudes
from qlinreg.data.arrays import Rows


class _Preparation(NamedTuple):
    """A circuit that prepares the solution, before any amplification.

    Attributes:
        min_amplitude: The square root of a lower bound on its success probability.
        amplitude: The square root of that probability, or None if the spectrum is unknown.
        scale: The factor from its amplitudes to the solution, or None if it depends on their norm.
    """

    circuit: QuantumCircuit
    degree: int
    min_amplitude: float
    amplitude: float | None
    scale: float | None


def build_solution_circuit(
    A: Rows | BlockEncoding,
    b: Amplitudes,
    singular_values: tuple[float, float] | None = None,
    tol: float = 1e-3,
    amplify: bool = False,
    *,
    min_success_probability: float = 0.95,
    min_solution_norm: float | None = None,
    solution_norm: float | None = None,
) -> QuantumCircuit:
    """Build an unmeasured QSVT circuit that prepares ``pinv(A) @ b``, normalised.

    The state is on the lowest qubits, the register ``system``, if all other qubits are measured as
    0. Without amplification its global phase is also that of ``pinv(A) @ b``.

    Args:
        A: A :class:`BlockEncoding`, or a real or complex matrix with at most 1,024 columns. A
            matrix is reduced to independent rows, and completed to one dense unitary.
        b: The right-hand side: a vector, a ``Statevector``, or a circuit that prepares it.
        singular_values: Bounds ``(min, max)`` on the nonzero singular values of ``A``. A block
            encoding needs them, and singular values below ``min`` are attenuated. ``max`` only
            bounds the success probability. For a matrix they are optional, and are checked.
        tol: The maximum relative error of the solution. The fidelity is at least ``1 - tol**2``.
        amplify: Whether to apply fixed-point amplitude amplification.
        min_success_probability: The success probability that amplification must reach.
        min_solution_norm: A lower bound on ``|pinv(A) @ b| / |b|``. A larger one shortens the
            amplification. For a block encoding the default is ``1 / max``, which holds if ``b`` is
            in the range of ``A``. For a matrix it is ``|r|**2 / |A^H r| / |b|``, where ``r`` is the
            projection of ``b`` on that range.
        solution_norm: An estimate of ``|pinv(A) @ b| / |b|``, which selects Dalzell's kernel
            reflection. It has about the same degree, and succeeds with a probability near 1 if the
            estimate is good. It controls every application of the encoding, and for a block
            encoding ``b`` must be in the range of ``A``.

    Returns:
        A circuit on the system, the encoding's ancillas and one more qubit, or three with
        ``solution_norm``. It is unrolled only when its gates are needed, so :func:`count_gates`
        takes any size. Its ``metadata`` has:

        - ``degree``: The degree of the polynomial.
        - ``applications``: The total uses of the block encoding and its inverse.
        - ``success_probability``: The probability of the postselection, for a matrix. None for a
          block encoding, where only running the circuit gives it.
        - ``min_success_probability``: A lower bound on it, if ``min_solution_norm`` holds.
        - ``scale``: The factor from the postselected amplitudes to ``pinv(A) @ b / |b|``. None
          with ``amplify`` or ``solution_norm``.

    Raises:
        ValueError: If an argument is invalid, the sizes do not match, or the solution is zero.
        TooLargeError: If a matrix has more than 1,024 columns.

    Example:
        >>> from qiskit.quantum_info import Statevector
        >>> circuit = build_solution_circuit([[2, 0], [0, 1]], [3, 2], tol=1e-4)
        >>> amplitudes = Statevector(circuit).data[:2]
        >>> (amplitudes / np.linalg.norm(amplitudes)).real.round(3)
        array([0.6, 0.8])
    """
    check_range("tol", tol, 1e-12, 1, optional=False)
    check_flag("amplify", amplify)
    check_range("min_success_probability", min_success_probability, 1e-12, 1, optional=False)
    system = encode_system(A, b, singular_values)
    min_norm = system.min_solution_norm
    if min_solution_norm is not None:
        min_norm = system.convert_norm("min_solution_norm", min_solution_norm)
    if solution_norm is None:
        preparation = _prepare_by_inversion(system, tol, min_norm)
    else:
        norm = max(system.convert_norm("solution_norm", solution_norm), 1.0)
        preparation = _prepare_by_reflection(system, tol, min_norm, norm)
    circuit = preparation.circuit
    schedule = FixedPointSchedule(1, preparation.min_amplitude)
    if amplify:
        schedule = FixedPointSchedule.from_goal(preparation.min_amplitude, min_success_probability)
        gate = AmplificationGate(circuit, system.encoding.num_system_qubits, schedule)
        circuit = circuit.copy_empty_like()
        circuit.append(gate, circuit.qubits, copy=False)
    amplitude = preparation.amplitude
    circuit.metadata = {
        "degree": preparation.degree,
        "applications": preparation.degree * schedule.length,
        "success_probability": amplitude and schedule.compute_probability(amplitude),
        "min_success_probability": schedule.min_probability,
        "scale": None if amplify else preparation.scale,
    }
    return circuit


def _prepare_by_inversion(system: EncodedSystem, tol: float, min_norm: float) -> _Preparation:
    """Apply the minimax approximation of ``1 / x`` to the right-hand side.

    ``min_norm`` is a lower bound on the norm of the block's solution.
    """
    polynomial = inverse_polynomial(system.gap, error=tol)
    get_phases = partial(attrgetter("standard_phases"), polynomial)
    transform = ProjectorQSVTGate(system.encoding, polynomial.degree, get_phases)
    divisor = polynomial.standard_scale
    amplitude = None
    if system.spectrum is not None:
        values, components = system.spectrum
        amplitude = float(np.linalg.norm(polynomial(values) * components)) / divisor
    return _Preparation(
        compose_transformed_state(transform, system.rhs),
        polynomial.degree,
        min_amplitude=(1 - polynomial.error(system.gap, 1.0)) * min_norm / divisor,
        amplitude=amplitude,
        scale=divisor / system.encoding.subnormalization * system.rhs_fraction,
    )


def _prepare_by_reflection(
    system: EncodedSystem, tol: float, min_norm: float, norm: float
) -> _Preparation:
    """Apply Dalzell's kernel reflection, for the estimate ``norm`` of the block's solution's norm.

    The true norm is between ``min_norm`` and ``1 / system.gap``. With ``tan(theta)`` its ratio to
    the estimate, the success amplitude is about ``sin(2 theta)``.
    """
    angles = np.arctan(np.array([min_norm, 1 / system.gap]) / norm)
    # The state's error is at most ripple / (1 - ripple) / cos(theta). Meet tol at the largest
    # theta, so that a wrong estimate only lowers the success probability.
    max_error = tol * math.cos(angles[1])
    polynomial = ReflectionPolynomial.from_error(max_error / (1 + max_error), system.gap)
    get_phases = partial(attrgetter("phases"), polynomial)
    gate = KernelReflectionGate(system.encoding, system.rhs, norm, polynomial.degree, get_phases)
    amplitude = None
    if system.spectrum is not None:
        values, components = system.spectrum
        extended = np.diag(np.append(values, 1 / norm))
        rhs = np.append(components, 1) / math.sqrt(2)
        _, singular_values, right = np.linalg.svd(extended - np.outer(rhs, rhs @ extended))
        state = (polynomial(np.minimum(singular_values, 1)) * right[:, -1]) @ right
        amplitude = float(np.linalg.norm(state[:-1]))
    return _Preparation(
        compose_reflected_state(gate),
        polynomial.degree,
        min_amplitude=polynomial.min_jump / 2 * float(np.sin(2 * angles).min()),
        amplitude=amplitude,
        scale=None,
    )
