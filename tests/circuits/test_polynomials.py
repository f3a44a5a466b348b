import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from qlinreg.circuits import polynomials
from qlinreg.circuits.qsvt import compute_qsvt_amplitudes
from qlinreg.gate import inverse_polynomial


@example(0.4063610528506233, 0.6049215095069821, -7.0)
@given(st.floats(0.05, 1), st.floats(0, 1), st.floats(-10, -1))
def test_inverse_polynomial_phases_invert_whole_range(lower_bound, width, log_error):
    upper_bound = lower_bound + width * (1 - lower_bound)
    error = 10**log_error
    polynomial = inverse_polynomial(lower_bound, upper_bound, error=error)
    singular_values = np.linspace(lower_bound, upper_bound, 999)
    inverses = (
        compute_qsvt_amplitudes(polynomial.phases, singular_values)[0].real * polynomial.scale
    )
    assert np.abs(singular_values * inverses - 1).max() < 1.01 * error + 1e-11
    assert 2 * len(polynomial.phases) - 1 == polynomial.degree


@pytest.mark.parametrize(
    ("low", "high", "error"), [(0.2, 0.43, 1e-3), (0.4, 0.6, 1e-6), (0.3, 0.5, 0.05)]
)
def test_inverse_polynomial_has_the_lowest_degree_after_one_fit(low, high, error, monkeypatch):
    fit_inverse = polynomials.fit_inverse
    calls = []

    def record_fit(degree, *bounds, **options):
        calls.append(options)
        return fit_inverse(degree, *bounds, **options)

    monkeypatch.setattr(polynomials, "fit_inverse", record_fit)
    polynomial = inverse_polynomial(low, high, error=error)
    (options,) = calls
    lower = fit_inverse(polynomial.degree - 2, low, high, **options)
    assert polynomial.error(low, high) <= error < lower.error(low, high)


def compute_pennylane_block(matrix, angles):
    """Return the top-left block of PennyLane's QSVT of a square ``matrix`` of size ``2**n``."""
    qml = pytest.importorskip("pennylane")
    size = len(matrix)
    wires = list(range(size.bit_length()))
    left, singular_values, right = np.linalg.svd(matrix)
    sines = np.sqrt(1 - singular_values**2)
    unitary = np.block(
        [
            [matrix, left * sines @ left.conj().T],
            [right.conj().T * sines @ right, -matrix.conj().T],
        ]
    )
    projectors = [qml.PCPhase(angle, dim=size, wires=wires) for angle in angles]
    operation = qml.QSVT(qml.QubitUnitary(unitary, wires), projectors)
    return qml.matrix(operation, wire_order=wires)[:size, :size]


@pytest.mark.parametrize(
    "polynomial",
    [
        polynomials.FittedInverse((1.2,)),
        polynomials.FittedInverse((2.0, -0.7)),
        polynomials.ChebyshevInverse(29, 0.2),
        polynomials.ChebyshevInverse(1001, 0.01),
    ],
    ids=lambda polynomial: polynomial.degree,
)
def test_get_qsvt_angles_give_polynomial_over_scale_in_pennylane(polynomial):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(4, 4)))
    singular_values = np.array([0.97, 0.4, 0.011, 0.002])
    angles = polynomial.get_qsvt_angles()
    assert angles.shape == (polynomial.degree + 1,)
    block = compute_pennylane_block(left * singular_values @ right, angles)
    expected = left * (polynomial(singular_values) / polynomial.scale) @ right
    np.testing.assert_allclose(block.real, expected, rtol=0, atol=1e-9)


def test_get_qsvt_angles_of_both_signs_average_to_polynomial_of_complex_matrix():
    polynomial = inverse_polynomial(0.3, 0.9, error=0.01)
    matrix = np.array([[0.5, 0.3j], [0.1 - 0.2j, -0.6]])
    angles = polynomial.get_qsvt_angles()
    block = (compute_pennylane_block(matrix, angles) + compute_pennylane_block(matrix, -angles)) / 2
    left, singular_values, right = np.linalg.svd(matrix)
    expected = left * (polynomial(singular_values) / polynomial.scale) @ right
    np.testing.assert_allclose(block, expected, rtol=0, atol=1e-9)
