"""Inversion with no phase register: a weighted sum of Hadamard tests with known responses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends import Experiment
from qlinreg.circuits import readout_scores
from qlinreg.circuits.moments import compose_moment
from qlinreg.circuits.readout import compute_hadamard_test_probabilities
from qlinreg.circuits.state_preparation import normalize_amplitudes
from qlinreg.gate.encodings import Encoding, Query
from qlinreg.gate.evolutions import Evolution
from qlinreg.gate.inversions.base import Inversion
from qlinreg.gate.inversions.error_target import (
    ErrorTarget,
    Shots,
    estimate_residual_fraction,
    estimate_sign_noise,
    has_copy_limit,
)
from qlinreg.gate.inversions.moments.series import (
    MAX_TERMS,
    MomentSeries,
    count_required_terms,
    create_eigenvalue_grid,
    fit_series,
)
from qlinreg.gate.inversions.moments.weights import fit_weights
from qlinreg.gate.storage_keys import get_evolution_key
from qlinreg.gate.tables import EigenvalueFunction, evaluate_function
from qlinreg.gate.terms import Term, allocate_shots
from qlinreg.gate.weight_queries import AllOnesQuery, WeightQueries

# The largest relative error allowed when existing measurements get new weights, to approximate
# another function of the eigenvalue.
_MAX_REWEIGHED_BIAS = 0.05
_DEVICE_STEP_LIMITS = (2, 4, 8, 16, 32, 64)
# From each attribute of MomentSeries to its key in a stored plan.
_STORED_KEYS = {
    "times": "times",
    "lengths": "lengths",
    "phases": "phases",
    "weights": "weights",
    "shot_fractions": "shares",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class MomentInversion(Inversion):
    """Inverts the data's density matrix rho by a weighted sum of Hadamard tests.

    Each test measures ``Re(exp(i phase) <y, x| response(rho) |psi_X>)``, where ``response(rho)`` is
    an evolution, ideally ``exp(i rho time)``. ``|psi_X>``, ``|y>`` and ``|x>`` encode the data
    matrix, the target and the row to predict. The test's ancilla is the only control, and only
    ``|psi_X>`` evolves.

    Attributes:
        series: The times and weights of the terms.
        function: The function of the eigenvalue that the series approximates. None is the
            reciprocal.
    """

    encoding: Encoding
    evolution: Evolution
    series: MomentSeries
    has_closed_form: bool
    function: EigenvalueFunction | None = None

    # The number of terms grows with the digits of accuracy, and planning time with its cube.
    refined_bias = 1e-2

    @classmethod
    def from_encoding(cls, encoding: Encoding, evolution: Evolution) -> Self:
        """Create the inversion with a placeholder series: one term, at evolution time 0.

        :meth:`candidates` later replaces it with a fitted series.
        """
        zero = np.zeros(1)
        return cls(
            encoding=encoding,
            evolution=evolution,
            series=MomentSeries(zero, zero, zero, np.ones(1), np.ones(1)),
            has_closed_form=evolution.has_formula_for("response") and encoding.is_standard,
        )

    def terms(self, query: Query) -> list[Term]:
        return self._create_terms(query, measure_features=False)

    def split_terms(self, query: Query) -> list[Term]:
        return self._create_terms(query, measure_features=True)

    def readout(self, noisy: bool) -> WeightQueries:
        return AllOnesQuery.from_feature_count(self.arrays.data.shape[1])

    def candidates(self, goal: ErrorTarget) -> Iterator[Self]:
        step_limits = self._list_step_limits(goal)
        if not (goal.backend.noisy or isinstance(goal.shots, int)):
            yield self._fit_series(goal.bias, step_limits[0])
            return
        fits = [self._minimize_residual(goal, max_steps) for max_steps in step_limits]
        yield min(fits, key=lambda pair: pair[0])[1]

    def list_possible_choices(self, goal: ErrorTarget) -> Iterator[Self]:
        yield from self.candidates(goal)
        if goal.backend.noisy:
            for max_steps in self._list_step_limits(goal):
                yield from self._fit_increasing_biases(goal, max_steps)

    def obstacle(self, goal: ErrorTarget) -> str | None:
        if (term_count := count_required_terms(self.encoding, goal.bias)) > MAX_TERMS:
            return (
                f"The requested accuracy needs about {term_count:,} terms, and the limit is "
                f"{MAX_TERMS}."
            )
        if has_copy_limit(goal, self.evolution):
            return "More copies of the density matrix may reach the requested accuracy."
        return None

    @cached_property
    def gain(self) -> np.ndarray:
        return self._compute_gain(self.encoding.eigenvalues)

    @property
    def miss(self) -> np.ndarray:
        return self._compute_gain_errors(self.encoding.eigenvalues)

    @property
    def length(self) -> float:
        return self.series.lengths.max()

    @property
    def is_free(self) -> bool:
        return not self.evolution.copies

    @cached_property
    def largest(self) -> Experiment:
        index = int(np.argmax(np.abs(self.series.times)))
        return self._create_experiment(self.encoding.any_query, index, self.encoding.is_real)

    def shot_counts(self, shots: int | None) -> list[int | None]:
        return [allocate_shots(fraction, shots) for fraction in self.series.shot_fractions.tolist()]

    def second_moments(self, shares: np.ndarray, signal: float) -> np.ndarray:
        return shares * np.sum(self.series.weights**2 / self.series.shot_fractions)

    @property
    def sizes(self) -> dict[str, Any]:
        return {key: getattr(self.series, name).tolist() for name, key in _STORED_KEYS.items()}

    def resized(self, sizes: dict[str, Any]) -> Self:
        arrays = {name: np.array(sizes[key]) for name, key in _STORED_KEYS.items()}
        return replace(self, series=MomentSeries(**arrays))

    def plan_key(self, request: str, shots: Shots) -> list[object]:
        return ["moments", request, shots, get_evolution_key(self.evolution), self.evolution.copies]

    @property
    def mean_copies(self) -> float:
        if self.evolution.copies == 0:
            return 0.0
        return float(self.series.shot_fractions @ self.series.lengths)

    def reweighed(self, function: EigenvalueFunction) -> Self:
        series = self.series
        grid = create_eigenvalue_grid(self.encoding, self.term_count)
        expected_gain = grid * evaluate_function(function, grid)
        scale = np.abs(expected_gain).max() or 1.0
        term_gains = series.compute_term_gains(self.evolution, grid)
        # Very large weights would amplify shot noise. So loosen the allowed error until the
        # weights' 1-norm is at most 10 times that of the original series.
        for bias in np.geomspace(1e-3, _MAX_REWEIGHED_BIAS, 5):
            costs = 1 / series.shot_fractions
            weights = fit_weights(term_gains, expected_gain / scale, costs, 0.9 * bias)
            result = replace(
                self, series=replace(series, weights=scale * weights), function=function
            )
            error = np.abs(result._compute_gain_errors(grid)).max()
            if error <= bias and np.abs(weights).sum() <= 10 * series.weight_norm:
                return result
        raise ValueError(
            f"The {self.term_count} measured terms cannot approximate this function of the "
            f"eigenvalue within {_MAX_REWEIGHED_BIAS:.0%}: the fit has an error of {error:.0%}, or "
            "needs weights so large that shot noise would dominate. inversion='moments' suits "
            "smooth functions, such as 1 / (eigenvalue + penalty). Use inversion='measured' for "
            "sharper ones."
        )

    def _fit_series(self, bias: float, max_steps: float) -> Self:
        return replace(self, series=fit_series(self.encoding, self.evolution, bias, max_steps))

    def _list_step_limits(self, goal: ErrorTarget) -> Sequence[float]:
        """List the limits to try on the number of evolution steps in one circuit.

        A noisy backend gets several small limits, unless the user fixed the steps with ``copies``.
        """
        if goal.backend.noisy and not self.evolution.copies:
            return _DEVICE_STEP_LIMITS
        return [min(self.evolution.copies or math.inf, goal.backend.most_copies)]

    def _fit_increasing_biases(self, goal: ErrorTarget, max_steps: float) -> Iterator[Self]:
        """Yield this inversion with its series fitted to increasingly loose error tolerances.

        The tolerance starts at ``goal.bias``, or at the level of shot noise if that is larger, but
        at no more than 0.4. It stays below 0.9.
        """
        shot_noise = estimate_sign_noise(goal, Experiment.of(QuantumCircuit(1)))
        bias = min(max(goal.bias, shot_noise / self.encoding.bounds[0]), 0.4)
        while bias < 0.9:
            yield self._fit_series(bias, max_steps)
            bias *= 1.6

    def _minimize_residual(self, goal: ErrorTarget, max_steps: float) -> tuple[float, Self]:
        """Find the series fit that leaves the smallest residual after one refinement iteration.

        A closer fit has less systematic error, but larger weights, which amplify noise. Return the
        forecast fraction of the residual that remains, and the inversion with that fit.
        """
        best_fraction = math.inf
        best = self
        for fitted in self._fit_increasing_biases(goal, max_steps):
            grid = create_eigenvalue_grid(self.encoding, fitted.term_count)
            bias = np.abs(fitted._compute_gain_errors(grid)).max()
            noise = fitted.series.weight_norm * estimate_sign_noise(goal, fitted.largest)
            fraction = estimate_residual_fraction(bias, noise)
            if fraction > 1.2 * best_fraction:
                break
            if fraction < best_fraction:
                best_fraction = fraction
                best = fitted
        return best_fraction, best

    def _compute_gain(self, eigenvalues: np.ndarray) -> np.ndarray:
        return self.series.compute_term_gains(self.evolution, eigenvalues) @ self.series.weights

    def _compute_gain_errors(self, eigenvalues: np.ndarray) -> np.ndarray:
        """Return the error of ``eigenvalue * series(eigenvalue)`` at each of ``eigenvalues``.

        Its exact value is 1, or ``eigenvalue * function(eigenvalue)`` if ``function`` is set. The
        errors are divided by the largest magnitude of that exact value.
        """
        expected = np.ones(len(eigenvalues))
        if self.function is not None:
            expected = eigenvalues * evaluate_function(self.function, eigenvalues)
        return (self._compute_gain(eigenvalues) - expected) / (np.abs(expected).max() or 1.0)

    def _create_terms(self, query: Query, *, measure_features: bool) -> list[Term]:
        return [
            Term(
                self._create_experiment(query, index, measure_features), self._scores[index], share
            )
            for index, share in enumerate(self.series.shot_fractions.tolist())
        ]

    @cached_property
    def _scores(self) -> Sequence[np.ndarray]:
        return [readout_scores([weight]) for weight in self.series.weights]

    @cached_property
    def _evolution_circuits(self) -> dict[int, QuantumCircuit]:
        return {}

    def _get_evolution_circuit(self, index: int) -> QuantumCircuit:
        """Return the controlled evolution of term ``index``, which is built only once."""
        time = float(self.series.times[index])
        if not time:
            return QuantumCircuit(1 + self.encoding.feature_qubits)
        if index not in self._evolution_circuits:
            evolution = self.evolution.of_length(int(self.series.lengths[index]))
            self._evolution_circuits[index] = self.encoding.evolve(evolution, time, 1)
        return self._evolution_circuits[index]

    def _create_experiment(self, query: Query, index: int, measure_features: bool) -> Experiment:
        encoding = self.encoding
        work_qubits: int | None = 0
        if self.series.times[index]:
            work_qubits = self.evolution.work_qubits(encoding.qubits - 1)
        if work_qubits is None:
            work_qubits = (
                self._get_evolution_circuit(index).num_qubits - 1 - encoding.feature_qubits
            )
        closed_form = partial(self._compute_probabilities, query, index, measure_features)
        return Experiment(
            partial(self._build_circuit, query, index, measure_features),
            encoding.qubits + work_qubits,
            (self.series, index, measure_features) if encoding.is_standard else None,
            closed_form if self.has_closed_form else None,
        )

    def _build_circuit(self, query: Query, index: int, measure_features: bool) -> QuantumCircuit:
        return compose_moment(
            self.encoding.preparation(query),
            self.encoding.feature_qubits,
            self._get_evolution_circuit(index),
            float(self.series.phases[index]),
            measure_feature=measure_features,
        )

    def _compute_probabilities(
        self, query: Query, index: int, measure_features: bool
    ) -> np.ndarray:
        svd = self.arrays.svd
        evolution = self.evolution.of_length(int(self.series.lengths[index]))
        responses = evolution.response(svd.eigenvalues, float(self.series.times[index]))
        real_responses = (responses * np.exp(1j * self.series.phases[index])).real
        target = self.arrays.project_query(query)[1]
        row = normalize_amplitudes(query.row, "x", ndim=1)
        padding = (0, len(row) - svd.right.shape[1])
        # For each basis state of the feature register, after the data's state has evolved: its
        # overlap with the target on the row register, and its total probability.
        amplitudes = np.pad((real_responses * svd.singular_values * target) @ svd.right, padding)
        populations = np.pad(evolution.populations(svd.eigenvalues) @ svd.right**2, padding)
        by_feature = compute_hadamard_test_probabilities(populations, row**2, row * amplitudes)
        return (by_feature if measure_features else by_feature.sum(axis=0)).ravel()
