"""Window functions (tapers): the initial states of the control qubits of phase estimation."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.validation import check_choice, check_range
from qlinreg.circuits.state_preparation import normalize_amplitudes, prepare_state
from qlinreg.errors import TooLargeError

type Window = str | tuple[str, float] | ArrayLike
"""``"uniform"``, ``"sine"``, ``"kaiser"``, ``("kaiser", beta)``, or the amplitudes."""

_DEFAULT_KAISER_BETA = 2 * np.pi
# Near 710 the Bessel function in the Kaiser window overflows.
_MAX_KAISER_BETA = 700
_MAX_TABULATED_QUBITS = 24


def prepare_window(window: Window, num_qubits: int) -> QuantumCircuit:
    """Build a circuit that prepares the normalised ``sum_m window[m] |m>`` on ``num_qubits``."""
    if isinstance(window, str):
        alternatives = "('kaiser', beta), or an array of amplitudes"
        check_choice("window", window, ["uniform", "sine", "kaiser"], alternatives)
        if window == "uniform":
            circuit = QuantumCircuit(num_qubits)
            circuit.h(circuit.qubits)
            return circuit
        if window == "sine":
            length = _count_amplitudes(num_qubits)
            return prepare_state(np.sin(np.pi * np.arange(1, length + 1) / (length + 1)))
        window = ("kaiser", _DEFAULT_KAISER_BETA)
    match window:
        case ["kaiser", beta]:
            check_range("The Kaiser window's beta", beta, 0, _MAX_KAISER_BETA, optional=False)
            return prepare_state(np.kaiser(_count_amplitudes(num_qubits), cast(float, beta)))
    amplitudes = np.asanyarray(window)
    if amplitudes.shape != (2**num_qubits,) or amplitudes.dtype.kind not in "biufc":
        raise ValueError(
            f"window must be 'uniform', 'sine', 'kaiser', ('kaiser', beta) or {2**num_qubits} "
            f"amplitudes for controls={num_qubits}, not {amplitudes.dtype} values of shape "
            f"{amplitudes.shape}."
        )
    return prepare_state(normalize_amplitudes(amplitudes, "window", ndim=1))


def _count_amplitudes(num_qubits: int) -> int:
    """Return ``2**num_qubits``, or raise ``TooLargeError`` if that is too many to tabulate."""
    if num_qubits > _MAX_TABULATED_QUBITS:
        raise TooLargeError(
            f"controls={num_qubits} exceeds the maximum of {_MAX_TABULATED_QUBITS} for a window "
            "that is prepared from its 2**controls amplitudes. Use window='uniform'."
        )
    return 2**num_qubits
