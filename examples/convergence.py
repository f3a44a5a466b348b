"""The error per round of gate-model and annealing fits on diabetes, with classical controls."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

from qlinreg import compare, plots
from qlinreg.comparison import named_methods

X, y = load_diabetes(return_X_y=True)
names = ["gate", "annealing", "constant-table", "random-sampler", "greedy-sampler"]
estimators = named_methods(names)
# Every method gets the same limit, and stops earlier once only rounding error is left.
result = compare(X, y, methods={name: estimators[name].set_params(rounds=50) for name in names})

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
plots.plot_convergence(result, left).set_title("Iterative refinement, with classical controls")
plots.plot_spectrum(result.models["gate"], right).set_title("Phase estimation in the first round")
plots.save_figure(figure, "convergence.png")
