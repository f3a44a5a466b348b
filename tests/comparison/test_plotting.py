from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from qlinreg import plots
from tests.problems import load_workload

X, y = load_workload("iris-2")


@pytest.fixture
def ax():
    return Figure().subplots()


def get_line(ax, label):
    return next(line for line in ax.lines if line.get_label() == label)


def test_plot_predictions_shows_the_distribution_of_differences(comparison, ax):
    assert plots.plot_predictions(comparison, ax) is ax
    differences = (comparison.predictions.gate - comparison.predictions["pseudo-inverse"]).abs()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["gate", "annealing", "ridge"]
    assert ax.lines[0].get_xdata() == pytest.approx([differences.median()])
    assert ax.collections[0].get_segments()[0][1, 0] == differences.max()


def test_plot_weights_shows_standardized_differences(comparison, ax):
    differences = (comparison.weights.ridge - comparison.weights["pseudo-inverse"]).abs()[:-1]
    line = get_line(plots.plot_weights(comparison, ax), "ridge")
    np.testing.assert_allclose(line.get_xdata(), differences * X.std(axis=0) / y.std())


def test_plot_convergence_draws_the_median_and_each_seed(comparison, ax):
    median, *seeds = plots.plot_convergence(comparison, ax, cost="shots").lines[:4]
    errors = comparison.rounds.query("method == 'gate' and round == 1 and fold.isna()").error
    assert median.get_xydata()[0].tolist() == [3000, errors.median()]
    assert [line.get_ydata()[0] for line in seeds] == errors.tolist()
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["gate", "each of 3 seeds"]


def test_plot_held_out_shows_the_excess_over_the_reference(comparison, ax):
    plots.plot_held_out(comparison, ax, cost="round")
    excesses = comparison.summary.rmse - comparison.summary.rmse["pseudo-inverse"]
    assert ax.get_yscale() == "log"
    assert get_line(ax, "ridge, final").get_ydata()[0] == pytest.approx(excesses["ridge"])
    first, *_, last = get_line(ax, "annealing").get_ydata()
    assert first > 1e-8 > 1e-14 > last > 0


def test_plot_held_out_marks_a_negative_excess(comparison, ax):
    reference = comparison.results[:4]
    ridge = [result for result in comparison.results if result.trial.method == "ridge"]
    # Exchange the roles, so that least squares is compared with the less accurate ridge.
    results = [
        replace(result, trial=replace(result.trial, method=name))
        for name, group in [("pseudo-inverse", ridge), ("better", reference)]
        for result in group
    ]
    plots.plot_held_out(replace(comparison, results=results), ax)
    line = get_line(ax, "better, final")
    assert line.get_markerfacecolor() == "white"
    rmse = comparison.summary.rmse
    assert line.get_ydata()[0] == pytest.approx(rmse["ridge"] - rmse["pseudo-inverse"])


def test_plot_spectrum_peaks_at_the_largest_eigenvalue(comparison, ax):
    eigenvalues, heights = plots.plot_spectrum(comparison.models["gate"], ax).lines[0].get_data()
    assert eigenvalues[heights.argmax()] == pytest.approx(np.linalg.eigvalsh(X.T @ X / 300)[1])
