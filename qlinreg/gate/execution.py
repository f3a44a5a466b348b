"""Run a batch of queries on a backend, and score their outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import overload

import numpy as np

from qlinreg.backends import Backend, Outcomes, Session, Task
from qlinreg.backends.spectral import compute_outcomes
from qlinreg.gate.encodings import Query
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.inversions.base import MeasuredSpectrum
from qlinreg.gate.svd import simulate_mean_weights
from qlinreg.gate.terms import Term, allocate_shots
from qlinreg.gate.weight_queries import QuerySet


@dataclass(frozen=True, eq=False)
class QueryBatch:
    """The queries for one target that run together, in the order of these attributes.

    Attributes:
        query_set: The rows to predict.
        references: The pair of calibration queries that measures the damping, or none.
        probe_directions: The vectors ``u`` of the validation queries ``A.T @ u``, whose answers
            are known. Each has the shape of ``target``.
    """

    inversion: Inversion
    target: np.ndarray
    query_set: QuerySet
    references: Sequence[Query] = ()
    probe_directions: np.ndarray | tuple[()] = ()


@dataclass(frozen=True, eq=False)
class GroupResult:
    """The results of one group of a batch's queries.

    Attributes:
        outcomes: For each query, the outcomes of each of its terms.
        scales: For each query, the factor from unit states to the encoded arrays.
        means: The mean scores times ``scales``, of shape (queries, components).
        acceptance: The fraction of all their shots with no detected error.
    """

    queries: Sequence[Query]
    outcomes: Sequence[Sequence[Outcomes]]
    scales: np.ndarray
    means: np.ndarray
    acceptance: float


@dataclass(frozen=True, eq=False)
class BatchResult:
    """The results of a batch.

    Attributes:
        shots: The shots of each query, or None for exact probabilities.
        signal: The backend's forecast of the fraction of shots with no error.
        rows: The results of the query set. None if a backend that executes nothing computed only
            their expectation, since a clock of 60 qubits has too many outcomes to list.
        references: The results of the references, or None if there were none.
        probes: The results of the probes, likewise.
    """

    batch: QueryBatch
    shots: int | None
    signal: float = 1.0
    rows: GroupResult | None = None
    references: GroupResult | None = None
    probes: GroupResult | None = None


def create_tasks(batch: QueryBatch, shots: int | None) -> list[Task]:
    """Return a task for each circuit of ``batch``.

    Each prediction in the batch gets ``shots``, which are divided among its circuits.
    """
    queries = (query for group in _list_groups(batch) for query in group)
    terms = (term for query in queries for term in _create_terms(batch, query))
    return [Task(term.experiment, allocate_shots(term.share, shots)) for term in terms]


def run_batch(
    batch: QueryBatch, backend: Backend, shots: int | None, session: Session
) -> BatchResult:
    """Run the circuits of each prediction in ``batch``, and average the values of their shots.

    Each prediction gets ``shots``. With ``shots=None``, a backend that executes no circuits returns
    a result with no outcomes, since the expected values are computed in closed form.
    """
    if shots is None and not backend.executes:
        return BatchResult(batch, shots)
    signal = backend.signal(batch.inversion.largest)
    outcomes = iter(backend.run(create_tasks(batch, shots), session))
    rows, references, probes = (
        _score_group(batch, queries, outcomes) for queries in _list_groups(batch)
    )
    return BatchResult(
        batch,
        shots,
        signal,
        rows,
        references if references.queries else None,
        probes if probes.queries else None,
    )


def rescore_result(result: BatchResult, inversion: Inversion) -> BatchResult:
    """Average the outcomes in ``result`` again, with the values that ``inversion`` assigns to them.

    Nothing runs, so ``inversion`` must build the same circuits as those that gave ``result``.
    """
    batch = replace(result.batch, inversion=inversion)
    rows, references, probes = (
        group and _score_group(batch, group.queries, chain.from_iterable(group.outcomes))
        for group in (result.rows, result.references, result.probes)
    )
    return replace(result, batch=batch, rows=rows, references=references, probes=probes)


def compute_raw_values(result: BatchResult) -> np.ndarray:
    """Return the batch's predictions or regression weights, uncorrected for signal attenuation."""
    batch = result.batch
    if result.rows is not None:
        return batch.query_set.combine_means(result.rows.means)
    weights = simulate_mean_weights(batch.inversion.arrays.svd, batch.inversion.gain, batch.target)
    return batch.query_set.apply_weights(weights)


