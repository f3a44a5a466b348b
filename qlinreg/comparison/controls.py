"""Run the classical controls with the rounds and samples of the methods that they control."""

from collections.abc import Sequence
from dataclasses import replace

from sklearn.base import clone

from qlinreg.comparison.folds import ComparisonData
from qlinreg.comparison.methods import CONTROL_METHODS, MAX_CONTROL_ROUNDS
from qlinreg.comparison.trial import Trial, TrialResult, run_trials


def run_trials_with_controls(
    trials: Sequence[Trial], data: ComparisonData, n_jobs: int | None
) -> list[TrialResult]:
    """Run ``trials``, the controls last, and return the results in the order of ``trials``.

    A control whose ``rounds`` is None gets the rounds (iterations of iterative refinement) that
    the other methods ran with the same repeat and fold, and their QUBO sizes and reads.
    """
    method_trials = [trial for trial in trials if not _needs_round_count(trial)]
    method_results = run_trials(method_trials, data, n_jobs)
    peers: dict[tuple[int, int | None], list[TrialResult]] = {}
    for result in method_results:
        is_peer = result.trial.method not in CONTROL_METHODS and "rss" not in result.metrics
        if is_peer and result.rounds:
            peers.setdefault((result.trial.repeat, result.trial.fold), []).append(result)
    control_trials = [
        _match_longest_peer(trial, peers.get((trial.repeat, trial.fold), []))
        for trial in trials
        if _needs_round_count(trial)
    ]
    controls = iter(run_trials(control_trials, data, n_jobs))
    methods = iter(method_results)
    return [next(controls if _needs_round_count(trial) else methods) for trial in trials]


def _needs_round_count(trial: Trial) -> bool:
    return trial.method in CONTROL_METHODS and getattr(trial.estimator, "rounds", 0) is None


def _match_longest_peer(control: Trial, peers: Sequence[TrialResult]) -> Trial:
    """Return ``control`` with the rounds of the longest of the ``peers`` on its kind of device.

    If no peer uses that kind (gate-model or annealing), all of them count. A sampler control also
    gets that peer's bits per weight, tiles and reads, unless it sets its own.
    """
    cost_key = "reads" if hasattr(control.estimator, "sampler") else "circuits"
    similar_peers = [peer for peer in peers if cost_key in peer.metrics] or peers
    parameters = {"rounds": MAX_CONTROL_ROUNDS}
    if similar_peers:
        longest = max(similar_peers, key=lambda peer: len(peer.rounds))
        parameters = {"rounds": len(longest.rounds), **longest.sampling_parameters}
    unset_names = [name for name, value in control.estimator.get_params().items() if value is None]
    changes = {name: parameters[name] for name in unset_names if name in parameters}
    return replace(control, estimator=clone(control.estimator).set_params(**changes))
