"""Predictions from circuits for each row, with their error bars."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from qlinreg._utils.validation import check_range
from qlinreg.backends import Outcomes
from qlinreg.gate.calibration import Calibration, add_probe_errors
from qlinreg.gate.execution import (
    BatchResult,
    compute_raw_values,
    list_row_outcomes,
    measure_spectrum,
    rescore_result,
)
from qlinreg.gate.inversions.base import MeasuredSpectrum
from qlinreg.gate.tables import EigenvalueFunction, evaluate_function
from qlinreg.gate.uncertainty import compute_half_width, compute_stderr


@dataclass(frozen=True, eq=False)
class TargetEstimate:
    """One target's predictions for new rows.

    Attributes:
        is_queried: Which rows needed circuits, of shape (rows,). ``result`` has only those.
        scale: The target's scale in the data's units.
        mean: The target's mean, which is the prediction for the other rows.
        expected_gain: ``lambda * f(lambda)`` for each eigenvalue ``lambda`` of the density matrix,
            if a function ``f`` replaces ``1 / lambda``. Otherwise None.
    """

    result: BatchResult
    calibration: Calibration
    is_queried: np.ndarray
    scale: float
    mean: float
    expected_gain: np.ndarray | None = None

    def compute_values(self) -> np.ndarray:
        """Return the prediction for every row, in the data's units."""
        values = compute_raw_values(self.result) / self.calibration.divisor
        return self._to_data_units(values) + self.mean

    def compute_stderr(self) -> np.ndarray:
        """Return the standard error for every row, in the data's units."""
        return self._to_data_units(self._stderr)

    def compute_half_width(self, level: float) -> np.ndarray:
        """Return the half-width of each prediction's confidence interval, in the target's units.

        ``level`` is the confidence level.
        """
        return self._to_data_units(
            compute_half_width(
                self.result, self.calibration, self._stderr, self.expected_gain, level
            )
        )

    def apply_function(self, function: EigenvalueFunction) -> TargetEstimate:
        """Recompute the predictions with ``function(eigenvalue)`` in place of ``1 / eigenvalue``.

        It reuses the measured outcomes and the measured correction for signal attenuation.
        """
        inversion = self.result.batch.inversion
        result = rescore_result(self.result, inversion.reweighed(function))
        eigenvalues = inversion.arrays.eigenvalues
        expected_gain = eigenvalues * evaluate_function(function, eigenvalues)
        calibration = add_probe_errors(self.calibration, result, expected_gain)
        return replace(self, result=result, calibration=calibration, expected_gain=expected_gain)

    @cached_property
    def _stderr(self) -> np.ndarray:
        return compute_stderr(self.result, self.calibration)

    def _to_data_units(self, queried_values: np.ndarray) -> np.ndarray:
        values = np.zeros(len(self.is_queried))
        values[self.is_queried] = queried_values
        return values * self.scale


@dataclass(frozen=True)
class Estimate:
    """Predictions that circuits measured for each row, as in Schuld et al., with no ``coef_``.

    Attributes:
        value: The predictions, of shape (rows,) or (rows, targets).
        stderr: Their standard errors from shot noise; zero without shots.
        bias: A bound on the noiseless circuit's relative error in inverting any eigenvalue.
        backend: The name of the backend that ran.
        shots: The shots of each prediction. If targets with different ``alpha`` used different
            numbers, it is the largest.
        damping: The device's signal attenuation, by which ``value`` was divided. Circuits with
            known results measure it, and it is 1 if none ran. With several targets it is the
            smallest.
        outcomes: The outcomes of each circuit, by target, then row, then term. A row equal to the
            training mean has no circuit.
    """

    value: np.ndarray
    stderr: np.ndarray
    bias: float
    backend: str
    shots: int | None
    damping: float
    _targets: Sequence[TargetEstimate] = field(repr=False)

    @classmethod
    def of(cls, targets: Sequence[TargetEstimate], backend: str, shots: int | None) -> Estimate:
        """Combine the estimates of ``targets``, which ran on ``backend`` with ``shots``."""
        inversions = [target.result.batch.inversion for target in targets]
        return cls(
            value=_stack_columns([target.compute_values() for target in targets]),
            stderr=_stack_columns([target.compute_stderr() for target in targets]),
            bias=max(float(np.abs(inversion.miss).max()) for inversion in inversions),
            backend=backend,
            shots=shots,
            damping=min(target.calibration.divisor for target in targets),
            _targets=targets,
        )

    @property
    def outcomes(self) -> Sequence[Outcomes]:
        by_target = [list_row_outcomes(target.result) for target in self._targets]
        if len(by_target) == 1:  # This sequence may be lazy, so do not iterate over it.
            return by_target[0]
        return [outcomes for sequence in by_target for outcomes in sequence]

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Compute a confidence interval for the exact least-squares prediction of each row.

        It covers shot noise, the circuit's systematic error and the device's errors, but not the
        noise in the data. On a device, the errors are estimated from circuits with known results
        that ran in the same batch as the predictions. On other backends, any custom evolution or
        state preparation is assumed to be exact. For an estimate from ``reweigh(function)``, the
        interval is for the exact prediction with ``function`` in place of ``1 / eigenvalue``.

        Args:
            level: The minimum probability that the interval contains that prediction.

        Returns:
            The lower and upper ends, shaped as ``value``. They are infinite if the device's output
            was indistinguishable from noise.
        """
        check_range("level", level, 1e-9, 1, optional=False)
        half_width = _stack_columns([target.compute_half_width(level) for target in self._targets])
        return self.value - half_width, self.value + half_width

    def reweigh(self, function: EigenvalueFunction) -> Estimate:
        """Recompute the predictions with ``function(eigenvalue)`` in place of ``1 / eigenvalue``.

        Args:
            function: Maps an array of eigenvalues of the data's density matrix to an array of the
                same shape.

        Returns:
            A new estimate from the counts that were already measured. No circuit runs.

        Raises:
            ValueError: If the circuits that ran cannot approximate ``function``.
        """
        targets = [target.apply_function(function) for target in self._targets]
        return Estimate.of(targets, self.backend, self.shots)

    def spectrum(self) -> MeasuredSpectrum:
        """Return the histogram of the density matrix's eigenvalues from phase estimation.

        With several targets, it uses the circuits of the first.
        """
        return measure_spectrum(self._targets[0].result)


def _stack_columns(columns: list[np.ndarray]) -> np.ndarray:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)
