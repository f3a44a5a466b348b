import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qlinreg import QSVTRegressor
from qlinreg.circuits.qsvt import QSVTGate
from qlinreg.gate.inversions.qsvt import binary
from tests.gate.helpers import IRIS, prepare_with_flipped_branch
from tests.problems import create_regression_data, seeds
from tests.simulation import simulate_lowered_circuit


@given(seeds, st.integers(1, 6), st.integers(1, 5), st.integers(0, 3), st.booleans())
def test_closed_form_matches_lowered_circuit(seed, rows, columns, steps, reduce_rows):
    X, y = create_regression_data(seed, rows, columns, rank=min(rows, columns, 1 + seed % 5))
    options = {
        "degree": 2 * steps + 1,
        "reduce_rows": reduce_rows,
        "fit_intercept": False,
        "rounds": 1,
    }
    spectral, aer = (
        QSVTRegressor(backend=backend, **options).fit(X, y) for backend in ("spectral", "aer")
    )
    np.testing.assert_allclose(spectral.coef_, aer.coef_, atol=1e-9)
    np.testing.assert_allclose(
        *(model.history_[0].outcomes[0].dense() for model in (spectral, aer)), atol=1e-9
    )
    x = np.random.default_rng(seed).normal(size=columns)
    expected = simulate_lowered_circuit(spectral.circuit(x))
    estimate = spectral.estimate([x])
    np.testing.assert_allclose(estimate.outcomes[0].dense(), expected, atol=1e-9)
    assert expected @ spectral.scores(x) == pytest.approx(estimate.value[0], abs=1e-9)


@pytest.mark.parametrize(
    "fault",
    [lambda phases: phases * [1, 1, -1, *np.ones(len(phases) - 3)], lambda phases: phases[1:]],
)
def test_raw_error_reveals_negated_or_missing_phase(fault, monkeypatch):
    model = QSVTRegressor(rounds=1, tol=1e-3, backend="aer")
    assert model.fit(*IRIS).raw_error_ < 1e-3
    monkeypatch.setattr(QSVTGate, "phases", property(lambda gate: fault(gate.compute_phases())))
    assert model.fit(*IRIS).raw_error_ > 0.01


def test_closed_form_without_phases_has_exact_mean_and_bounds_variance(monkeypatch):
    def compute_mean_and_variance():
        model = QSVTRegressor(backend="spectral", rounds=1, degree=9).fit(*IRIS)
        probabilities = model.estimate([[1, 2]]).outcomes[0].dense()
        scores = model.scores([1, 2])
        return probabilities @ scores, probabilities @ (scores - probabilities @ scores) ** 2

    mean, variance = compute_mean_and_variance()
    monkeypatch.setattr(binary, "MAX_DEGREE", 7)
    assert compute_mean_and_variance()[0] == pytest.approx(mean, abs=1e-12)
    assert variance < compute_mean_and_variance()[1] < 2 * variance


def test_custom_state_preparation_is_executed():
    model = QSVTRegressor(state_preparation=prepare_with_flipped_branch, rounds=1).fit(*IRIS)
    assert model.raw_error_ == pytest.approx(2)
