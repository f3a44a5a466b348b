"""A QSVT peer's cost at any degree, from two short circuits that its library builds.

The gate sequence has period two, so degrees 3 and 5 determine the count at every degree. Up to a
qubit limit, both circuits are simulated and checked against the polynomial, which then replaces the
simulation of the long circuit. A peer's phase solver and simulator therefore never limit it.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.polynomial.chebyshev import chebval
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from .polynomial import InversePolynomials
from .problem import Candidate, LinearSystem, SimulationResult, count_resources

_MAX_SIMULATED_QUBITS = 17


def generate_qsvt_candidates(
    system: LinearSystem, tol: float, scale: float, build: Callable[[np.ndarray], QuantumCircuit]
) -> Iterator[Candidate]:
    """Yield the degrees that meet `tol` on this data, in increasing order.

    `build` maps Chebyshev coefficients to a circuit that transforms `system.matrix.T / scale` on
    its lowest qubits. The solution is the real part of the amplitudes, which is read at no cost.
    """
    polynomials = InversePolynomials(system.min_singular_value / scale, tol)
    left, singular_values, right = np.linalg.svd(system.matrix / scale)

    def transform_rhs(values: np.ndarray) -> np.ndarray:
        return (values * (system.rhs @ left)) @ right

    def build_verified_circuit(degree: int) -> tuple[QuantumCircuit, float]:
        """Return the circuit, and the factor by which its library rescaled the polynomial."""
        coefficients = polynomials.compute_coefficients(degree)
        circuit = build(coefficients)
        if circuit.num_qubits > _MAX_SIMULATED_QUBITS:
            return circuit, 1.0
        actual = Statevector(circuit).data[: len(system.rhs)].real
        expected = transform_rhs(chebval(singular_values, coefficients))
        factor = actual @ expected / (expected @ expected)
        if not np.linalg.norm(actual / factor - expected) <= 1e-4:
            raise ArithmeticError(
                f"the circuit of degree {degree} differs from its polynomial by over 1e-4"
            )
        return circuit, factor

    def extrapolate_result(degree: int) -> SimulationResult:
        cubic, _ = build_verified_circuit(3)
        quintic, factor = build_verified_circuit(5)
        cubic_count, qubits = count_resources(cubic)
        quintic_count, _ = count_resources(quintic)
        cx_count = cubic_count + (quintic_count - cubic_count) * (degree - 3) // 2
        amplitudes = factor * transform_rhs(
            chebval(singular_values, polynomials.compute_coefficients(degree))
        )
        return SimulationResult(amplitudes, lambda: (cx_count, qubits))

    for degree in polynomials.degrees:
        amplitudes = transform_rhs(polynomials.evaluate_polynomial(degree, singular_values))
        if system.compute_error(system.decode_weights(amplitudes)) <= tol:
            yield Candidate(f"degree {degree:,}", partial(extrapolate_result, degree))
