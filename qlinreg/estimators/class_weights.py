"""Validate and resolve the classifiers' ``class_weight`` parameter."""

from collections.abc import Hashable, Mapping
from typing import Literal

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from qlinreg._utils.validation import check_choice

type ClassWeight = Literal["balanced"] | Mapping[Hashable, float] | None


def resolve_class_weights(
    class_weight: ClassWeight,
    classes: np.ndarray,
    labels: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Return the weight of each of ``classes``, by scikit-learn's ``compute_class_weight``.

    Raises:
        ValueError: If a weight is negative or not finite, or all are zero.
    """
    if isinstance(class_weight, Mapping):
        class_weight = dict(class_weight)
    elif class_weight is not None:
        check_choice("class_weight", class_weight, ["balanced"], "None, or a weight for each label")
    with np.errstate(divide="ignore"):
        weights = compute_class_weight(
            class_weight, classes=classes, y=labels, sample_weight=sample_weight
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(
            f"class_weight={class_weight!r} gives the class weights {weights.tolist()}, which "
            "must be finite, non-negative and not all zero."
        )
    return weights
