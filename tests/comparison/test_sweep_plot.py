import numpy as np
import pytest
from matplotlib.figure import Figure
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from qlinreg import QSVTRegressor, plots, sweep
from tests.problems import create_regression_data


def get_tick_labels(ax):
    return [label.get_text().replace("\n", " ") for label in ax.get_xticklabels()]


def test_plot_sweep_numbers_values_with_the_same_name():
    X, y = create_regression_data(0, 30, 2)

    def create_noisy_simulator(rate):
        model = NoiseModel()
        model.add_all_qubit_quantum_error(depolarizing_error(rate, 2), "cx")
        return AerSimulator(noise_model=model)

    model = QSVTRegressor(shots=1000, rounds=1)
    values = [create_noisy_simulator(0.001), "aer", create_noisy_simulator(0.1)]
    frame = sweep(X, y, "backend", values, estimator=model, repeats=2)
    ax = plots.plot_sweep(frame)
    assert get_tick_labels(ax) == ["aer_simulator (1)", "aer", "aer_simulator (2)"]
    assert ax.lines[0].get_ydata() == pytest.approx(
        frame.error.to_numpy().reshape(3, 2).mean(axis=1)
    )


def test_plot_sweep_labels_none_and_adjacent_integers_distinctly():
    X, y = create_regression_data(0, 30, 2)
    frame = sweep(X, y, "shots", [None, 1_000_000, 1_000_001])
    assert get_tick_labels(plots.plot_sweep(frame)) == ["None", "1000000", "1000001"]


@pytest.mark.parametrize(("repeats", "key"), [(2, "each of 2 seeds"), (6, "quartiles of 6 seeds")])
def test_plot_sweep_shows_few_seeds_as_lines_and_many_as_a_band(repeats, key):
    frame = sweep(*create_regression_data(0, 30, 2), "num_reads", [2, 8], repeats=repeats)
    frame["time_to_solution"] = np.repeat([np.inf, 0.5], repeats)
    ax = plots.plot_sweep(frame, Figure().subplots(), "mine", "time_to_solution")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["mine", key, "infinite"]
    assert len(ax.collections) == (repeats == 6)
