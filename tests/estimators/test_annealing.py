import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from qlinreg import AnnealingRegressor, BudgetError, ConvergenceError, ReplayWarning
from tests.problems import compute_relative_error, load_workload


def test_fit_warns_if_weights_are_still_improving_at_max_rounds():
    X, y = load_workload("diabetes")
    with pytest.warns(ConvergenceWarning, match="weights are still improving"):
        assert AnnealingRegressor(max_rounds=17, random_state=0).fit(X, y).error_ < 1e-10


def test_failed_fit_keeps_the_previous_result():
    X, y = load_workload("iris-2")
    model = AnnealingRegressor().fit(X, y)
    with pytest.raises(ConvergenceError):
        model.set_params(max_rounds=1).fit(*load_workload("diabetes"))
    assert compute_relative_error(model, X, y) < 1e-8


def create_chip_model(**options):
    defaults = {"tile_count": 2, "num_reads": 10, "sample_kwargs": {"annealing_time": 2}}
    return AnnealingRegressor(sampler="pegasus", random_state=0, **defaults | options)


@pytest.mark.parametrize("options", [{"rounds": 2}, {"precision": [-1, 0.5, 1]}])
@pytest.mark.filterwarnings("ignore::qlinreg.annealing.GridWarning")
def test_round_exposes_the_sampled_model(options):
    model = pickle.loads(pickle.dumps(create_chip_model(**options).fit(*load_workload("iris-2"))))
    for record in model.history_:
        assert record.bqm.num_variables == 2 * record.cost["variables"]
        energies = record.bqm.energies(record.outcomes)
        np.testing.assert_allclose(energies, record.outcomes.record.energy)


def test_round_of_several_targets_has_a_model_for_each_active_target():
    X, y = load_workload("iris-2")
    model = AnnealingRegressor(rounds=1).fit(X, np.column_stack([y, np.ones_like(y)]))
    sampled, constant = model.history_[0].bqm
    assert (sampled.num_variables, constant) == (4, None)


def test_budget_stops_all_targets_in_time_and_a_resumed_fit_at_the_same_round():
    X, y = load_workload("diabetes-4")
    Y = np.column_stack([y, X[:, 0] * X[:, 1]])
    model = create_chip_model(max_device_seconds=0.11, run_dir="runs")
    forecast = model.resources(X, Y)
    with pytest.warns(ConvergenceWarning, match=r"max_device_seconds=0\.11"):
        used = model.fit(X, Y).resources()
    assert used.calls == forecast.calls == 6
    assert 0.11 - used.device_seconds / 6 < used.device_seconds <= 0.11
    with pytest.warns(ConvergenceWarning), pytest.warns(ReplayWarning):
        resumed = model.fit(X, Y).resources()
    assert (resumed.calls, resumed.replayed) == (0, 6)


@pytest.mark.parametrize("precision", [None, [-1, 1]])
@pytest.mark.parametrize(
    ("sampler", "message"), [("pegasus", "does not cover the 0.0"), ("simulated", "timing model")]
)
def test_unusable_budget_is_rejected_before_any_call(sampler, precision, message):
    model = AnnealingRegressor(
        sampler=sampler, precision=precision, num_reads=9, max_device_seconds=0.01
    )
    for run in (model.resources, model.fit):
        with pytest.raises(BudgetError, match=message):
            run(*load_workload("iris-2"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits_per_weight": 0}, "bits_per_weight must be"),
        ({"bits_per_weight": 17}, "bits_per_weight must be at most 16"),
        ({"tile_count": 1.5}, "tile_count must be"),
        ({"precision": [1], "bits_per_weight": 2}, "bits_per_weight=2 cannot be combined"),
        ({"precision": [1], "positive": True}, "positive=True cannot be combined"),
    ],
)
def test_fit_names_invalid_option(options, message):
    with pytest.raises(ValueError, match=message):
        AnnealingRegressor(**options).fit(*load_workload("iris-2"))
