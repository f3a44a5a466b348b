"""pandas inputs are paired by position, unless they have the same labels in another order."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from qlinreg import (
    AnnealingRegressor,
    PseudoinverseRegressor,
    QSVTRegressor,
    QuantumEnsembleClassifier,
    SchuldClassifier,
    SchuldRegressor,
    compare,
    regression_bqm,
    sweep,
)
from tests.problems import create_regression_data, solve_pseudoinverse

ROWS, VALUES = create_regression_data(0, 24, 2)
X = pd.DataFrame(ROWS, columns=["a", "b"])
y = pd.Series(VALUES)
Y = pd.DataFrame({"first": y, "second": y**2})
LABELS = y > y.median()
WEIGHTS = pd.Series(1.0 + np.arange(24) % 3)
COEF = solve_pseudoinverse(X, y)[0]
INDEXES = {
    "integers": pd.RangeIndex(24),
    "strings": pd.Index([f"row {index}" for index in range(24)]),
    "dates": pd.date_range("2020-01-01", periods=24, tz="UTC"),
    "duplicates": pd.Index(np.arange(24) // 2),
    "mixed": pd.Index([None, "a", (1, 2), *range(21)]),
    "categories": pd.CategoricalIndex(list("abc") * 8),
    "levels": pd.MultiIndex.from_product([list("abc"), range(8)]),
}
PIPELINE = {"pipeline": make_pipeline(Ridge())}
MISALIGNED_CALLS = {
    "gate": lambda: SchuldRegressor().fit(X, y[::-1]),
    "dry run": lambda: QSVTRegressor().resources(X, y[::-1]),
    "annealing": lambda: AnnealingRegressor().fit(X, Y[::-1]),
    "qubo": lambda: regression_bqm(X, y[::-1], [1]),
    "weights": lambda: PseudoinverseRegressor().fit(X, VALUES, WEIGHTS[::-1]),
    "weights and y": lambda: PseudoinverseRegressor().fit(ROWS, y, WEIGHTS[::-1]),
    "chunk": lambda: PseudoinverseRegressor().fit([(X, y), (X, y[::-1])]),
    "classifier": lambda: SchuldClassifier().fit(X, LABELS[::-1]),
    "classifier weights": lambda: SchuldClassifier().resources(X, LABELS, WEIGHTS[::-1]),
    "ensemble": lambda: QuantumEnsembleClassifier().fit(X, LABELS[::-1]),
    "score": lambda: PseudoinverseRegressor().fit(X, y).score(X, y[::-1]),
    "score columns": lambda: PseudoinverseRegressor().fit(X, Y).score(X, Y.iloc[:, ::-1]),
    "classifier score": lambda: SchuldClassifier().fit(X, LABELS).score(X, LABELS[::-1]),
    "ensemble score": lambda: (
        QuantumEnsembleClassifier(backend="spectral").fit(X, LABELS).score(X, LABELS[::-1])
    ),
    "compare": lambda: compare(X, y[::-1], methods=[]),
    "compare pipeline": lambda: compare(X, y[::-1], methods=PIPELINE),
    "compare weights": lambda: compare(X, y, methods=PIPELINE, sample_weight=WEIGHTS[::-1]),
    "compare groups": lambda: compare(X, y, methods=[], cv=2, groups=WEIGHTS[::-1]),
    "sweep": lambda: sweep(X, y[::-1], "alpha", [1], estimator=Ridge()),
    "sweep groups": lambda: sweep(
        ROWS, y, "alpha", [1], estimator=Ridge(), cv=2, groups=WEIGHTS[::-1]
    ),
}


def partition_frame(values, count):
    return dd.from_pandas(values, npartitions=count, sort=False)


@pytest.mark.parametrize("call", MISALIGNED_CALLS.values(), ids=MISALIGNED_CALLS)
def test_entry_points_reject_reordered_labels(call):
    with pytest.raises(ValueError, match=r"same .*labels in a different order"):
        call()


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_fit_detects_two_swapped_rows(index):
    rows = X.set_axis(index)
    targets = y.set_axis(index)
    np.testing.assert_allclose(PseudoinverseRegressor().fit(rows, targets).coef_, COEF)
    with pytest.raises(ValueError, match="X and y have the same index labels"):
        PseudoinverseRegressor().fit(rows, targets.iloc[[2, 1, 0, *range(3, 24)]])


@pytest.mark.parametrize("index", [np.arange(48)[::-2], np.arange(1, 25), INDEXES["levels"]])
def test_fit_pairs_unrelated_indexes_by_position(index):
    np.testing.assert_allclose(PseudoinverseRegressor().fit(X.set_axis(index), y).coef_, COEF)


@pytest.mark.parametrize(("x_count", "y_count"), [(3, 3), (3, 2), (3, None), (None, 3)])
def test_fit_checks_dask_indexes_across_partitions(x_count, y_count):
    rows = partition_frame(X, x_count).clear_divisions() if x_count else X

    def fit_targets(targets):
        targets = partition_frame(targets, y_count).clear_divisions() if y_count else targets
        return PseudoinverseRegressor().fit(rows, targets)

    np.testing.assert_allclose(fit_targets(y).coef_, COEF)
    np.testing.assert_allclose(fit_targets(y.set_axis(range(1, 25))).coef_, COEF)
    with pytest.raises(ValueError, match="X and y have the same index labels"):
        fit_targets(y.iloc[np.roll(np.arange(24), 8)])


def test_fit_reads_each_dask_partition_once():
    starts = []

    def read_partition(start):
        starts.append(start)
        return X.assign(y=y)[start : start + 8]

    partitions = [dask.delayed(read_partition)(start) for start in (0, 8, 16)]
    frame = dd.from_delayed(partitions, meta=X.assign(y=y)[:0])
    np.testing.assert_allclose(PseudoinverseRegressor().fit(frame[["a", "b"]], frame.y).coef_, COEF)
    assert sorted(starts) == [0, 8, 16]


@pytest.mark.parametrize("targets", [Y, Y.set_axis([0, 1], axis=1)])
def test_chunks_reject_reordered_target_columns(targets):
    chunks = [(X, targets.to_numpy()), (X, targets), (X, targets.add_prefix("renamed "))]
    np.testing.assert_allclose(PseudoinverseRegressor().fit(chunks).coef_[0], COEF)
    with pytest.raises(ValueError, match="same labels in a different order"):
        PseudoinverseRegressor().fit([*chunks, (X, targets.iloc[:, ::-1])])


def test_reweighed_weights_reject_reordered_columns():
    weights = pickle.loads(pickle.dumps(SchuldRegressor().fit(X, y).reweigh(np.reciprocal)))
    coef, intercept = weights
    for rows in (X, ROWS):
        np.testing.assert_allclose(weights.predict(rows), ROWS @ coef + intercept)
    assert weights.predict(X.iloc[0]) == pytest.approx(ROWS[0] @ coef + intercept)
    for rows in (X[["b", "a"]], X.iloc[0][::-1]):
        with pytest.raises(ValueError, match=r"\['b', 'a'\].*\['a', 'b'\]"):
            weights.predict(rows)
