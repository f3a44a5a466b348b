import numpy as np
import pytest
from qiskit.quantum_info import Statevector
from scipy.signal import windows

from qlinreg.circuits import exact_evolution, phase_estimation
from qlinreg.errors import TooLargeError

COMPLEX_WINDOW = np.arange(1, 9) * np.exp(1j * np.arange(8) ** 2)


@pytest.mark.parametrize("idle_qubit", [False, True])
@pytest.mark.parametrize(
    ("window", "amplitudes"),
    [
        ("uniform", np.ones(8)),
        ("sine", np.sin(np.pi * np.arange(1, 9) / 9)),
        ("kaiser", windows.kaiser(8, 2 * np.pi)),
        (("kaiser", 3), windows.kaiser(8, 3)),
        (COMPLEX_WINDOW, COMPLEX_WINDOW),
        ((1, -2, 3, 4, 0, 0, 0, 1), [1, -2, 3, 4, 0, 0, 0, 1]),
    ],
)
def test_phase_estimation_gives_fourier_transform_of_window(window, amplitudes, idle_qubit):
    evolution = exact_evolution(np.diag([0.6, 0.8]), 2.0, 3)
    circuit = phase_estimation(evolution, 3, idle_qubit=idle_qubit, window=window)
    outcome_count = 2 ** (3 + idle_qubit)
    signal = amplitudes / np.linalg.norm(amplitudes) * np.exp(2j * 0.6**2 * np.arange(8))
    expected = np.fft.fft(signal, outcome_count, norm="ortho")
    np.testing.assert_allclose(Statevector(circuit).data[:outcome_count], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ("hann", "Unknown window 'hann'"),
        (("hann", 2), "window must be"),
        (("kaiser", -1), "beta must be"),
        ([1, 2, 3], "4 amplitudes for controls=2"),
        (None, "window must be"),
        ([0, 0, 0, 0], "window is all zeros"),
        ([1, 1, 1, np.nan], "window contains NaN"),
    ],
)
def test_phase_estimation_rejects_invalid_window(window, message):
    with pytest.raises(ValueError, match=message):
        phase_estimation(exact_evolution(np.eye(2), 1.0, 2), 2, window=window)


def test_phase_estimation_limits_controls_of_nonuniform_window_only():
    evolution = exact_evolution(np.eye(2), 1.0, 40)
    assert phase_estimation(evolution, 40).count_ops()["h"] == 40
    with pytest.raises(TooLargeError, match="controls=40"):
        phase_estimation(evolution, 40, window="sine")
