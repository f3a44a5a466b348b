import pytest
from sklearn.base import clone

from qlinreg import AnnealingRegressor, BestSubsetRegressor
from tests.problems import create_regression_data


@pytest.mark.parametrize(
    ("sampler", "feature_count", "expected"),
    [
        ("simulated", 10, (2, 20, 1)),
        ("pegasus", 10, (3, 30, 16)),
        ("pegasus", 30, (2, 60, 9)),
        ("pegasus", 200, (1, 100, 3)),
    ],
)
def test_plan_trades_bits_for_tiles_as_features_grow(sampler, feature_count, expected):
    data = create_regression_data(0, 300, feature_count)
    forecast = AnnealingRegressor(sampler=sampler).resources(*data)
    assert (forecast.bits_per_weight, forecast.variables, forecast.tile_count) == expected


def test_plan_uses_the_requested_sizes():
    model = AnnealingRegressor(bits_per_weight=5, tile_count=3, num_reads=7, rounds=1)
    model.fit(*create_regression_data(0, 30, 4))
    assert (model.bits_per_weight_, model.tile_count_) == (5, 3)
    assert model.history_[0].outcomes.record.sample.shape == (7, 4 * 5 * 3)


def test_planned_sweeps_are_a_multiple_of_the_sweeps_per_temperature():
    model = AnnealingRegressor(sample_kwargs={"num_sweeps_per_beta": 4}, random_state=0)
    assert model.fit(*create_regression_data(0, 30, 4)).error_ < 1e-12


@pytest.mark.parametrize("model", [AnnealingRegressor(positive=True), BestSubsetRegressor()])
def test_initial_state_is_rejected_for_qubos_that_change_in_size(model):
    model = clone(model).set_params(sample_kwargs={"initial_states": [[0, 1, 0, 1]]})
    with pytest.raises(ValueError, match="initial_states, which cannot be combined"):
        model.fit(*create_regression_data(0, 30, 2))
