"""Predictions from a finished fit: its circuits for new rows, and other functions of its counts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from qiskit.primitives import BitArray

from qlinreg.backends import Backend, Outcomes, Session
from qlinreg.errors import TooLargeError
from qlinreg.gate.calibration import (
    REFERENCE_COUNT,
    Calibration,
    add_probe_errors,
    create_probe_directions,
    create_references,
    measure_damping,
)
from qlinreg.gate.encodings import Query
from qlinreg.gate.estimates import TargetEstimate
from qlinreg.gate.execution import (
    BatchResult,
    QueryBatch,
    compute_raw_values,
    create_tasks,
    rescore_result,
    run_batch,
)
from qlinreg.gate.fitting import GateFit
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.inversions.error_target import ErrorTarget, compute_bias
from qlinreg.gate.resources import Resources, Work
from qlinreg.gate.tables import EigenvalueFunction
from qlinreg.gate.terms import Term
from qlinreg.gate.weight_queries import QuerySet

type Counts = Mapping[str, float] | Mapping[int, float] | BitArray
"""One circuit's counts or probabilities, in any of Qiskit's forms."""


@dataclass(frozen=True, kw_only=True)
class EstimateOptions:
    """The options of one call of ``estimate``.

    Attributes:
        shots: The shots of each prediction, or None for exact probabilities.
        correct_damping: Whether to run references and probes on a backend that has errors.
        probe_count: The number of probes.
        force: Whether to run even what is forecast to be infeasible.
    """

    shots: int | None
    correct_damping: bool
    probe_count: int
    force: bool


def get_first_round(fit: GateFit) -> tuple[BatchResult, Calibration]:
    """Return the measurements and noise calibration of the fit's first refinement iteration.

    Raise ``ValueError`` if the fit ran no circuit.
    """
    if fit.first_round is None:
        raise ValueError(
            "No circuit ran, so the weights are 0: no feature explains any of y, or other targets "
            "used up max_device_seconds."
        )
    return fit.first_round


def reweigh_first_round(fit: GateFit, function: EigenvalueFunction) -> tuple[np.ndarray, float]:
    """Return the coefficients and intercept with ``function`` in place of ``1 / eigenvalue``.

    The eigenvalues are those of the normalised Gram matrix, as measured by phase estimation. The
    counts of the fit's first refinement iteration are reused, so no circuit runs.
    """
    result, calibration = get_first_round(fit)
    rescored = rescore_result(result, result.batch.inversion.reweighed(function))
    weights = (
        compute_raw_values(rescored) / calibration.divisor * np.linalg.norm(fit.problem.target)
    )
    return fit.problem.restore(fit.problem.project(weights))


def create_row_terms(
    fit: GateFit, x: np.ndarray, function: EigenvalueFunction | None = None
) -> list[Term]:
    """Return the circuits that predict ``x``, of shape (1, features), with each outcome's value.

    The prediction is the sum of the circuits' mean values, in the units of the training target.
    """
    inversion = fit.plan.inversion
    if function is not None:
        inversion = inversion.reweighed(function)
    rows, is_queried = _encode_rows(fit, x)
    query = inversion.encoding.any_query
    scale = 0.0
    if is_queried[0]:
        query = Query(rows[0], fit.workload.targets[0])
        scale = inversion.arrays.compute_scale(query) * fit.problem.scale[-1]
    mean = fit.problem.mean[-1]
    return [term.rescale_scores(scale, term.share * mean) for term in inversion.terms(query)]


def decode_counts(terms: Sequence[Term], counts: Counts | Sequence[Counts]) -> float:
    """Return a prediction from the ``counts`` of its circuits, given in the order of ``terms``.

    Each of ``terms`` is a circuit with a value for each outcome. The prediction is the sum of the
    circuits' mean values.
    """
    counts_by_term = counts if isinstance(counts, Sequence) else [counts]
    if len(counts_by_term) != len(terms):
        raise ValueError(f"There are {len(terms)} terms, and counts for {len(counts_by_term)}.")
    total = 0.0
    for term, term_counts in zip(terms, counts_by_term, strict=True):
        mapping = term_counts.get_counts() if isinstance(term_counts, BitArray) else term_counts
        total += term.means(Outcomes.from_counts(mapping, term.bit_count))[0]
    return float(total)


def estimate_rows(
    fit: GateFit, X: np.ndarray, backend: Backend, session: Session, options: EstimateOptions
) -> tuple[TargetEstimate, Backend]:
    """Predict each row of ``X`` by running circuits for it, and not from the fitted weights.

    Return the predictions with their noise calibration, and the backend that ran the circuits.
    """
    rows, is_queried = _encode_rows(fit, X)
    batch = QueryBatch(fit.plan.inversion, fit.workload.targets[0], QuerySet(rows[is_queried]))
    row_count = len(batch.query_set.rows)
    query_count = _count_queries(row_count, backend, options)
    if query_count > row_count:
        batch = _add_calibration_queries(batch, backend, session, options)
    # Skip the feasibility checks if jobs are already paid for, so that a worse device calibration
    # does not keep them from being fetched.
    if backend.paid and backend.has_started(create_tasks(batch, options.shots), session):
        options = replace(options, force=True)
    inversion, backend = _select_circuits(fit, query_count, backend, options)
    if not options.force:
        circuit_count = query_count * inversion.term_count
        backend.check_simulation_time(inversion.largest, circuit_count, options.shots)
    result = run_batch(replace(batch, inversion=inversion), backend, options.shots, session)
    calibration = add_probe_errors(measure_damping(result, backend.name), result)
    problem = fit.problem
    estimate = TargetEstimate(result, calibration, is_queried, problem.scale[-1], problem.mean[-1])
    return estimate, backend


def forecast_estimate(
    fit: GateFit, row_count: int, backend: Backend, options: EstimateOptions
) -> Resources:
    """Forecast the circuit size, jobs, shots and time to predict ``row_count`` rows by circuits."""
    query_count = _count_queries(row_count if fit.problem.target.any() else 0, backend, options)
    inversion, backend = _select_circuits(fit, query_count, backend, options)
    work = Work.from_predictions(inversion, backend, options.shots, query_count)
    routed_size = backend.measure_routed_size(inversion.largest)
    return Resources.of(inversion, options.shots, work, routed_size)


def _encode_rows(fit: GateFit, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``X`` centred and scaled as the training data, and a mask of rows that need circuits.

    A row needs none if it or the centred training target is zero, since it then predicts the mean.
    """
    rows = fit.problem.queries(X)
    return rows, np.logical_and(rows.any(axis=1), fit.problem.target.any())


