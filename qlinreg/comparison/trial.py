"""Run trials. A trial fits one estimator with one seed, on all rows or on one fold."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import Parallel, delayed

from qlinreg._utils.progress import track_progress
from qlinreg.comparison.baselines import get_constraints
from qlinreg.comparison.columns import READ_COLUMNS
from qlinreg.comparison.folds import ComparisonData, Split
from qlinreg.comparison.residuals import Residuals, compute_relative_distance, compute_scores
from qlinreg.comparison.warm_up import warm_up_estimator
from qlinreg.comparison.wrappers import copy_fitted_model, get_final_estimator, is_pipeline
from qlinreg.costs import REPORTED_KEYS, get_total_cost
from qlinreg.errors import USAGE_ERRORS, ConvergenceError
from qlinreg.estimators.base import Figures, LinearRegressor
from qlinreg.estimators.pseudoinverse import PseudoinverseRegressor
from qlinreg.history import Round
from qlinreg.runs import may_continue_runs


@dataclass(frozen=True)
class Trial:
    """The specification of one fit.

    Attributes:
        fold: The index of the fold. None fits and predicts all rows.
        may_continue_run: Whether the fit may reuse the circuit parameters that an earlier fit on a
            paid device stored, even though that fit had a different ``rounds`` or ``tol``.
    """

    method: str
    estimator: BaseEstimator
    repeat: int
    seed: int
    fold: int | None = None
    train_indices: np.ndarray | None = None
    test_indices: np.ndarray | None = None
    may_continue_run: bool = True


@dataclass
class TrialResult:
    """The outcome of fitting one estimator with one seed, on all rows or on one fold.

    Attributes:
        metrics: The fit's errors, costs and scores, by column name.
        rounds: The metrics after each refinement round, including those before a failure.
        model: The fitted estimator. It is stored only for the first repeat on all rows.
        sampling_parameters: The ``bits_per_weight``, ``tile_count`` and ``num_reads`` that an
            annealer used for iterative refinement.
        failure: The type and message of the exception, if the trial raised one.
        is_usage_error: Whether that exception is one of ``USAGE_ERRORS``.
        warning_messages: The text of each ``UserWarning`` that the trial emitted.
    """

    trial: Trial
    metrics: dict[str, Any] = field(default_factory=dict)
    rounds: list[dict[str, float]] = field(default_factory=list)
    predictions: np.ndarray | None = None
    residuals: Residuals | None = None
    residuals_by_round: list[Residuals] = field(default_factory=list)
    model: BaseEstimator | None = None
    sampling_parameters: dict[str, int] = field(default_factory=dict)
    failure: str | None = None
    is_usage_error: bool = False
    warning_messages: list[str] = field(default_factory=list)


def create_trials(
    method: str, estimator: BaseEstimator, repeats: int, splits: Sequence[Split], seed: int
) -> list[Trial]:
    """List the fits to run for ``estimator``, each with its own seed derived from ``seed``.

    Each of the ``repeats`` has one fit on all rows, and one for each cross-validation split.
    """
    trials = []
    for repeat in range(repeats):
        for index, (train_indices, test_indices) in enumerate([(None, None), *splits]):
            trial_seed = int(np.random.default_rng([seed, repeat, index]).integers(2**31))
            fold = index - 1 if index else None
            trials.append(
                Trial(method, estimator, repeat, trial_seed, fold, train_indices, test_indices)
            )
    return trials


def run_trials(
    trials: Sequence[Trial], data: ComparisonData, n_jobs: int | None
) -> list[TrialResult]:
    """Run the fits that ``trials`` specifies on ``n_jobs`` workers, and return results in order."""
    results = {}
    with track_progress("Fitting", total=len(trials)) as advance:
        completed = Parallel(n_jobs, return_as="generator_unordered")(
            delayed(_run_trial)(index, trial, data) for index, trial in enumerate(trials)
        )
        for index, result in completed:
            results[index] = result
            advance("")
    return [results[index] for index in range(len(trials))]


def get_seed_parameters(estimator: BaseEstimator) -> dict[str, object]:
    """Return every ``random_state`` parameter of ``estimator`` and of its nested estimators."""
    parameters = estimator.get_params().items()
    return {name: value for name, value in parameters if name.split("__")[-1] == "random_state"}


def _run_trial(index: int, trial: Trial, data: ComparisonData) -> tuple[int, TrialResult]:
    """Run the fit that ``trial`` specifies, and record its warnings and any exception.

    Return ``index`` with the result, since parallel fits finish in any order.
    """
    result = TrialResult(trial)
    warm_up_estimator(trial.estimator, data)
    start_time = perf_counter()
    with (
        warnings.catch_warnings(record=True) as caught_warnings,
        may_continue_runs.set(trial.may_continue_run),
    ):
        warnings.simplefilter("always", UserWarning)
        try:
            _fit_and_score(result, data.select_encoding(trial.estimator))
        except Exception as error:  # A third-party estimator may raise any exception.
            result.failure = f"{type(error).__name__}: {error}"
            result.is_usage_error = isinstance(error, USAGE_ERRORS)
            result.metrics["seconds"] = perf_counter() - start_time
            if isinstance(error, ConvergenceError):
                _record_rounds(result, error.history)
    result.warning_messages = [
        str(warning.message)
        for warning in caught_warnings
        if issubclass(warning.category, UserWarning)
    ]
    return index, result


def _fit_and_score(result: TrialResult, data: ComparisonData) -> None:
    """Fit the estimator of ``result.trial``, and store its metrics and predictions in ``result``.

    ``result`` is updated in place, so that it keeps the partial results if an exception is raised.
    """
    trial = result.trial
    train = data.select_rows(trial.train_indices)
    model = _clone_with_seed(trial)
    result.metrics["seconds"] = _time_fit(model, _isolate_input(model, train))

    final_estimator = get_final_estimator(model)
    seed = getattr(final_estimator, "random_state", trial.seed)
    result.metrics["seed"] = seed if isinstance(seed, int) else None
    result.metrics |= _collect_metrics(model, train)
    history: Sequence[Round] = []
    if isinstance(final_estimator, LinearRegressor):
        history = getattr(final_estimator, "history_", [])
    _record_rounds(result, history)
    if history:
        result.sampling_parameters = _get_sampling_parameters(final_estimator)
    result.metrics.setdefault("raw_error", result.metrics["error"])
    if trial.fold is None and trial.repeat == 0:
        result.model = model
    if data.y is None:
        return

    test = data.select_rows(trial.test_indices)
    result.predictions = _predict_rows(model, test)
    if trial.fold is not None:
        result.residuals = _sum_residuals(test, result.predictions)
        result.metrics |= compute_scores([result.residuals])
        result.residuals_by_round = _sum_residuals_by_round(model, history, test)
        for row, residuals in zip(result.rounds, result.residuals_by_round, strict=True):
            row.update(compute_scores([residuals]))


def _clone_with_seed(trial: Trial) -> BaseEstimator:
    """Clone the estimator, and set every ``random_state`` in it to ``trial.seed``.

    If ``trial.repeat`` is 0, a ``random_state`` that the user has set keeps its value.
    """
    model = clone(trial.estimator)
    seeds = get_seed_parameters(model)
    names = [name for name, seed in seeds.items() if seed is None or trial.repeat > 0]
    return model.set_params(**dict.fromkeys(names, trial.seed))


def _time_fit(model: BaseEstimator, train: ComparisonData) -> float:
    """Fit ``model`` on ``train``, and return the elapsed seconds."""
    fit_parameters = {}
    if train.sample_weight is not None:
        # With metadata routing, a pipeline's steps request sample_weight without a prefix.
        needs_prefix = is_pipeline(model) and not get_config()["enable_metadata_routing"]
        prefix = f"{model.steps[-1][0]}__" if needs_prefix else ""
        fit_parameters[f"{prefix}sample_weight"] = train.sample_weight
    start_time = perf_counter()
    model.fit(train.X, train.y, **fit_parameters)
    return perf_counter() - start_time


def _isolate_input[T](model: BaseEstimator, values: T) -> T:
    """Copy an input that ``model`` may overwrite, as it does with ``copy_X=False``.

    This library's regressors never write to their input, which may be larger than memory.
    """
    return values if isinstance(model, LinearRegressor) else deepcopy(values)


def _predict_rows(model: BaseEstimator, data: ComparisonData) -> np.ndarray:
    assert data.y is not None
    return np.reshape(model.predict(_isolate_input(model, data.X)), data.y.shape)


def _sum_residuals(data: ComparisonData, predictions: np.ndarray) -> Residuals:
    assert data.y is not None
    return Residuals.from_predictions(data.y, predictions, data.sample_weight)


def _sum_residuals_by_round(
    model: BaseEstimator, history: Sequence[Round], test: ComparisonData
) -> list[Residuals]:
    """Return the sums for R² and RMSE on ``test`` after each refinement iteration in ``history``.

    Each iteration's weights are assigned to a copy of ``model``, so that its transformers and
    target transform apply, and ``model`` is unchanged.
    """
    if not history:
        return []
    round_model = copy_fitted_model(model)
    regressor = get_final_estimator(round_model)
    residuals = []
    for record in history:
        regressor.coef_ = record.coef
        regressor.intercept_ = record.intercept
        residuals.append(_sum_residuals(test, _predict_rows(round_model, test)))
    return residuals


def _record_rounds(result: TrialResult, history: Sequence[Round]) -> None:
    """Append the errors and cumulative costs of each refinement iteration to ``result.rounds``.

    Also add the total costs, and the first and the final errors, to ``result.metrics``.
    """
    if not history:
        return
    totals = {name: 0.0 for name in REPORTED_KEYS if name in history[0].cost}
    # Start from the time before the first iteration, which is spent on preprocessing the data and
    # choosing circuit parameters.
    round_seconds = sum(record.cost["seconds"] for record in history)
    totals["seconds"] = result.metrics["seconds"] - round_seconds
    for number, record in enumerate(history, 1):
        for name in totals:
            # If a device job's result was loaded from the on-disk cache, count its original cost.
            totals[name] += get_total_cost(record.cost, name)
        errors = {"error": record.error, "raw_error": record.raw_error}
        read_statistics = {name: record.cost.get(name, np.nan) for name in READ_COLUMNS}
        result.rounds.append({"round": number, **errors, **read_statistics, **totals})
    result.metrics |= totals | {
        # Report the statistics of the reads for the first iteration only. Later QUBOs depend on
        # earlier samples, so their energies cannot be compared between samplers.
        **{name: result.rounds[0][name] for name in READ_COLUMNS},
        "raw_error": history[0].raw_error,
        "first_round_error": history[0].searched_error,
        "error": history[-1].error,
        "rounds": len(history),
    }


def _get_sampling_parameters(estimator: BaseEstimator) -> dict[str, int]:
    """Return the call size of the iterative refinement of a fitted annealer, or else nothing."""
    if not hasattr(estimator, "sampler") or getattr(estimator, "precision", None) is not None:
        return {}
    resources = estimator.resources()
    return {
        "bits_per_weight": resources.bits_per_weight,
        "tile_count": resources.tile_count,
        "num_reads": resources.reads,
    }


def _collect_metrics(model: BaseEstimator, train: ComparisonData) -> Figures:
    """Return the backend, the error and the execution details of ``model``, by column name."""
    estimator = get_final_estimator(model)
    if isinstance(estimator, LinearRegressor):
        metrics = {"backend": estimator.backend_, "error": estimator.error_, **estimator.figures()}
        if hasattr(estimator, "support_"):
            metrics["support_size"] = int(np.sum(estimator.support_))
            metrics["rss"] = float(np.sum(estimator.rss_))
        return metrics
    parameters = estimator.get_params().values()
    wraps_regressor = any(isinstance(value, LinearRegressor) for value in parameters)
    return {
        "backend": type(estimator).__name__,
        "error": _compute_third_party_error(model, train),
        "execution": "inside a wrapper" if wraps_regressor else "classical",
    }


def _compute_third_party_error(model: BaseEstimator, train: ComparisonData) -> float:
    """Return how far the training predictions of ``model`` are from those of exact least squares.

    The result is their RMS difference, divided by the standard deviation of the latter. If
    ``model`` is a pipeline, least squares is fitted on the input of its last step. If it has
    ``positive=True``, so does least squares.
    """
    X = train.X
    if is_pipeline(model) and len(model) > 1:
        X = model[:-1].transform(_isolate_input(model, X))
    reference = PseudoinverseRegressor(**get_constraints(get_final_estimator(model)))
    try:
        expected = reference.fit(X, train.y, train.sample_weight).predict(X)
    except ValueError:  # The model accepts data that least squares rejects, such as NaN.
        return np.nan
    predictions = _predict_rows(model, train)
    return compute_relative_distance(predictions, expected, expected, train.sample_weight)
