import numpy as np
import pytest

from qlinreg import AnnealingRegressor
from qlinreg.annealing import GridWarning
from tests.problems import compute_relative_error, load_workload


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sampler", ["simulated", "pegasus", "chimera"])
def test_grid_reproduces_date_and_potok_table_1(sampler):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (100, 1))
    y = 0.5 * X[:, 0] + 0.75 + rng.normal(0, 0.22, 100)
    model = AnnealingRegressor(sampler=sampler, precision=[0.25, 0.5], random_state=0).fit(X, y)
    assert (model.coef_[0], model.intercept_, model.n_iter_) == (0.5, 0.75, 1)
    assert model.history_[0].cost["reads"] == 1000
    assert model.error_ == model.raw_error_ == pytest.approx(compute_relative_error(model, X, y))


def test_grid_warns_if_optimum_is_out_of_range():
    X = np.linspace(0, 1, 20)[:, None]
    with pytest.warns(GridWarning, match="for weight 0\\."):
        model = AnnealingRegressor(precision=[0.25, 0.5], num_reads=20).fit(X, 1.1 * X[:, 0])
    assert model.coef_[0] == 0.75


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_standardised_grid_reports_weights_in_data_units(fit_intercept):
    X, y = load_workload("iris-2")
    X = X * [1e3, 1e-3]
    if fit_intercept:
        X = X + 50
    else:
        y = y - y.mean()
    y = 1e4 * y
    model = AnnealingRegressor(
        precision=[-2, *0.5 ** np.arange(6)],
        standardize=True,
        num_reads=100,
        fit_intercept=fit_intercept,
        random_state=0,
    ).fit(X, y)
    assert compute_relative_error(model, X, y) == pytest.approx(model.error_)
    assert model.error_ < 0.03
