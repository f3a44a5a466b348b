"""The setting of Date and Potok's Table I: weights (0.5, 0.75) on the grid P = (0.25, 0.5).

They state no row count or noise level. The values here give about their squared error of 5.
"""

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

from qlinreg import decode_weights, regression_bqm

precision = [0.25, 0.5]
true_weights = [0.5, 0.75]
run_count = 100
rng = np.random.default_rng(0)
recovered = 0
errors = []
for seed in range(run_count):
    X = rng.uniform(-1, 1, (100, 1))
    y = true_weights[0] * X[:, 0] + true_weights[1] + rng.normal(0, 0.22, 100)
    bqm = regression_bqm(X, y, precision)
    reads = SimulatedAnnealingSampler().sample(bqm, num_reads=1000, num_sweeps=20, seed=seed)
    best_read = reads.truncate(1)
    recovered += decode_weights(best_read, precision)[0].tolist() == true_weights
    errors.append(best_read.first.energy)
print(
    f"recovered in {recovered} of {run_count} runs, "
    f"with a mean squared error of {np.mean(errors):.2f}"
)
