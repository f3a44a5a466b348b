"""The methods that the gate-model regressors have in common."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from qlinreg._utils.validation import check_count
from qlinreg.backends import Task, resolve_backend
from qlinreg.backends.device_layout import DeviceLayout
from qlinreg.data import Problem
from qlinreg.data.arrays import Rows, check_new_rows, check_single_row, densify_rows
from qlinreg.data.sources import TrainingRows
from qlinreg.estimators import gate_targets
from qlinreg.estimators.base import (
    Figures,
    LinearRegressor,
    Weights,
    create_problems,
    stack_weights,
)
from qlinreg.estimators.gate_targets import FittedTarget, TrainingData
from qlinreg.estimators.parameters import GateParameters
from qlinreg.estimators.run_inputs import derive_target_seeds
from qlinreg.gate import (
    ErrorBudget,
    Estimate,
    MeasuredSpectrum,
    Resources,
    SparseScores,
    Term,
    prediction,
)
from qlinreg.gate.calibration import PROBE_COUNT
from qlinreg.gate.execution import measure_spectrum
from qlinreg.gate.fitting import GateFit, forecast_fit, run_fits
from qlinreg.gate.inversions.factories import InversionFactory
from qlinreg.gate.planning.forecast import forecast_error_budget
from qlinreg.gate.prediction import Counts, EstimateOptions
from qlinreg.gate.preflight import TranspiledPrediction, transpile_first_round
from qlinreg.gate.tables import EigenvalueFunction


class GateRegressor(GateParameters, LinearRegressor):
    """Base class of the gate-model regressors. See :class:`~qlinreg.SchuldRegressor`."""

    def _resolve_inversion(self) -> InversionFactory:
        """Validate the subclass's options, and return a factory of matrix-inversion circuits."""
        raise NotImplementedError

    def fit(
        self, X: TrainingRows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Choose the circuit sizes and shots, validate them, and run circuits to fit the weights.

        Args:
            X: The features, of shape (rows, features), as an array, data frame, sparse matrix or
                Dask collection. With ``y=None``, an iterable of ``(X, y)`` chunks.
            y: The targets, of shape (rows,) or (rows, targets). Targets with equal ``alpha`` use
                the same circuit sizes and shots.
            sample_weight: The row weights, of shape (rows,).

        Returns:
            The fitted estimator.

        Raises:
            ValueError: If the data or a parameter is invalid.
            BudgetError: If ``max_device_seconds`` does not cover one iteration of iterative
                refinement, or the backend cannot apply it.
            TooLargeError: If the circuits do not fit the backend.
            ConvergenceError: If the fit did not reach ``tol``, or is forecast not to.
            DeviceError: If the device is unreachable or cannot run the circuits, or a job fails.
        """
        factory, data = self._validate_inputs(X, y, sample_weight)
        problems = data.problems
        prepared = gate_targets.prepare_targets(self, factory, data)
        fits = run_fits([setup for setup, _ in prepared])
        targets = [
            FittedTarget(fit, connection)
            for fit, (_, connection) in zip(fits, prepared, strict=True)
        ]
        self._store_targets(problems, targets)
        self.__dict__.pop("estimators_", None)
        if len(problems) > 1:
            self.estimators_ = []
            for index, seed in enumerate(derive_target_seeds(self.random_state, len(problems))):
                estimator = clone(self).set_params(random_state=seed, alpha=problems[index].alpha)
                estimator._store_targets(problems[index : index + 1], targets[index : index + 1])
                self.estimators_.append(estimator)
        return self

    def terms(self, x: ArrayLike, function: EigenvalueFunction | None = None) -> list[Term]:
        """Build the circuits whose expectation values add up to the prediction for one row.

        Each circuit assigns a score to every measurement outcome, and its expectation value is the
        mean score over the shots.

        Args:
            x: One row, of shape (features,) or (1, features).
            function: The function of each eigenvalue ``lambda`` of the normalised ``X.T @ X`` to
                apply in place of ``1 / lambda``.

        Returns:
            One term per circuit, with the ``scores`` of its outcomes in the target's units, and
            its fraction of the shots in ``share``.

        Raises:
            ValueError: If the fit has several targets. Call this on one of ``estimators_``.
        """
        fits = self._get_fits()
        if len(fits) > 1:
            raise ValueError(
                f"The fit has {len(fits)} targets, each with its own circuits. Call this method "
                "on one of estimators_."
            )
        row = densify_rows(check_new_rows(self, check_single_row(x)))
        return prediction.create_row_terms(fits[0], row, function)

    def circuit(self, x: ArrayLike) -> QuantumCircuit:
        """Build the measured circuit that predicts one row, if a single circuit suffices.

        Args:
            x: One row, of shape (features,) or (1, features).

        Returns:
            A circuit whose counts :meth:`decode` converts to the prediction.

        Raises:
            ValueError: If the prediction needs several circuits, or the fit has several targets.
        """
        return _get_single_term(self.terms(x)).circuit

    def scores(
        self, x: ArrayLike, function: EigenvalueFunction | None = None
    ) -> np.ndarray | SparseScores:
        """Compute the value (score) of each outcome of ``circuit(x)``. Their mean predicts ``x``.

        The mean is taken over the shots, so each score is weighted by its outcome's frequency.

        Args:
            x: One row, of shape (features,) or (1, features).
            function: The function of each eigenvalue ``lambda`` of the normalised ``X.T @ X`` to
                apply in place of ``1 / lambda``.

        Returns:
            The scores in the target's units, of shape (2**bits,), indexed by the outcome's integer.

        Raises:
            ValueError: If the prediction needs several circuits, or the fit has several targets.
        """
        return _get_single_term(self.terms(x, function)).scores

    def observable(self, x: ArrayLike) -> tuple[QuantumCircuit, SparsePauliOp]:
        """Build an unmeasured circuit, and an operator whose expectation predicts one row.

        Pass both to Qiskit's Estimator. If the prediction is a sum over several circuits, call
        ``observable()`` on each of :meth:`terms` instead.

        Args:
            x: One row, of shape (features,) or (1, features).

        Returns:
            ``circuit(x)`` without its measurements, and the operator.

        Raises:
            ValueError: If the prediction needs several circuits, or the fit has several targets.
        """
        return _get_single_term(self.terms(x)).observable()

    def decode(
        self,
        counts: Counts | Sequence[Counts],
        x: ArrayLike,
        function: EigenvalueFunction | None = None,
    ) -> float:
        """Compute the prediction for the row ``x`` from the counts of circuits that you ran.

        Args:
            counts: The counts of ``circuit(x)`` in any of Qiskit's formats, or a list with the
                counts of each of ``terms(x)``.
            x: One row, of shape (features,) or (1, features).
            function: The function of each eigenvalue ``lambda`` of the normalised ``X.T @ X`` to
                apply in place of ``1 / lambda``.

        Returns:
            The prediction in the target's units. It is not corrected for the shrinking of
            expectation values by device noise.

        Raises:
            ValueError: If the counts do not match the circuits.
        """
        return prediction.decode_counts(self.terms(x, function), counts)

    def estimate(self, X: Rows, shots: int | None = None) -> Estimate:
        """Predict by running circuits for each row, as in Schuld et al., without ``coef_``.

        On a noisy or paid backend, each call also measures the device's error with eight queries
        per target whose results are known. Pass many rows in one call to amortise them.

        Args:
            X: The features, of shape (rows, features).
            shots: The shots per prediction. None uses the same number as the fit.

        Returns:
            The predictions, with their standard errors and their ``interval()``.

        Raises:
            TooLargeError: If the circuits do not fit the backend.
            DeviceError: If the device is unreachable or cannot run the circuits, or a job fails.
        """
        check_is_fitted(self)
        rows = densify_rows(check_new_rows(self, X))
        return gate_targets.estimate_targets(
            self, self.backend, self.fitted_targets_, rows, shots, PROBE_COUNT
        )

    def resources(
        self,
        X: TrainingRows | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Resources:
        """Return the resources that the fit used or, given data, forecast them in a dry run.

        Args:
            X: The features, as in :meth:`fit`, or None to report on the completed fit.
            y: As in :meth:`fit`.
            sample_weight: As in :meth:`fit`.

        Returns:
            The size of the largest circuit, and the circuits, shots and time summed over all
            refinement iterations and targets.

        Raises:
            QlinregError: Any error that :meth:`fit` would raise before it submits a job.
        """
        fits = self._get_fits_or_forecasts(X, y, sample_weight)
        return Resources.together(gate_targets.list_resources(fits))

    def estimate_resources(
        self,
        rows: int,
        X: TrainingRows | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Resources:
        """Forecast the resources of one call of :meth:`estimate`, without running a circuit.

        Args:
            rows: The number of rows to predict.
            X: The training features, as in :meth:`fit`, or None to use the completed fit.
            y: As in :meth:`fit`.
            sample_weight: As in :meth:`fit`.

        Returns:
            The size of the largest circuit, and the total cost with the fit's shots per prediction.
            The ``error`` field is NaN.

        Raises:
            QlinregError: Any error that the fit or the estimate would raise before its first job.
        """
        check_count("rows", rows, 1, 10**10, optional=False)
        fits = self._get_fits_or_forecasts(X, y, sample_weight)
        closed_form = fits[0].plan.inversion.has_closed_form
        backend = resolve_backend(self.backend, self.pass_manager, closed_form=closed_form)
        forecasts = []
        for fit in fits:
            options = EstimateOptions(
                shots=fit.plan.shots,
                correct_damping=self.correct_damping,
                probe_count=PROBE_COUNT,
                force=self.force,
            )
            tiled_backend = gate_targets.resolve_estimate_tiles(backend, self.tile_count, fit)
            forecasts.append(prediction.forecast_estimate(fit, rows, tiled_backend, options))
        return Resources.together(forecasts)

    def transpile_circuits(
        self, X: TrainingRows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> list[QuantumCircuit]:
        """Return the ISA circuits of a fit's first refinement iteration. No job is sent.

        Later iterations run the same gates with other angles. IBM's client adds any twirling and
        dynamical decoupling on submission. On a fake backend, the circuits have a delay for each
        idle time.

        Args:
            X: The features, as in :meth:`fit`.
            y: As in :meth:`fit`.
            sample_weight: As in :meth:`fit`.

        Returns:
            For each target in turn, the circuits that measure its weights and then any that
            calibrate the noise, with their angles bound. With no device, they are only decomposed
            to basis gates.

        Raises:
            QlinregError: Any error that :meth:`fit` would raise before it submits a job.
        """
        prepared = gate_targets.prepare_targets(self, *self._validate_inputs(X, y, sample_weight))
        return [circuit for setup, _ in prepared for circuit in transpile_first_round(setup)]

    def transpile_prediction(
        self,
        x: ArrayLike,
        X: TrainingRows,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> TranspiledPrediction:
        """Return the ISA circuits that would predict ``x`` after fitting ``X``. No job is sent.

        Args:
            x: One row, of shape (features,) or (1, features).
            X: The training features, as in :meth:`fit`.
            y: One target, as in :meth:`fit`.
            sample_weight: As in :meth:`fit`.

        Returns:
            The :meth:`terms` of ``x``, their ISA circuits, and the forecast resources of the fit.

        Raises:
            ValueError: If there are several targets.
            QlinregError: Any error that :meth:`fit` would raise before it submits a job.
        """
        factory, data = self._validate_inputs(X, y, sample_weight)
        problems = data.problems
        if len(problems) > 1:
            raise ValueError(
                f"y has {len(problems)} targets, each with its own circuits: pass one."
            )
        prepared = gate_targets.prepare_targets(self, factory, data)
        planned = clone(self)
        targets = [FittedTarget(forecast_fit(setup), connection) for setup, connection in prepared]
        planned._store_targets(problems, targets)
        terms = planned.terms(x)
        setup = prepared[0][0]
        tasks = [Task(term.experiment, setup.plan.shots) for term in terms]
        return TranspiledPrediction(
            terms, setup.backend.transpile_tasks(tasks), planned.resources()
        )

    def get_layout(
        self,
        X: TrainingRows | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> DeviceLayout:
        """Return the physical qubits that the fit used or, given data, would use.

        Several instances of a circuit (tiles) can run at once, each on its own disjoint qubits.

        Args:
            X: The features, as in :meth:`fit`, or None to report on the completed fit.
            y: As in :meth:`fit`.
            sample_weight: As in :meth:`fit`.

        Returns:
            The device's couplings, and the ``tiles`` of the first target's largest circuit.

        Raises:
            ValueError: If the backend has no physical qubits.
            QlinregError: Any error that :meth:`fit` would raise before it submits a job.
        """
        fit = self._get_fits_or_forecasts(X, y, sample_weight)[0]
        if fit.layout is None:
            raise ValueError(
                f"There is no layout on {fit.work.backend}, which has no coupling map or could not "
                "be reached. Use a device or a snapshot, such as backend='fake_kingston'."
            )
        return fit.layout

    def takes_shots(self) -> bool:
        """Return True if ``shots`` and ``backend`` imply sampling, not exact probabilities."""
        backend = resolve_backend(self.backend, self.pass_manager)
        return gate_targets.resolve_shots_option(self.shots, backend) is not None

    def error_budget(self) -> ErrorBudget:
        """Forecast the weights' error before iterative refinement (``raw_error_``), by source.

        The sources are the approximate matrix inversion, the finite number of state copies in
        density-matrix exponentiation, shot noise and device noise.

        Returns:
            Each source's contribution and the total, for the target with the largest total.

        Raises:
            ValueError: If every feature is constant, so that there is no circuit.
        """
        budgets = (forecast_error_budget(fit.plan, fit.workload) for fit in self._get_fits())
        return max(budgets, key=lambda budget: budget.total)

    def spectrum(self) -> MeasuredSpectrum:
        """Return the eigenvalues of the trace-normalised ``X.T @ X`` from phase estimation.

        They are read from the results of the fit's first refinement iteration.

        Returns:
            The histogram of the phase register, for the first target.

        Raises:
            ValueError: If the fit's circuits do not measure a phase register.
            TooLargeError: If the phase register has too many outcomes to enumerate.
        """
        return measure_spectrum(prediction.get_first_round(self._get_fits()[0])[0])

    def reweigh(self, function: EigenvalueFunction) -> Weights:
        """Recompute the weights from stored measurements, with another function of the spectrum.

        Least squares applies ``1 / lambda`` to each eigenvalue ``lambda`` of the trace-normalised
        ``X.T @ X``. This applies ``function`` instead, to the counts from the fit's first iteration
        of iterative refinement.

        Args:
            function: Maps an array of eigenvalues to an array of the same shape.

        Returns:
            The ``coef`` and ``intercept`` from that iteration alone, without the corrections of
            later ones. They are shaped as ``coef_`` and ``intercept_``.

        Raises:
            ValueError: If the fit's circuits do not measure what is needed to evaluate
                ``function``.
        """
        fits = self._get_fits()
        models = [prediction.reweigh_first_round(fit, function) for fit in fits]
        return stack_weights(models, fits[0].problem.data.names)

    def figures(self) -> Figures:
        check_is_fitted(self)
        if not self.history_:
            return {"execution": "nothing to fit"}
        resources = self.resources()
        return {
            "execution": "circuits executed" if self.executed_ else "outcomes computed",
            "given": resources.given,
            "qubits": resources.qubits,
            "two_qubit_gates": resources.two_qubit_gates,
            "copies": resources.copies,
        }

    def _store_targets(self, problems: Sequence[Problem], targets: list[FittedTarget]) -> None:
        """Set the fitted attributes. There are no ``targets`` if every feature is constant."""
        fits = [target.fit for target in targets]
        histories = [fit.history for fit in fits] or [[] for _ in problems]
        fits_with_rounds = [fit for fit in fits if fit.history]
        backend_names = sorted({fit.work.backend for fit in fits_with_rounds})
        self._store_rounds(problems, histories, ", ".join(backend_names))
        self.executed_ = bool(fits_with_rounds) and all(fit.executes for fit in fits_with_rounds)
        self.given_ = fits[0].plan.inversion.given if fits else "nothing"
        self.fitted_targets_ = targets

    def _get_fits(self) -> list[GateFit]:
        check_is_fitted(self)
        if not self.fitted_targets_:
            raise ValueError(gate_targets.NO_CIRCUIT_MESSAGE)
        return [target.fit for target in self.fitted_targets_]

    def _get_fits_or_forecasts(
        self, X: TrainingRows | None, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> list[GateFit]:
        if X is None:
            return self._get_fits()
        return gate_targets.forecast_targets(self, *self._validate_inputs(X, y, sample_weight))

    def _get_max_full_ridge_features(self) -> float:
        # The original rows are encoded together with a penalty row for every feature.
        return super()._get_max_full_ridge_features() if self.reduce_rows else math.inf

    def _validate_inputs(
        self, X: TrainingRows, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> tuple[InversionFactory, TrainingData]:
        """Validate the circuit options, and then read and reduce the data, which can be slow."""
        factory = self._resolve_inversion()
        problems = create_problems(self, X, y, sample_weight)
        return factory, TrainingData(X, y, sample_weight, problems)


def _get_single_term(terms: list[Term]) -> Term:
    if len(terms) > 1:
        raise ValueError(f"This prediction is a sum over {len(terms)} circuits: use terms(x).")
    return terms[0]
