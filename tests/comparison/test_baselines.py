from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import lsq_linear
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qlinreg
from qlinreg import AnnealingRegressor, compare, plots
from qlinreg.comparison import named_methods
from qlinreg.comparison.baselines import add_baselines
from qlinreg.comparison.figures import list_fit_figures

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 4)), columns=["a", "b", "c", "d"])
y = (X @ [2, 0, -1, 0.1] + 0.1 * RNG.normal(size=40)).rename("y")


@pytest.mark.parametrize(
    ("constraints", "bounds"),
    [({"positive": True}, (0, np.inf)), ({"bounds": ([-1, 0, 0, 0], 1)}, ([-1, 0, 0, 0], 1))],
)
def test_reference_gets_the_constraints_of_the_methods(constraints, bounds):
    result = compare(X, y, methods={"annealing": AnnealingRegressor(**constraints)})
    expected = lsq_linear(X - X.mean(), y - y.mean(), bounds, method="bvls").x
    np.testing.assert_allclose(result.weights["pseudo-inverse"][:-1], expected, atol=1e-9)
    assert result.disagreement.loc["annealing", "pseudo-inverse"] < 1e-8
    assert "constrained optimum's predictions" in str(result)
    assert not result.notes


def test_compare_notes_each_method_with_other_constraints():
    methods = {
        "free": AnnealingRegressor(),
        "positive": AnnealingRegressor(positive=True),
        "nnls": LinearRegression(positive=True),
    }
    result = compare(X, y, methods=methods)
    (note,) = result.notes
    assert note.startswith("free: Its constraints differ")
    assert result.summary.error.max() < 1e-8


@pytest.mark.parametrize("name", ["gate", "qsvt", "annealing-paper", "best-subset"])
def test_named_methods_reject_constraints_that_a_method_cannot_take(name):
    with pytest.raises(ValueError, match=f"{name} cannot constrain its weights"):
        named_methods([name], positive=True)


def test_compare_shows_best_subset_beside_forward_selection():
    def compute_rss(names):
        columns = X[list(names)]
        return np.sum((LinearRegression().fit(columns, y).predict(columns) - y) ** 2)

    model = qlinreg.BestSubsetRegressor(n_nonzero_coefs=2)
    result = compare(X, y, methods={"best": model}, cv=2)
    assert result.supports == {name: {"y": ["a", "c"]} for name in ("best", "forward-selection")}
    assert result.summary.rss[1:].tolist() == pytest.approx(
        [min(map(compute_rss, combinations(X, 2)))] * 2
    )
    assert result.to_dict()["methods"][1]["support"] == ["a", "c"]
    tables = result.build_tables()
    assert tables["subsets"].rows[0] == ["best", "2", f"{compute_rss('ac'):.6g}", "a, c"]
    assert not tables.keys() & {"errors", "disagreement"}
    assert [figure.name for figure in list_fit_figures(result)] == ["subsets"]
    ax = plots.plot_subsets(result, Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "c"]


def test_supports_name_the_features_of_each_target_behind_a_pipeline():
    selector = qlinreg.ForwardSelectionRegressor(n_nonzero_coefs=1)
    methods = {"scaled": make_pipeline(StandardScaler(), selector)}
    result = compare(X, pd.DataFrame({"y": y, "z": X.d}), methods=methods)
    assert result.supports == {"scaled": {"y": ["a"], "z": ["d"]}}
    assert "y: a; z: d" in str(result)


def test_add_baselines_adds_forward_selection_once_per_objective():
    sizes = {"first": 1, "same": 1, "larger": 2}
    methods = add_baselines(
        {name: qlinreg.BestSubsetRegressor(n_nonzero_coefs=size) for name, size in sizes.items()}
    )
    assert list(methods)[4:] == ["forward-selection", "forward-selection for larger"]
    assert methods["forward-selection for larger"].n_nonzero_coefs == 2
