"""Accuracy on published data."""

import json
from functools import partial

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import compute_error, print_table, time_jobs
from qlinreg import (
    AnnealingRegressor,
    QSVTRegressor,
    QuantumEnsembleClassifier,
    SchuldClassifier,
    SchuldRegressor,
)
from qlinreg.data.files import open_dataset

REGRESSORS = (QSVTRegressor, SchuldRegressor, AnnealingRegressor)


def benchmark_published_data(settings):
    """Print the errors on Date and Potok's data sets and on NIST's, read from ``--data``."""
    directory = settings.data_directory
    if directory is None:
        print("\n--data is not set, so Date and Potok's and NIST's data sets are skipped.")
        return

    header = ["data", "method", "ran on", "raw error", "refined", "rounds", "seconds"]
    paths = sorted(directory.glob("clean/*.csv"))
    rows = (measure_fit(path, regressor) for path in paths for regressor in REGRESSORS)
    print_table("The data sets that Date and Potok could not solve, with defaults", header, rows)

    references = json.loads((directory / "nist/certified.json").read_text())
    header = ["set"]
    for method in ("QSVT", "clock", "annealing"):
        header += [f"{method}, digits", "seconds"]
    rows = (
        (name, *measure_correct_digits(directory / f"nist/{name}.csv", reference))
        for name, reference in references.items()
    )
    print_table("NIST's certified values, with defaults", header, rows)


def measure_fit(path, regressor):
    """Fit the class ``regressor`` to the file ``path``, and return a table row."""
    X, y = open_dataset(path).load()
    model = regressor(random_state=0)
    (seconds,) = time_jobs(partial(model.fit, X, y), repeats=1)
    metrics = model.raw_error_, compute_error(model, X, y), model.n_iter_, seconds
    return path.stem, regressor.__name__, model.backend_, *metrics


def measure_correct_digits(path, reference):
    """Yield, per regressor, the correct digits of its worst coefficient and then its seconds.

    ``reference`` is the data set's entry in ``certified.json``.
    """
    X, y = open_dataset(path, target="y").load()
    if reference["degree"]:
        X = X ** np.arange(1, reference["degree"] + 1)
    for regressor in REGRESSORS:
        model = regressor(fit_intercept=reference["intercept"], random_state=0)
        (seconds,) = time_jobs(partial(model.fit, X, y), repeats=1)
        coefficients = list(model.coef_)
        if reference["intercept"]:
            coefficients.insert(0, model.intercept_)
        max_error = np.abs(np.divide(coefficients, reference["beta"]) - 1).max()
        yield f"{-np.log10(max(max_error, 1e-15)):.1f}"
        yield seconds


def benchmark_classification(settings):
    """Print the classifiers' cross-validated accuracy, and the size of the ensemble's circuit."""
    iris = load_iris()
    petals = iris.data[50:, 2:], iris.target[50:]
    cancer = load_breast_cancer(return_X_y=True)
    scaled_logistic = make_pipeline(StandardScaler(), LogisticRegression())

    def measure_accuracies(data, *models):
        return (f"{cross_val_score(model, *data, cv=5).mean():.3f}" for model in models)

    ensembles = [QuantumEnsembleClassifier(sharpness=sharpness) for sharpness in (1, 4)]
    petal_scores = measure_accuracies(petals, LogisticRegression(), SchuldClassifier(), *ensembles)
    cancer_scores = measure_accuracies(cancer, scaled_logistic, SchuldClassifier())
    rows = [
        ("versicolor against virginica", *petal_scores),
        ("breast cancer", *cancer_scores, None, None),
    ]
    header = [
        "data",
        "logistic regression",
        "SchuldClassifier",
        "4,096 models",
        "with `sharpness=4`",
    ]
    print_table("Five-fold accuracy", header, rows)

    def measure_circuit(weight_bits):
        resources = QuantumEnsembleClassifier(weight_bits=weight_bits).fit(*petals).resources()
        return f"2^{3 * weight_bits}", resources.qubits, resources.two_qubit_gates

    rows = map(measure_circuit, settings.select_size([2, 4, 6, 8, 10], [2]))
    print_table("The ensemble's circuit for those 100 iris rows", ["models", "qubits", "CX"], rows)
