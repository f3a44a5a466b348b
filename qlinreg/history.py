"""The record of each round of a fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from qlinreg.costs import SUMMED_KEYS


@dataclass(frozen=True)
class Round:
    """One round of a fit: one iteration of iterative refinement.

    With several targets, ``coef``, ``intercept`` and ``outcomes`` have an entry for each target,
    the errors are the maxima, the work is the total, and other entries of ``cost`` are means.

    Attributes:
        coef: The weights after this round, in the data's units.
        intercept: The intercept after this round.
        error: The relative distance of this round's predictions from the pseudo-inverse's.
        raw_error: The fraction of this round's residual that the step left, before line search.
        cost: The cost of this round alone by name, including its ``seconds``. ``replayed`` counts
            the jobs or calls that were loaded from the run directory, which ``jobs``, ``calls``,
            ``shots``, ``reads`` and ``device_seconds`` exclude.
        outcomes: One ``Outcomes`` for each circuit, or the annealer's ``SampleSet``.
        searched_error: The same fraction as ``raw_error`` after line search, which ``rounds=1``
            omits. Weights on a fixed grid cannot be scaled, so there the two are equal.
        build_bqm: Builds :attr:`bqm`. A dense model is large, so a round does not store it.
    """

    coef: np.ndarray
    intercept: np.ndarray | float
    error: float
    raw_error: float
    cost: Mapping[str, float]
    outcomes: Any = field(repr=False)
    searched_error: float
    build_bqm: Callable[[], Any] | None = field(default=None, repr=False, compare=False)

    @property
    def bqm(self) -> Any:
        """The ``dimod.BinaryQuadraticModel`` of which ``outcomes`` are the annealer's reads.

        With several targets it is a list, like ``outcomes``. It is None for the gate model.
        """
        return None if self.build_bqm is None else self.build_bqm()


def merge_histories(histories: Sequence[Sequence[Round]], starts: Sequence[Round]) -> list[Round]:
    """Merge the fit histories of several regression targets (columns of y), round by round.

    A round is one iteration of iterative refinement.

    Args:
        histories: The rounds of each target.
        starts: For each target, the record that gives its weights if it has no rounds.

    Returns:
        As many rounds as the longest history has. A target that has finished keeps its last
        weights and error, and adds no cost.
    """
    merged = []
    for index in range(max(map(len, histories))):
        pairs = zip(histories, starts, strict=True)
        latest = [rounds[: index + 1][-1] if rounds else start for rounds, start in pairs]
        active = [rounds[index] for rounds in histories if index < len(rounds)]
        current = [rounds[index] if index < len(rounds) else None for rounds in histories]
        has_bqm = any(record.build_bqm for record in active)
        cost = {}
        for key in dict.fromkeys(key for record in active for key in record.cost):
            values = [record.cost[key] for record in active if key in record.cost]
            cost[key] = sum(values) if key in SUMMED_KEYS else sum(values) / len(values)
        merged.append(
            Round(
                coef=np.array([record.coef for record in latest]),
                intercept=np.array([record.intercept for record in latest]),
                error=max(record.error for record in latest),
                raw_error=max(record.raw_error for record in active),
                searched_error=max(record.searched_error for record in active),
                cost=cost,
                outcomes=[record and record.outcomes for record in current],
                build_bqm=partial(_build_bqms, current) if has_bqm else None,
            )
        )
    return merged


def _build_bqms(records: Sequence[Round | None]) -> list[Any]:
    return [record and record.bqm for record in records]
