import numpy as np
import pytest

from qlinreg.circuits import count_gates, lmr_evolution, lower
from qlinreg.errors import TooLargeError
from tests.circuits.helpers import EXACT_EVOLUTION


def test_count_gates_accepts_circuits_too_large_to_lower():
    gates_per_copy = lower(lmr_evolution(np.eye(2), 1.0, 1, copies=1)).count_ops()["cx"]
    circuit = lmr_evolution(np.eye(2), 1.0, 5, copies=10**12)
    assert count_gates(circuit).two_qubit_gates == gates_per_copy * 10**12
    with pytest.raises(TooLargeError, match="two-qubit gates"):
        lower(circuit)


def test_gate_count_repr_shows_count_and_depth():
    assert repr(count_gates(EXACT_EVOLUTION)) == "GateCount(two_qubit_gates=2, depth=2)"