def _count_queries(row_count: int, backend: Backend, options: EstimateOptions) -> int:
    """Return the number of predictions to run for ``row_count`` rows.

    On a backend with errors, ``options.correct_damping`` adds predictions with known values: two
    that measure the signal attenuation, and ``options.probe_count`` for the remaining error.
    """
    if row_count and options.correct_damping and backend.has_errors:
        return row_count + REFERENCE_COUNT + options.probe_count
    return row_count


def _add_calibration_queries(
    batch: QueryBatch, backend: Backend, session: Session, options: EstimateOptions
) -> QueryBatch:
    """Return ``batch`` with extra predictions whose known values measure the device's errors.

    ``references`` measure the signal attenuation, and ``probe_directions`` the remaining error. If
    the batch was already sent with another selection of those, use that one, to reuse its jobs.
    """
    form = batch.inversion.arrays.form
    references = create_references(form, batch.target)

    def create_batch(has_references: bool, probe_count: int) -> QueryBatch:
        return replace(
            batch,
            references=references if has_references else (),
            probe_directions=create_probe_directions(form, probe_count) if probe_count else (),
        )

    for variant in session.journal.list_calibration_variants(noisy=backend.noisy):
        stored_batch = create_batch(variant.has_references, variant.probe_count)
        if backend.has_sent(create_tasks(stored_batch, options.shots), session):
            return stored_batch
    return create_batch(True, options.probe_count)


def _select_circuits(
    fit: GateFit, query_count: int, backend: Backend, options: EstimateOptions
) -> tuple[Inversion, Backend]:
    """Choose the circuits and the backend for ``query_count`` predictions, and check their limits.

    The circuits invert the data matrix more accurately than the fit's if the shots justify that and
    the backend can run them. Otherwise they are the fit's own.
    """
    shots = options.shots
    try:
        inversion = _find_finer_inversion(fit, shots, backend)
        if inversion is not fit.plan.inversion:
            selected = _check_circuits(inversion, query_count, backend, options)
            if not options.force:
                circuit_count = query_count * inversion.term_count
                selected.check_simulation_time(inversion.largest, circuit_count, shots)
            return inversion, selected
    except TooLargeError:
        # Fall back to the fit's smaller circuit. Prediction intervals include its larger bias.
        pass
    return fit.plan.inversion, _check_circuits(fit.plan.inversion, query_count, backend, options)


def _check_circuits(
    inversion: Inversion, query_count: int, backend: Backend, options: EstimateOptions
) -> Backend:
    """Raise if ``query_count`` predictions exceed the backend's limits or quota.

    Otherwise return the backend that will run their circuits.
    """
    if not backend.executes:
        inversion.check_computable(options.shots)
    circuit_count = query_count * inversion.term_count
    selected = backend.settle(inversion.largest, circuit_count, options.shots, force=options.force)
    if backend.paid and not options.force:
        work = Work.from_predictions(inversion, backend, options.shots, query_count)
        backend.check_quota(work.device_seconds)
    return selected


def _find_finer_inversion(fit: GateFit, shots: int | None, backend: Backend) -> Inversion:
    """Return the matrix-inversion circuits with which to predict at ``shots`` per row.

    A fit can use a rough inverse, since iterative refinement corrects it, but a prediction is not
    refined. So choose a more accurate one if the systematic error of the fit's is not small beside
    the shot noise. Keep the fit's if the user fixed its size, or if the backend has errors, where a
    longer circuit would add more error than it removes.
    """
    planned = fit.plan.inversion
    if shots is None or backend.has_errors or not fit.requested_inversion.is_free:
        return planned
    target = ErrorTarget(max(0.25 / math.sqrt(shots), planned.min_bias), None, backend, "auto")
    if compute_bias(target, planned.miss) <= target.bias:
        return planned
    key = (shots, backend.name)
    if key not in fit.finer_inversions:
        finer = next(iter(fit.requested_inversion.candidates(target)))
        fit.finer_inversions[key] = min(
            planned, finer, key=lambda inversion: compute_bias(target, inversion.miss)
        )
    return fit.finer_inversions[key]
