"""The options ``--positive`` and ``--bounds``, which constrain the weights."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from qlinreg.cli.options import split_names


@dataclass(frozen=True)
class ConstraintOptions:
    """The options that constrain the weights of the annealer and of the reference."""

    positive: Annotated[
        bool, Option("--positive", help="Constrain the weights to be non-negative.")
    ] = False
    bounds: Annotated[
        list[str] | None,
        Option(
            metavar="[FEATURE=]LOWER:UPPER",
            help="Bounds on one weight, or on all others, such as -1:1,age=0: (an empty side is "
            "unbounded). Comma-separated, or repeated.",
        ),
    ] = None

    def to_parameters(self, features: Sequence[str]) -> dict[str, Any]:
        """Return the options that were set, as estimator parameters for the columns ``features``.

        Raises:
            ValueError: If a bound is malformed or repeated, or names no feature.
        """
        parameters: dict[str, Any] = {"positive": True} if self.positive else {}
        intervals: dict[int | None, tuple[float, float]] = {}
        for entry in split_names(self.bounds or []):
            name, separator, interval = entry.rpartition("=")
            index = _find_feature_index(name.strip(), features) if separator else None
            if index in intervals:
                subject = "all features" if index is None else repr(features[index])
                raise ValueError(f"--bounds has two intervals for {subject}. Remove one.")
            intervals[index] = _parse_interval(interval)
        if intervals:
            default = intervals.get(None, (-math.inf, math.inf))
            pairs = [intervals.get(index, default) for index in range(len(features))]
            parameters["bounds"] = tuple(map(list, zip(*pairs, strict=True)))
        return parameters


def _find_feature_index(name: str, features: Sequence[str]) -> int:
    """Return the index of the feature ``name``. Ignore its case if no name matches exactly."""
    if name in features:
        return features.index(name)
    matches = [i for i, feature in enumerate(features) if feature.casefold() == name.casefold()]
    if len(matches) != 1:
        choices = ", ".join(map(repr, features[:20])) + (", ..." if len(features) > 20 else "")
        raise ValueError(f"--bounds names the unknown feature {name!r}: choose from {choices}.")
    return matches[0]


def _parse_interval(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        lower_text, upper_text = text.split(":")
        lower = float(lower_text.strip() or "-inf")
        upper = float(upper_text.strip() or "inf")
        if lower <= upper:
            return lower, upper
    raise ValueError(
        f"--bounds must be LOWER:UPPER with LOWER <= UPPER, such as -1:1 or 0:, not {text!r}."
    )
