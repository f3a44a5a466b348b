"""The budget's stopping rule, with a classical step whose charges the test sets."""

from itertools import chain, repeat

import pytest
from sklearn.exceptions import ConvergenceWarning

from qlinreg.data import Problem
from qlinreg.device_budget import DeviceBudget, RoundSeconds
from qlinreg.refinement import Proposal, Stopping
from tests.problems import create_regression_data

PROBLEM = Problem.from_data(*create_regression_data(0, 20, 4, condition=10))
ROUND_SECONDS = RoundSeconds(first=5.0, later=3.0)


def refine_target(budget, charged_seconds=None, tol=None, max_rounds=None):
    def descend_gradient(residual):
        return Proposal(residual @ PROBLEM.matrix, charged_seconds=charged_seconds)

    forecasts = chain([ROUND_SECONDS.first], repeat(ROUND_SECONDS.later))
    stopping = Stopping.of(tol, None, max_rounds, sampled=True, paid=True, budget=budget)
    return stopping.refine(PROBLEM, descend_gradient, lambda _: next(forecasts))


@pytest.mark.parametrize(
    ("charged_seconds", "round_count", "used_seconds"),
    [(None, 6, 20), (1.0, 18, 18), (7.0, 2, 14)],
    ids=["unreported", "below_forecast", "above_forecast"],
)
def test_budget_stops_before_the_round_that_would_exceed_it(
    charged_seconds, round_count, used_seconds
):
    message = rf"after {round_count} round.* {used_seconds} s of max_device_seconds=20 used"
    with pytest.warns(ConvergenceWarning, match=message):
        history = refine_target(DeviceBudget(20, 1), charged_seconds)
    assert len(history) == round_count


def test_budget_lifts_the_default_round_limit_but_not_an_explicit_one():
    with pytest.warns(ConvergenceWarning, match="Increase max_device_seconds"):
        assert len(refine_target(DeviceBudget(152, 1))) == 50
    with pytest.warns(ConvergenceWarning, match="above tol=1e-09.*Increase max_rounds"):
        assert len(refine_target(DeviceBudget(152, 1), tol=1e-9, max_rounds=4)) == 4


def test_budget_passes_unused_time_to_later_targets():
    budget = DeviceBudget(45, 3)
    assert len(refine_target(budget, tol=0.99)) == 1
    with pytest.warns(ConvergenceWarning, match="Target"):
        assert [len(refine_target(budget)) for _ in range(2)] == [6, 6]
    assert budget.used_seconds == 45


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf"), "600", True])
def test_budget_rejects_invalid_seconds(seconds):
    with pytest.raises(ValueError, match="max_device_seconds must be a number"):
        DeviceBudget.from_option(seconds, 1)
