import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qlinreg import TooLargeError
from qlinreg.circuits.amplification import AmplificationGate, FixedPointSchedule


def simulate_probability(amplitude, schedule, qubit_count=2):
    preparation = QuantumCircuit(qubit_count)
    preparation.h(0)
    preparation.ry(2 * np.arccos(amplitude), qubit_count - 1)
    state = Statevector(AmplificationGate(preparation, 1, schedule))
    return state.probabilities()[:2].sum()


@given(st.floats(0.05, 0.99), st.floats(0.1, 0.999), st.floats(0, 1))
def test_amplification_reaches_its_goal_for_every_amplitude_above_the_bound(bound, goal, fraction):
    amplitude = bound + fraction * (1 - bound)
    schedule = FixedPointSchedule.from_goal(bound, goal)
    probability = simulate_probability(amplitude, schedule)
    assert probability + 1e-9 >= schedule.min_probability >= goal - 1e-9
    assert probability == pytest.approx(schedule.compute_probability(amplitude))
    assert FixedPointSchedule(max(schedule.length - 2, 0), bound).min_probability < goal


def test_amplification_forecast_holds_below_the_bound_and_on_many_qubits():
    schedule = FixedPointSchedule.from_goal(0.4, 0.9)
    probability = simulate_probability(0.1, schedule, qubit_count=9)
    assert probability == pytest.approx(schedule.compute_probability(0.1))
    assert probability < 0.5


def test_schedule_refuses_to_unroll_too_many_steps():
    with pytest.raises(TooLargeError, match="Raise min_solution_norm"):
        FixedPointSchedule.from_goal(1e-9, 0.9).compute_phases()
