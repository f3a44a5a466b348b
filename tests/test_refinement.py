import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from qlinreg import AnnealingRegressor, ConvergenceError
from qlinreg.data import Problem
from qlinreg.refinement import Proposal, refine
from tests.problems import load_workload, solve_pseudoinverse

X, y = load_workload("iris-2")
PROBLEM = Problem.from_data(X, y)


def propose_reversed_solution(residual):
    return Proposal(-3 * np.linalg.solve(PROBLEM.matrix, residual), {"calls": 1})


def propose_gradient(residual):
    return Proposal(residual @ PROBLEM.matrix)


def test_refine_corrects_sign_and_scale_but_reports_them_in_raw_error():
    (record,) = refine(PROBLEM, propose_reversed_solution)
    np.testing.assert_allclose(record.coef, solve_pseudoinverse(X, y)[0])
    assert record.raw_error == pytest.approx(4)
    assert refine(PROBLEM, propose_reversed_solution, rounds=1)[0].error == pytest.approx(4)


@pytest.mark.parametrize(("name", "rounds"), [("iris-2", 8), ("diabetes-4", 11)])
def test_refine_with_gradient_steps_takes_the_expected_round_count(name, rounds):
    problem = Problem.from_data(*load_workload(name))
    history = refine(problem, lambda residual: Proposal(residual @ problem.matrix), tol=1e-4)
    assert len(history) == rounds


def test_convergence_error_keeps_its_history_when_pickled():
    with pytest.raises(ConvergenceError, match="after 3 rounds") as raised:
        refine(PROBLEM, propose_gradient, max_rounds=3)
    history = pickle.loads(pickle.dumps(raised.value)).history
    expected = refine(PROBLEM, propose_gradient, rounds=3)
    assert [record.error for record in history] == [record.error for record in expected]


def test_refine_converges_at_the_rounding_floor():
    history = refine(PROBLEM, propose_gradient, tol=0)
    assert len(history) < 100
    assert history[-1].error < 2e-15


def test_refine_with_one_round_reports_the_error_after_line_search():
    problem = Problem.from_data([[1.0], [2.0], [4.0]], [1.0, 2.0, 4.0])
    (record,) = refine(problem, lambda residual: Proposal(residual @ problem.matrix / 2), rounds=1)
    assert (record.error, record.searched_error) == pytest.approx((0.5, 0.0))


def test_max_rounds_warning_points_at_the_call_to_fit():
    model = AnnealingRegressor(max_rounds=17, random_state=0)
    with pytest.warns(ConvergenceWarning, match="still improving") as records:
        model.fit(*load_workload("diabetes"))
    assert [record.filename for record in records] == [__file__]
