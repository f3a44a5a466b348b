"""The interface of an inversion."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from qlinreg._utils.pickling import get_state_without_caches
from qlinreg.backends import Experiment, Outcomes
from qlinreg.data import Problem
from qlinreg.data.row_forms import RowForm
from qlinreg.gate.encodings import ArrayEncoding, Encoding, Query
from qlinreg.gate.evolutions import Evolution
from qlinreg.gate.inversions.error_target import ErrorTarget, Shots
from qlinreg.gate.storage_keys import get_evolution_key
from qlinreg.gate.tables import EigenvalueFunction
from qlinreg.gate.terms import Term, allocate_shots
from qlinreg.gate.weight_queries import UnitVectorQueries, WeightQueries

_NO_CLOCK = "This inversion does not measure the clock: use SchuldRegressor(inversion='measured')."


@dataclass(frozen=True, repr=False)
class MeasuredSpectrum:
    """The histogram of the clock (the phase register). It peaks at the eigenvalues of rho.

    Attributes:
        eigenvalues: The eigenvalue of each bin, ascending. Those of rho sum to 1.
        probabilities: The fraction of shots in each bin. A peak holds half of its eigenvalue, plus
            half of the queries' fraction along its eigenvector.
        table: The weight that each bin's shots were given.
    """

    eigenvalues: np.ndarray
    probabilities: np.ndarray
    table: np.ndarray

    def __repr__(self) -> str:
        peak = self.eigenvalues[self.probabilities.argmax()]
        return f"MeasuredSpectrum({len(self.eigenvalues):,} bins, the fullest at {peak:.3g})"


class Inversion(ABC):
    """The circuits that weight each eigenvalue of rho by its inverse.

    A subclass needs only :meth:`terms`. Planning then assumes that it is exact, so judge it by
    ``raw_error_``.

    Attributes:
        encoding: The data's :class:`~qlinreg.gate.Encoding`. :meth:`on` sets it before any use.
        evolution: The estimator's :class:`~qlinreg.gate.Evolution`, likewise. None for QSVT.
        refined_bias: The largest bias that planning allows in a fit of several rounds. Refinement
            would accept more, but the same circuits also predict with no refinement.
        has_closed_form: Whether its experiments can compute their outcomes without a circuit.
    """

    encoding: Encoding
    evolution: Evolution | None

    refined_bias = 1e-3
    has_closed_form = False

    __getstate__ = get_state_without_caches

    @abstractmethod
    def terms(self, query: Query) -> Sequence[Term]:
        """Create the circuits that estimate ``row @ pinv(X) @ target``, for the data matrix ``X``.

        All three arrays are normalised to unit norm. Each returned ``Term`` has a circuit, a value
        for each of its outcomes, and its fraction of the shots. The estimate is the sum of the
        circuits' mean values.

        Args:
            query: The row and the target. ``encoding.preparation(query)`` prepares both branches
                of the Hadamard test.

        Returns:
            The same number of terms for every query, with the same fractions of the shots.
        """

    @property
    def gain(self) -> np.ndarray:
        """The ratio of the circuits' approximate ``1 / eigenvalue`` to the exact one.

        It has an entry for each eigenvalue of the normalised Gram matrix, and is 1 if exact.
        """
        return np.ones(len(self.encoding.eigenvalues))

    def on(self, encoding: Encoding, evolution: Evolution) -> Self:
        """Return a copy for the data in ``encoding``, with ``evolution`` to simulate ``rho``.

        ``rho`` is the data's normalised Gram matrix, which acts as the Hamiltonian.
        """
        return self.changed(encoding=encoding, evolution=evolution)

    def changed(self, **attributes: object) -> Self:
        """Return a copy with ``attributes`` replaced, and with no cached properties."""
        result = copy(self)
        vars(result).update(attributes)
        return result

    @property
    def arrays(self) -> ArrayEncoding:
        """``self.encoding`` cast to ``ArrayEncoding``, since a fit's data are always arrays."""
        return cast(ArrayEncoding, self.encoding)

    def row_form(self, problems: Sequence[Problem]) -> RowForm:
        """Return the matrix that circuits encode for ``problems``: the data's triangular factor."""
        return RowForm.from_triangular_factor(problems)

    # Planning.

    def candidates(self, goal: ErrorTarget) -> Iterable[Self]:
        """Yield copies of this object at different circuit sizes, for the planner to choose from.

        The cheapest that meets the accuracy in ``goal`` comes first, and less accurate ones follow.
        """
        return [self]

    def list_possible_choices(self, goal: ErrorTarget) -> Iterable[Self]:
        """List this object at every circuit size that the planner could choose for ``goal``.

        The choice depends on the device's error rates, and the list covers any rates.
        """
        return self.candidates(goal)

    @property
    def miss(self) -> np.ndarray:
        """The relative error of the circuits' approximate ``1 / eigenvalue``, per eigenvalue."""
        return self.gain - 1

    @property
    def ideal_gain(self) -> np.ndarray:
        """The ratio of the approximate ``1 / eigenvalue`` to the exact one, with ideal evolution.

        It excludes the error of density-matrix exponentiation with finitely many state copies.
        """
        return self.gain

    @property
    def min_bias(self) -> float:
        """The smallest relative error that the approximate inverse can have, given rounding."""
        return (self.evolution or Evolution).least_bias

    @property
    def length(self) -> float:
        """A measure of circuit length. Of similar candidates, planning takes the shortest."""
        return 0

    @property
    def is_free(self) -> bool:
        """Whether the circuits approximate ``1 / eigenvalue``, with no size fixed by the user."""
        return False

    @property
    def detects_errors(self) -> bool:
        """Whether its circuits reject the shots in which they detect an error."""
        return False

    @cached_property
    def largest(self) -> Experiment:
        """The largest circuit of a prediction, on which a backend bases checks and forecasts."""
        experiments = (term.experiment for term in self.terms(self.encoding.any_query))
        return max(experiments, key=lambda experiment: experiment.size.two_qubit_gates)

    @cached_property
    def term_count(self) -> int:
        """The number of circuits in one prediction."""
        return len(self.shot_counts(None))

    def shot_counts(self, shots: int | None) -> list[int | None]:
        """Return the shots of each circuit of one prediction, given the total ``shots``."""
        return [allocate_shots(term.share, shots) for term in self.terms(self.encoding.any_query)]

    def list_round_shots(self, shots: int | None) -> list[int | None]:
        """Divide ``shots`` among the circuits with which a fit measures one set of weights."""
        return self.shot_counts(shots)

    def second_moments(self, shares: np.ndarray, signal: float) -> np.ndarray:
        """Forecast the mean square of one shot's estimate of a prediction, split by eigenvector.

        The eigenvectors are those of the data's normalised Gram matrix.

        Args:
            shares: The squared overlap of the unit row to predict with each eigenvector, and last
                with the null space, of shape (..., rank + 1).
            signal: The fraction of shots with no error. If the circuits detect errors, both it and
                the result are among the shots with no detected error.

        Returns:
            An array shaped as ``shares``.
        """
        terms = self.terms(self.encoding.any_query)
        return shares * sum(term.compute_mean_square_score() / term.share for term in terms)

    def mean_square(self, rows: np.ndarray) -> np.ndarray:
        """Forecast the mean square of one shot's estimate of the prediction, for each of ``rows``.

        It is needed only if rare outcomes have large values, which a sample variance can miss.
        Otherwise, as by default, it is 0.
        """
        return np.zeros(len(rows))

    def readout(self, noisy: bool) -> WeightQueries:
        """Return the input rows whose predictions give all regression weights.

        The default is the unit vector of each feature. A subclass whose rows need the feature
        register to be measured must also implement :meth:`split_terms`.
        """
        return UnitVectorQueries.from_feature_count(self.arrays.data.shape[1])

    def split_terms(self, query: Query) -> Sequence[Term]:
        """Create the circuits that predict ``query``, with the feature register also measured.

        That register goes into the highest classical bits, and splits the prediction into parts.
        """
        raise NotImplementedError

    def check_computable(self, shots: int | None) -> None:  # noqa: B027
        """Raise ``TooLargeError`` if computing outcomes in closed form would be too costly."""

    def enlarged(self, goal: ErrorTarget) -> Iterable[tuple[str, Self]]:
        """Yield copies with larger circuits, to suggest if the user's size cannot meet ``goal``.

        Each comes with the option that selects it, such as ``"clock_qubits=9"``.
        """
        return ()

    def obstacle(self, goal: ErrorTarget) -> str | None:
        """Explain why a fit cannot reach the accuracy in ``goal``, or return None.

        It is called once no change of a single option is forecast to converge. A subclass that
        knows a limit of its own circuits returns a sentence for the error message.

        Raises:
            TooLargeError: If the size that ``goal`` needs does not fit the backend.
        """
        return None

    # Storage and reporting.

    @property
    def sizes(self) -> dict[str, Any]:
        """The chosen circuit parameters, such as a degree, as JSON values for :meth:`resized`."""
        return {}

    def resized(self, sizes: dict[str, Any]) -> Self:
        """Return a copy with the circuit parameters in ``sizes``, as loaded from a stored run."""
        return self.changed(**sizes)

    def plan_key(self, request: str, shots: Shots) -> list[object]:
        """List the values that are hashed into the storage key of the chosen circuit sizes.

        They are all inputs to that choice, except the data and the device's calibration.

        Args:
            request: The fit's tolerance and rounds, as text.
            shots: The requested shots of each prediction.
        """
        assert self.evolution is not None
        evolution_key = get_evolution_key(self.evolution)
        return [request, shots, type(self), evolution_key, self.evolution.copies, self.sizes]

    def list_plan_sources(self) -> list[Self]:
        """List this object, and copies with other options whose stored runs it may resume."""
        return [self]

    def accepts_sizes(self, sizes: Mapping[str, Any]) -> bool:
        """Return whether the user's options allow the circuit ``sizes`` of a stored run."""
        return True

    @property
    def given(self) -> str:
        """What the circuits assume about the data.

        It is ``"eigenvectors"`` if they are compiled from a classical eigendecomposition,
        ``"entries"`` if from the matrix's entries, and ``"copies"`` if they only use copies of the
        data's state.
        """
        return self.encoding.given or (self.evolution or Evolution).given

    @property
    def mean_copies(self) -> float:
        """The mean number of copies of the data's density matrix that one shot consumes."""
        terms = self.terms(self.encoding.any_query)
        return sum(term.share * term.experiment.requirements.copies for term in terms)

    @property
    def figures(self) -> dict[str, Any]:
        """The fields of :class:`~qlinreg.gate.Resources` specific to this algorithm, by name.

        An example is ``degree`` for QSVT.
        """
        return {}

    def reweighed(self, function: EigenvalueFunction) -> Self:
        """Return a copy that weights shots by ``function(eigenvalue)``, not ``1 / eigenvalue``.

        The circuits stay the same. They must measure the eigenvalue by phase estimation, so the
        default raises ``ValueError``.
        """
        raise ValueError(_NO_CLOCK)

    def spectrum(self, rows: np.ndarray, outcomes: Iterable[Outcomes] | None) -> MeasuredSpectrum:
        """Return the histogram of the eigenvalues that phase estimation measured for ``rows``.

        ``outcomes`` has their circuits' results, or is None for the exact distribution. The default
        raises ``ValueError``, since not every algorithm measures a phase register.
        """
        raise ValueError(_NO_CLOCK)
