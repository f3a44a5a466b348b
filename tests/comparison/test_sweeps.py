import numpy as np
import pytest
from matplotlib.figure import Figure

from qlinreg import QSVTRegressor, plots, sweep
from qlinreg.comparison.sweeps import build_sweep_tables, summarize_sweep
from tests.problems import create_regression_data, load_workload

X, y = load_workload("iris-2")


@pytest.mark.parametrize(
    ("setting", "values", "min_ratio"),
    [
        ("clock_qubits", [4, 6, 7], 1e4),
        ("copies", np.logspace(4, 8, 3), 100),
        ("shots", [100, 10_000, 1_000_000], 30),
        ("precision_bits", [2, 4, 7], 10),
    ],
)
def test_sweep_error_decreases_with_the_setting(setting, values, min_ratio):
    frame = sweep(X, y, setting, values, repeats=3)
    errors = frame.groupby(setting).error.median()
    assert errors.is_monotonic_decreasing
    assert errors.iloc[0] > min_ratio * errors.iloc[-1]
    ax = Figure().subplots()
    assert plots.plot_sweep(frame, ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.column_stack([values, errors]))


def test_sweep_of_chain_strength_ranks_values_by_their_reads():
    frame = sweep(*load_workload("diabetes-4"), "chain_strength", [0.001, 1, 1000], repeats=2)
    weak, moderate, strong = (row for _, row in summarize_sweep(frame).iterrows())
    assert "pegasus" in moderate.backend
    assert moderate.ranking == 1
    assert weak.broken_chains > 0.1 > moderate.broken_chains
    # Strong chains scale the problem below the chip's noise, so the reads are random bits.
    assert strong.broken_chains == 0
    assert strong.excess_energy > 0.8 > 2 * moderate.excess_energy
    # Even so, the best of those reads has a small error, which the output must not lead with.
    assert strong.first_round_error < 0.7
    tables = build_sweep_tables(frame)
    assert next(iter(tables)) == "reads"
    assert "errors" not in tables
    line = plots.plot_sweep(frame, Figure().subplots()).lines[0]
    assert line.get_ydata() == pytest.approx(
        [weak.excess_energy, moderate.excess_energy, strong.excess_energy]
    )


def test_sweep_emits_fit_warnings_at_the_call_site():
    X, y = create_regression_data(0, 30, 2)
    model = QSVTRegressor(backend="fake_manila", rounds=1, shots=500)
    with pytest.warns(UserWarning, match="At noise=1000: There is no signal") as caught:
        sweep(X, y, "noise", [1000], estimator=model)
    assert caught.pop(UserWarning).filename == __file__


def test_sweep_accepts_none_for_exact_probabilities():
    X, y = create_regression_data(0, 30, 2)
    exact, sampled = sweep(X, y, "shots", [None, 100]).error
    assert exact < 1e-5 < sampled


def test_sweep_of_annealing_time_reports_time_to_solution():
    short, long = sweep(X, y, "annealing_time", [2, 200]).itertuples()
    assert "pegasus" in short.backend
    assert short.device_seconds < long.device_seconds
    assert 0 < long.success_probability <= 1
    assert 0 < long.time_to_solution < np.inf
