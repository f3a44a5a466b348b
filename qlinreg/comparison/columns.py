"""The column names of the data frames of comparisons and sweeps."""

from qlinreg.costs import COUNT_KEYS, TIME_KEYS

# The columns that a plot can use as its horizontal axis.
COST_AXES = ("round", *TIME_KEYS, *COUNT_KEYS)

TEXT_COLUMNS = ["backend", "execution", "given", "failure"]
ERROR_COLUMNS = ["raw_error", "first_round_error", "error"]
# The statistics of all reads of one sampler call.
READ_COLUMNS = ["excess_energy", "broken_chains", "success_probability", "time_to_solution"]
SUBSET_COLUMNS = ["support_size", "rss"]
SCORE_COLUMNS = ["r2", "rmse"]
COUNT_COLUMNS = ["rounds", "qubits", "two_qubit_gates", "copies", *COUNT_KEYS, "replayed"]
NUMERIC_COLUMNS = [
    *ERROR_COLUMNS,
    *READ_COLUMNS,
    *SUBSET_COLUMNS,
    *COUNT_COLUMNS,
    *TIME_KEYS,
    *SCORE_COLUMNS,
]
# The columns that identify one fit.
TRIAL_KEY_COLUMNS = ["method", "repeat", "fold"]
