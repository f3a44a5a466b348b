"""The interface between QSVT and a block encoding."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from qlinreg._utils.pickling import get_state_without_caches
from qlinreg.backends import Experiment
from qlinreg.circuits.polynomials import Polynomial
from qlinreg.gate.encodings import Query
from qlinreg.gate.inversions.error_target import ErrorTarget
from qlinreg.gate.terms import Term


class QSVTBlockEncoding(ABC):
    """A matrix ``A / subnormalization`` as a block of a unitary, with its QSVT circuits.

    QSVT alternates the unitary and its inverse, with a phase on its output subspace after the one
    and on its input subspace after the other. An implementation builds the whole sequence, so that
    it can merge those gates. The choice of degree, planning and calibration are shared.

    Attributes:
        name: The value of ``block_encoding`` that selects it. Stored plans contain it.
        singular_values: The nonzero singular values of the block, descending. If they are unknown,
            a grid over their range.
        weight_term_shares: The fraction of a round's shots that each of its circuits gets.
        has_closed_form: Whether its experiments can compute their outcomes without a circuit.
        detects_errors: Whether its circuits reject the shots in which they detect an error.
    """

    name: str
    singular_values: np.ndarray
    weight_term_shares: Sequence[float]
    has_closed_form: bool
    detects_errors = False

    __getstate__ = get_state_without_caches

    @property
    def singular_value_range(self) -> tuple[float, float]:
        """The smallest and the largest nonzero singular value of the block-encoded matrix."""
        return float(self.singular_values[-1]), float(self.singular_values[0])

    @abstractmethod
    def propose_polynomials(
        self, degrees: Sequence[int], goal: ErrorTarget
    ) -> Iterable[Polynomial]:
        """Yield polynomials that approximate ``1 / x``, for the planner to rank.

        Each has one of the ascending ``degrees``. They depend on the range of the encoded matrix's
        singular values, and never on the individual values.
        """

    @abstractmethod
    def create_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        """Create a list of one circuit that estimates ``row @ pinv(A) @ target``.

        ``A`` is the data matrix, and all three arrays are normalised to unit norm. The circuit
        comes with a value for each outcome, and the estimate is the mean value over the shots.

        Args:
            polynomial: Approximates ``1 / x`` over the singular values of the block-encoded matrix.
            query: The row and the target.
        """

    @abstractmethod
    def create_weight_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        """Create circuits that split the prediction for ``query.row`` into one part per feature.

        Each circuit comes with values for its outcomes. Part ``i`` of the mean values, summed over
        the circuits, is ``query.row[i]`` times the regression weight of feature ``i``.
        """

    @abstractmethod
    def create_largest_experiment(self, polynomial: Polynomial) -> Experiment:
        """Create a QSVT circuit for ``polynomial`` that is as large as any that a fit runs.

        It serves to count gates and forecast noise, so no phase factors are solved for.
        """

    @abstractmethod
    def forecast_mean_square(self, polynomial: Polynomial, signal: float) -> float:
        """Forecast the mean square of the value that one shot contributes to a prediction.

        The mean is over the shots with no detected error. ``signal`` is the fraction of those that
        have no error at all.
        """
