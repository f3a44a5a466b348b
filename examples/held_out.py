"""Plot held-out error against device time under simulated noise, with classical controls."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris

from qlinreg import compare, plots
from qlinreg.comparison import named_methods


def draw_figure(features=3, folds=2, seeds=3, rounds=4, snapshot="fake_kingston"):
    """Save the figure as ``held_out.png``, and return the comparison."""
    iris = load_iris().data
    methods = named_methods(
        ["qsvt", "annealing", "constant-table", "random-sampler", "greedy-sampler"],
        qsvt={"backend": snapshot, "shots": 4000, "rounds": rounds},
        annealing={"sampler": "pegasus", "rounds": rounds},
    )
    result = compare(iris[:, :features], iris[:, 3], methods=methods, cv=folds, repeats=seeds)
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.6), sharey=True, layout="constrained")
    plots.plot_held_out(result, left).set_title(f"Simulated: {snapshot}, Pegasus with 3% noise")
    plots.plot_held_out(result, right, "round").set_title(f"Iris, {folds} folds, {seeds} seeds")
    right.set_ylabel("")
    plots.save_figure(figure, "held_out.png")
    return result


if __name__ == "__main__":
    print(draw_figure())
