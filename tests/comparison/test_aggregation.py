import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qlinreg import AnnealingRegressor, QSVTRegressor, compare
from tests.problems import create_regression_data


def test_summary_has_intervals_over_repeats(comparison):
    raw_errors = comparison.fits.query("method == 'gate' and fold.isna()").raw_error
    low, high = stats.ttest_1samp(raw_errors, 0).confidence_interval()
    assert comparison.summary.raw_error_ci["gate"] == pytest.approx((high - low) / 2)
    assert high > low


def test_rounds_have_cumulative_costs(comparison):
    rounds = comparison.rounds.query("method == 'gate' and repeat == 0 and fold.isna()")
    assert list(rounds.shots) == list(3000 * rounds["round"])
    assert list(rounds.error) == [record.error for record in comparison.models["gate"].history_]


def test_rounds_end_at_the_total_seconds_of_the_fit(comparison):
    final_seconds = comparison.rounds.groupby(["method", "repeat", "fold"]).seconds.last()
    fit_seconds = comparison.folds.set_index(["method", "repeat", "fold"]).seconds
    np.testing.assert_allclose(final_seconds, fit_seconds[final_seconds.index])


def test_summary_counts_replayed_jobs_at_their_original_cost():
    X, y = create_regression_data(0, 30, 2)
    methods = {
        "qsvt": QSVTRegressor(backend="fake_manila", shots=1000, rounds=2, run_dir="runs"),
        "annealing": AnnealingRegressor(sampler="chimera", rounds=2, run_dir="runs"),
    }
    first = compare(X, y, methods=methods).summary[1:]
    second = compare(X, y, methods=methods).summary[1:]
    costs = ["shots", "reads", "calls", "device_seconds"]
    pd.testing.assert_frame_equal(second[costs], first[costs])
    assert (first.device_seconds > 0).all()
    assert (first.replayed.tolist(), second.replayed.tolist()) == ([0, 0], [2, 2])


def test_summary_has_excess_energy_with_several_targets():
    X, y = create_regression_data(0, 30, 2)
    result = compare(X, np.column_stack([y, X[:, 0]]), methods=["annealing", "random-sampler"])
    assert result.summary.excess_energy["annealing"] < 0.5 < result.summary.excess_energy.iloc[-1]
