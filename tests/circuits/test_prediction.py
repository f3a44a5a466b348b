import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qlinreg.backends import Experiment, Session, Task, resolve_backend
from qlinreg.circuits import (
    exact_evolution,
    inverted_state,
    lmr_evolution,
    prediction_circuit,
    readout_scores,
)
from qlinreg.gate import Clock, calibrated_table
from tests.circuits.helpers import compute_outcome_probabilities
from tests.problems import create_regression_data, seeds


@given(seeds, st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_prediction_circuit_matches_pseudoinverse_prediction(seed, rows, columns, use_flag):
    X, y = create_regression_data(seed, rows, columns, condition=1.5)
    x = np.random.default_rng(seed).normal(size=columns)
    clock = Clock.for_data(X, controls=4)
    table = calibrated_table(clock)
    evolution = exact_evolution(X, clock.time, 4)
    circuit = prediction_circuit(X, y, x, evolution, 4, table=table if use_flag else None)
    scores = readout_scores([0, np.abs(table).max()] if use_flag else table)
    scale = np.linalg.norm(x) * np.linalg.norm(y) / np.linalg.norm(X)
    prediction = scale * compute_outcome_probabilities(circuit) @ scores
    assert prediction == pytest.approx(x @ np.linalg.pinv(X) @ y, abs=1e-4 * scale)


@given(seeds)
def test_inverted_state_encodes_pseudoinverse(seed):
    X, _ = create_regression_data(seed, 4, 2, condition=2)
    clock = Clock.for_data(X, controls=5)
    table = calibrated_table(clock)
    state = Statevector(inverted_state(X, exact_evolution(X, clock.time, 5), 5, table))
    postselected = state.data.reshape(2, 64, 4, 2)[1, 0]
    expected = np.linalg.pinv(X).T * np.linalg.norm(X) / np.abs(table).max()
    np.testing.assert_allclose(postselected, expected, atol=1e-7)


def test_inverted_state_uncomputes_clock_with_time_reversed_lmr():
    X, _ = create_regression_data(0, 2, 2, condition=1.3)
    clock = Clock.for_data(X, controls=2)
    table = calibrated_table(clock)
    ideal = inverted_state(X, exact_evolution(X, clock.time, 2), 2, table)

    def compute_fidelity(undo_time):
        forward, undo = (lmr_evolution(X, t, 2, copies=10**5) for t in (clock.time, undo_time))
        circuit = inverted_state(X, forward, 2, table, undo=undo)
        circuit.compose(ideal.inverse(), inplace=True)
        circuit.measure_all()
        (outcomes,) = resolve_backend("aer").run([Task(Experiment.of(circuit), None)], Session())
        return outcomes.dense()[0]

    assert compute_fidelity(-clock.time) > 0.99 > 0.5 > compute_fidelity(clock.time)
