"""Both classifiers on iris versicolor against virginica, compared with logistic regression."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from qlinreg import QuantumEnsembleClassifier, SchuldClassifier, plots

iris = load_iris()
X = iris.data[50:, 2:]
y = iris.target[50:]
models = {
    "Sign of the regression": SchuldClassifier(),
    "Ensemble of 4,096 models": QuantumEnsembleClassifier(),
    "Logistic regression": LogisticRegression(),
}
accuracy = {name: cross_val_score(model, X, y, cv=5).mean() for name, model in models.items()}

figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    DecisionBoundaryDisplay.from_estimator(
        model.fit(X, y), X, ax=ax, eps=0.3, response_method="predict", cmap="coolwarm", alpha=0.25
    )
    for label, color, marker in [(1, "royalblue", "o"), (2, "firebrick", "^")]:
        ax.scatter(*X[y == label].T, s=14, c=color, marker=marker, label=iris.target_names[label])
    ax.set(title=f"{name}\nfive-fold accuracy {accuracy[name]:.2f}", xlabel="petal length (cm)")
    print(f"{name}: five-fold accuracy {accuracy[name]:.2f}")
axes[0].set_ylabel("petal width (cm)")
axes[0].legend(loc="upper left")
plots.save_figure(figure, "decision_boundaries.png")
