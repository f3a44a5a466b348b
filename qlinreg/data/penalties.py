"""The ridge penalty ``alpha``: one number, or one for each target."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from qlinreg._utils.validation import check_range
from qlinreg.data.alignment import check_label_order


def check_alpha(alpha: ArrayLike) -> np.ndarray:
    """Return the ridge penalties ``alpha`` as an object array of the same shape.

    Raise ``ValueError``, naming the element, if one is not a finite number of at least 0.
    """
    penalties = np.array(alpha, dtype=object)
    if np.isscalar(alpha):
        # Preserve a NumPy scalar's dtype. Its precision affects the regression matrix, and so the
        # hashes under which the results of device jobs are cached on disk.
        penalties[()] = alpha
    for index, penalty in enumerate(penalties.flat):
        check_range(f"alpha[{index}]" if penalties.ndim else "alpha", penalty, 0, optional=False)
    return penalties


def broadcast_alpha(
    alpha: ArrayLike, target_count: int, target_labels: Sequence[Hashable] | None
) -> list[Any]:
    """Return a ridge penalty for each target. As in ``Ridge``, a single one applies to all."""
    penalties = check_alpha(alpha)
    if penalties.shape not in ((), (1,), (target_count,)):
        raise ValueError(
            f"alpha has shape {penalties.shape}, but the fit has {target_count} target(s). "
            "Pass one number, or one for each target."
        )
    if isinstance(alpha, pd.Series):
        check_label_order("alpha and the targets", list(alpha.index), target_labels)
    return list(np.broadcast_to(penalties, target_count))
