"""The fixed grid of weights that the bits of Date and Potok's QUBO represent."""

from dataclasses import dataclass, replace

import dimod
import numpy as np

from qlinreg.annealing.qubo import Qubo, build_augmented_system, build_bqm, check_variable_limit
from qlinreg.data import Problem


class GridWarning(UserWarning):
    """The optimal weights lie outside the range that the precision vector can represent."""


@dataclass(frozen=True)
class Grid:
    """The discrete weights that a QUBO's bits can represent, for one regression problem.

    Each weight is a sum of a subset of ``precision``. With ``fit_intercept``, the last weight is
    the intercept.

    Attributes:
        problem: The reduced data of one target.
        precision: The value that each bit adds to its weight, of shape (bits,).
        alpha: The ridge penalty.
        fit_intercept: Whether the model has an intercept.
        standardize: Whether the weights apply to features and a target of mean 0 and variance 1.
    """

    problem: Problem
    precision: np.ndarray
    alpha: float
    fit_intercept: bool
    standardize: bool

    @property
    def variable_count(self) -> int:
        return (self.problem.features + bool(self.fit_intercept)) * len(self.precision)

    def build_bqm(self) -> dimod.BinaryQuadraticModel:
        """Return the result of :meth:`build_qubo` as a dimod model."""
        return build_bqm([self.build_qubo()])

    def build_qubo(self) -> Qubo:
        """Return the QUBO whose energy is the regression's squared error plus its ridge penalty.

        With ``standardize``, the energy is that of features and a target scaled to unit variance.
        """
        check_variable_limit(self.variable_count)
        data = self.problem.data.for_target(self.problem.column)
        if self.standardize:
            data = replace(data, origin=data.origin - self.problem.mean)
        matrix, target = build_augmented_system(data, self.alpha, self.fit_intercept)
        return Qubo.from_least_squares(
            matrix * self._weight_units / self._target_unit,
            target / self._target_unit,
            self.precision,
        )

    def to_data_units(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Convert weights decoded from QUBO bits to ``(coef, intercept)`` in the data's units.

        This undoes any standardisation. With ``fit_intercept``, the last of ``weights`` is the
        intercept. ``coef`` has shape (features,).
        """
        scaled_weights = weights * self._weight_units
        coef = scaled_weights[: self.problem.features]
        intercept = scaled_weights[len(coef) :].sum() + self._compute_centring_offset(coef)
        return coef, float(intercept)

    def to_grid_units(self, coef: np.ndarray, intercept: float) -> np.ndarray:
        """Convert ``coef`` and ``intercept`` from the data's units to the QUBO's weight vector.

        This applies any standardisation, but does not round to values that the bits can represent.
        """
        units = self._weight_units
        weights = np.append(coef, intercept - self._compute_centring_offset(coef))[: len(units)]
        return weights / np.where(units, units, 1.0)

    def describe_decoding(self) -> dict[str, object]:
        """Return the formula and the constants that convert a sample to predictions, for JSON."""
        centre = self.problem.mean * self.standardize
        return {
            "recipe": "w[i] = units[i] * sum(precision[k] * sample[i * len(precision) + k]); "
            "prediction = y_centre + dot(w, [*(x - x_centre), 1][: len(w)])",
            "precision": self.precision.tolist(),
            "units": self._weight_units.tolist(),
            "x_centre": centre[:-1].tolist(),
            "y_centre": float(centre[-1]),
        }

    def find_clipped_weights(self, weights: np.ndarray, optimum: np.ndarray) -> list[int]:
        """Find the weights that were limited by the range that their bits can represent.

        Such a weight is at its minimum or maximum, and its optimum is beyond that bound by more
        than half of the smallest bit value.

        Args:
            weights: The weights decoded from the sampled bits, of shape (weights,).
            optimum: The unconstrained optimum, in the same units and shape.

        Returns:
            The indices of those weights.
        """
        half_step = np.abs(self.precision).min() / 2
        lower = self.precision[self.precision < 0].sum()
        upper = self.precision[self.precision > 0].sum()
        clipped_below = (weights < lower + half_step) & (optimum < lower - half_step)
        clipped_above = (weights > upper - half_step) & (optimum > upper + half_step)
        return np.flatnonzero(clipped_below | clipped_above).tolist()

    @property
    def _target_unit(self) -> float:
        """The target's standard deviation with ``standardize``, and otherwise 1."""
        if not self.standardize:
            return 1.0
        return self.problem.scale[-1] / np.sqrt(self.problem.data.weight)

    @property
    def _weight_units(self) -> np.ndarray:
        """For each weight, the factor that converts its decoded value to the data's units."""
        units = np.ones(self.problem.features)
        if self.standardize:
            scale = self.problem.scale
            # A constant feature gets the factor 0, so the bits of its weight have no effect.
            units = scale[-1] / scale[:-1] * self.problem.matrix.any(axis=0)
        return np.append(units, self._target_unit) if self.fit_intercept else units

    def _compute_centring_offset(self, coef: np.ndarray) -> float:
        """Return the part of the intercept that ``standardize`` removes by centring the data."""
        return self.problem.mean[-1] - self.problem.mean[:-1] @ coef if self.standardize else 0.0
