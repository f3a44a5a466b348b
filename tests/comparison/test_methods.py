import numpy as np
from dwave.samplers import SteepestDescentSolver

from qlinreg import compare
from qlinreg.comparison import named_methods
from tests.problems import create_regression_data, load_workload

X, y = load_workload("iris-2")


def test_single_qubo_takes_fewer_reads_only_on_wide_data():
    narrow = named_methods(["annealing-paper"], features=40)
    wide = named_methods(["annealing-paper"], features=154)
    assert (narrow["annealing-paper"].num_reads, wide["annealing-paper"].num_reads) == (None, 72)


def test_single_qubo_ignores_a_category_absent_from_a_fold():
    X_with_rare_category = np.column_stack([X, np.arange(150) == 7])
    assert (
        compare(X_with_rare_category, y, methods=["annealing-paper"], cv=3).summary.r2.min() > 0.9
    )


def test_single_qubo_error_is_unchanged_by_line_search():
    X, y = create_regression_data(0, 30, 2)
    summary = compare(X, y, methods=["annealing-paper"]).summary.iloc[-1]
    assert summary.first_round_error == summary.raw_error > 0


def test_named_methods_share_the_reads_but_not_the_sampler_with_controls():
    annealing = {"sampler": "pegasus", "num_reads": 7}
    control = named_methods(["greedy-sampler"], annealing=annealing)["greedy-sampler"]
    assert control.num_reads == 7
    assert isinstance(control.sampler, SteepestDescentSolver)