def compute_variances(batch: QueryBatch, group: GroupResult, mixture: np.ndarray) -> np.ndarray:
    """Return the shot-noise variance of ``group.means @ mixture``, for each of ``group.queries``.

    ``group.means`` has a row of measured means for each query, and ``mixture`` has a coefficient
    for each column.
    """
    variances = []
    for query, outcomes in zip(group.queries, group.outcomes, strict=True):
        pairs = zip(_create_terms(batch, query), outcomes, strict=True)
        variances.append(sum(term.variance(counts, mixture) for term, counts in pairs))
    return group.scales**2 * np.array(variances)


def list_outcomes(result: BatchResult) -> Sequence[Outcomes]:
    """List the outcomes of every circuit in the order that they ran."""
    if result.rows is None:
        return _LazyOutcomes(result.batch)
    groups = filter(None, (result.rows, result.references, result.probes))
    return [counts for group in groups for outcomes in group.outcomes for counts in outcomes]


def list_row_outcomes(result: BatchResult) -> Sequence[Outcomes]:
    """List the outcomes of the circuits that predict the batch's rows.

    The calibration circuits (``references``) and validation circuits (``probes``) are left out.
    """
    return list_outcomes(replace(result, references=None, probes=None))


def measure_spectrum(result: BatchResult) -> MeasuredSpectrum:
    """Return the histogram of the phase-estimation register over the circuits that predict rows."""
    outcomes = None if result.rows is None else list_row_outcomes(result)
    return result.batch.inversion.spectrum(result.batch.query_set.rows, outcomes)


def _list_groups(batch: QueryBatch) -> list[Sequence[Query]]:
    """List the batch's (row, target) pairs to predict, in three groups.

    The groups are the requested rows, the calibration rows that measure signal attenuation, and the
    validation rows that measure the remaining error. The last two have known predictions.
    """
    probes = []
    if len(batch.probe_directions):
        probe_rows = batch.probe_directions @ batch.inversion.arrays.data
        probes = [Query(row, batch.target) for row in probe_rows]
    return [[Query(row, batch.target) for row in batch.query_set.rows], batch.references, probes]


def _create_terms(batch: QueryBatch, query: Query) -> Sequence[Term]:
    if batch.query_set.measures_features:
        return batch.inversion.split_terms(query)
    return batch.inversion.terms(query)


def _score_group(
    batch: QueryBatch, queries: Sequence[Query], outcomes: Iterator[Outcomes]
) -> GroupResult:
    """Compute the prediction for each of ``queries`` from the outcomes of its circuits.

    A circuit assigns a value to each outcome, and a prediction is the sum of its circuits' mean
    values, scaled to undo the normalisation of the states. Each circuit consumes the next item of
    ``outcomes``.
    """
    component_count = batch.query_set.component_count
    outcomes_by_query = []
    means = []
    acceptances = []
    for query in queries:
        pairs = [(term, next(outcomes)) for term in _create_terms(batch, query)]
        outcomes_by_query.append([counts for _, counts in pairs])
        means.append(sum(term.means(counts, component_count) for term, counts in pairs))
        acceptances += [term.compute_acceptance(counts) for term, counts in pairs]
    scales = np.array([batch.inversion.arrays.compute_scale(query) for query in queries])
    scaled_means = scales[:, None] * np.array(means).reshape(-1, component_count)
    acceptance = fmean(acceptances or [1.0])
    return GroupResult(queries, outcomes_by_query, scales, scaled_means, acceptance)


@dataclass(frozen=True)
class _LazyOutcomes(Sequence[Outcomes]):
    """The exact outcomes of a query set's circuits, each computed when it is accessed."""

    batch: QueryBatch

    @cached_property
    def _term_count(self) -> int:
        return len(_create_terms(self.batch, self.batch.inversion.encoding.any_query))

    def __len__(self) -> int:
        return len(self.batch.query_set.rows) * self._term_count

    @overload
    def __getitem__(self, index: int) -> Outcomes: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Outcomes]: ...
    def __getitem__(self, index: int | slice) -> Outcomes | Sequence[Outcomes]:
        selection = range(len(self))[index]
        if isinstance(selection, range):
            return [self[position] for position in selection]
        row_index, term_index = divmod(selection, self._term_count)
        query = Query(self.batch.query_set.rows[row_index], self.batch.target)
        return compute_outcomes(Task(_create_terms(self.batch, query)[term_index].experiment, None))
