"""scikit-learn's ``score``, with the same checks of pandas labels as ``fit``."""

from collections.abc import Hashable

from numpy.typing import ArrayLike

from qlinreg.data.alignment import check_label_order, check_row_alignment, get_column_labels
from qlinreg.data.arrays import Rows


class AlignedScoreMixin:
    """Makes ``score`` reject pandas inputs whose row or column labels are misaligned.

    List it before ``RegressorMixin`` or ``ClassifierMixin`` among a class's bases.
    """

    _target_labels: tuple[Hashable, ...] | None = None

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of a regressor's, or the accuracy of a classifier's, predictions for ``X``.

        Args:
            X: The features, of shape (rows, features).
            y: The true values, of shape (rows,), or (rows, targets) for several targets.
            sample_weight: The row weights, of shape (rows,).

        Returns:
            A regressor's R², or a classifier's accuracy.

        Raises:
            ValueError: If pandas inputs have the same labels in a different order.
        """
        check_row_alignment(X=X, y=y, sample_weight=sample_weight)
        check_label_order(
            "The columns of y in fit and in score", self._target_labels, get_column_labels(y)
        )
        return super().score(X, y, sample_weight)  # type: ignore[misc]
