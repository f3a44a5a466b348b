"""How often best-subset regression finds the optimum, beside its controls and classical peers."""

import runpy
from importlib.util import find_spec
from itertools import combinations
from time import process_time

import numpy as np
from dwave.samplers import RandomSampler, SteepestDescentSolver
from sklearn.linear_model import OrthogonalMatchingPursuit
from sklearn.preprocessing import scale

from benchmarks.common import generate_data, print_table
from qlinreg import BestSubsetRegressor, ForwardSelectionRegressor
from qlinreg.annealing.subsets.forward import descend_by_swaps
from qlinreg.annealing.subsets.objective import SubsetObjective
from qlinreg.data import Problem

CALL_COUNT = 10
SWAP_TABLE_COUNT = 70
CHIP_INSTANCE_COUNT = 20


def compute_relative_rss(X, y, support):
    """Return 1 - R^2 of least squares on the features ``support``, given as indices or a mask."""
    columns = scale(X[:, support])
    target = scale(y)
    return np.mean((target - columns @ np.linalg.lstsq(columns, target)[0]) ** 2)


def load_instances(settings):
    """Return ``(group, X, y, size, optimal 1 - R^2)`` for each instance.

    With ``--data``, they are the odd-numbered half of its instances. Otherwise they are small
    generated ones, which are solved by enumeration.
    """
    if settings.data_directory and not settings.smoke:
        loader = runpy.run_path(settings.data_directory / "best-subset/load_instances.py")
        instances = list(loader["load_instances"]())
        return [(info["group"], X, y, info["k"], info["rss"]) for info, X, y in instances[1::2]]
    feature_count, size = settings.select_size((16, 4), (6, 2))
    instances = []
    for seed in range(settings.select_size(20, 1)):
        X, y = generate_data(40, feature_count, 100, seed)
        supports = map(list, combinations(range(feature_count), size))
        optimum = min(compute_relative_rss(X, y, support) for support in supports)
        instances.append(("generated", X, y, size, optimum))
    return instances


def select_with_sampler(sampler):
    def select_support(X, y, size):
        # Only the support is scored, so stop refining its weights early.
        model = BestSubsetRegressor(
            n_nonzero_coefs=size, sampler=sampler, search_rounds=CALL_COUNT, tol=0.9, random_state=0
        )
        return model.fit(X, y).support_

    return select_support


def select_by_restarts(X, y, size):
    """Descend by swaps from random supports, finishing the descent that reaches the table limit."""
    objective = SubsetObjective(Problem.from_data(X, y), size, 0.0)
    rng = np.random.default_rng(0)
    supports = []
    table_count = 0
    while table_count < SWAP_TABLE_COUNT:
        start = tuple(sorted(rng.choice(X.shape[1], size, replace=False).tolist()))
        support, used_count = descend_by_swaps(objective, start)
        supports.append(support)
        table_count += used_count
    return list(min(supports, key=objective.compute_loss))


def select_forward(X, y, size):
    return ForwardSelectionRegressor(n_nonzero_coefs=size).fit(X, y).support_


def select_by_matching_pursuit(X, y, size):
    return OrthogonalMatchingPursuit(n_nonzero_coefs=size).fit(scale(X), y).coef_ != 0


def select_by_abess(X, y, size):
    from abess.linear import LinearRegression

    return LinearRegression(support_size=[size]).fit(scale(X), y).coef_ != 0


def benchmark_best_subset(settings):
    """Print the number of instances of each group on which each method finds the optimum."""
    instances = load_instances(settings)
    groups = list(dict.fromkeys(group for group, *_ in instances))
    methods = {
        "simulated annealing": select_with_sampler("simulated"),
        "control: greedy descent on the same QUBOs": select_with_sampler(SteepestDescentSolver()),
        "control: random bits": select_with_sampler(RandomSampler()),
        "swap descent with restarts": select_by_restarts,
        "forward selection with swaps": select_forward,
        "orthogonal matching pursuit": select_by_matching_pursuit,
    }
    if find_spec("abess"):
        methods["abess"] = select_by_abess

    def measure_row(name, select, instances):
        start_time = process_time()
        successes = {group: [] for group in groups}
        for group, X, y, size, optimum in instances:
            relative_rss = compute_relative_rss(X, y, select(X, y, size))
            successes[group].append(relative_rss <= optimum * (1 + 1e-7))
        cells = [f"{sum(flags)} of {len(flags)}" if flags else "" for flags in successes.values()]
        return name, *cells, (process_time() - start_time) / len(instances)

    rows = [measure_row(name, select, instances) for name, select in methods.items()]
    if not settings.smoke:
        hardest = [instance for instance in instances if instance[0] == groups[-1]]
        chip_instances = hardest[:CHIP_INSTANCE_COUNT]
        rows.insert(
            1, measure_row("Pegasus with 3% noise", select_with_sampler("pegasus"), chip_instances)
        )
    print_table("Optima found", ["method", *groups, "CPU seconds per instance"], rows)
