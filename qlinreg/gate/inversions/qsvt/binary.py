"""The binary block encoding: a matrix's columns as amplitudes on logarithmically many qubits."""

from collections.abc import Sequence
from functools import cached_property, partial
from operator import attrgetter

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends import Experiment
from qlinreg.circuits import prepare_state, readout_scores
from qlinreg.circuits.block_encoding import ColumnBlockEncoding
from qlinreg.circuits.polynomials import (
    MAX_DEGREE,
    MAX_FITTED_DEGREE,
    ChebyshevInverse,
    Polynomial,
    fit_inverse,
)
from qlinreg.circuits.qsvt import QSVTGate, compose_qsvt, compute_qsvt_amplitudes
from qlinreg.circuits.readout import compute_hadamard_test_probabilities
from qlinreg.circuits.state_preparation import normalize_amplitudes
from qlinreg.gate.encodings import ArrayEncoding, Query
from qlinreg.gate.inversions.error_target import (
    ErrorTarget,
    estimate_residual_fraction,
    estimate_sign_noise,
)
from qlinreg.gate.inversions.qsvt.block_encoding import QSVTBlockEncoding
from qlinreg.gate.terms import Term


class BinaryBlockEncoding(QSVTBlockEncoding):
    """The circuits of :func:`qlinreg.circuits.qsvt`, subnormalised by the Frobenius norm."""

    name = "binary"
    weight_term_shares = (1.0,)

    def __init__(self, encoding: ArrayEncoding) -> None:
        self.singular_values = np.sqrt(encoding.eigenvalues)
        self.has_closed_form = encoding.is_standard
        self._encoding = encoding
        self._columns = ColumnBlockEncoding(encoding.data)

    def propose_polynomials(self, degrees: Sequence[int], goal: ErrorTarget) -> list[Polynomial]:
        """Return a list of one approximation of ``1 / x``, with the best of ``degrees``.

        The best leaves the smallest residual after one refinement step, given its approximation
        error and the noise on ``goal.backend``. That error is the worst over the whole range of
        singular values, so that the polynomial is not fitted to any one of them.
        """
        low, high = self.singular_value_range
        residual_fractions: dict[Polynomial, float] = {}
        for degree in degrees:
            polynomials: list[Polynomial] = [ChebyshevInverse(degree, min(low, 0.9))]
            noise = estimate_sign_noise(goal, self.create_largest_experiment(polynomials[0]))
            if degree <= MAX_FITTED_DEGREE:
                # The fit minimises error + penalty * scale, where the scale is the polynomial's
                # QSVT normalisation. A penalty above low / 2 makes the zero polynomial optimal.
                penalty = min(noise, low / 2)
                if fitted := fit_inverse(
                    degree, low, high, scale_penalty=penalty, max_scale=2 / low
                ):
                    polynomials.append(fitted)
            for polynomial in polynomials:
                residual_fractions[polynomial] = estimate_residual_fraction(
                    polynomial.error(low, high), noise * polynomial.scale
                )
            # The noise already exceeds the result, and a longer circuit would only add more.
            if noise > 1:
                break
        return [min(residual_fractions, key=residual_fractions.__getitem__)]

    def create_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        return [self._create_term(polynomial, query, measure_features=False)]

    def create_weight_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        return [self._create_term(polynomial, query, measure_features=True)]

    def create_largest_experiment(self, polynomial: Polynomial) -> Experiment:
        return self._create_experiment(polynomial, self._encoding.any_query, measure_features=True)

    def forecast_mean_square(self, polynomial: Polynomial, signal: float) -> float:
        # A shot has the value +-polynomial.scale if the register that indexes the matrix's rows is
        # measured as 0, and otherwise 0. Assume the former for all error-free shots, whose fraction
        # is `signal`. An error leaves the register in a random state.
        scored_fraction = signal + (1 - signal) / 2**self._encoding.row_qubits
        return scored_fraction * polynomial.scale**2

    @cached_property
    def _scores(self) -> dict[Polynomial, np.ndarray]:
        return {}

    @cached_property
    def _gates(self) -> dict[Polynomial, QSVTGate]:
        return {}

    @cached_property
    def _amplitudes(self) -> dict[Polynomial, tuple[np.ndarray, np.ndarray]]:
        return {}

    @cached_property
    def _last_states(self) -> dict[Polynomial, tuple[np.ndarray, np.ndarray]]:
        """A cache from each polynomial to the last target vector and its state after QSVT.

        Many rows are predicted for one target, and the state does not depend on the row.
        """
        return {}

    def _create_term(self, polynomial: Polynomial, query: Query, measure_features: bool) -> Term:
        if polynomial not in self._scores:
            # A shot contributes only if the register that indexes the matrix's rows is 0.
            row_weights = polynomial.scale * np.eye(1, 2**self._encoding.row_qubits)[0]
            self._scores[polynomial] = readout_scores(row_weights)
        experiment = self._create_experiment(polynomial, query, measure_features)
        return Term(experiment, self._scores[polynomial])

    def _create_experiment(
        self, polynomial: Polynomial, query: Query, measure_features: bool
    ) -> Experiment:
        build = partial(self._build_circuit, polynomial, query, measure_features)
        # A custom state preparation has no closed-form outcomes, and its gates can vary with the
        # data. So pass neither a probability function nor a key for circuits of equal structure.
        if not self.has_closed_form:
            return Experiment(build, self._encoding.qubits)
        return Experiment(
            build,
            self._encoding.qubits,
            (self._columns, polynomial, measure_features),
            partial(self._compute_probabilities, polynomial, query, measure_features),
        )

    def _build_circuit(
        self, polynomial: Polynomial, query: Query, measure_features: bool
    ) -> QuantumCircuit:
        if polynomial not in self._gates:
            get_phases = partial(attrgetter("phases"), polynomial)
            phase_count = (polynomial.degree + 1) // 2
            self._gates[polynomial] = QSVTGate(self._columns, phase_count, get_phases)
        preparation = self._encoding.state_preparation or prepare_state
        gate = self._gates[polynomial]
        return compose_qsvt(gate, query.target, query.row, measure_features, preparation)

    def _compute_probabilities(
        self, polynomial: Polynomial, query: Query, measure_features: bool
    ) -> np.ndarray:
        last_target, state = self._last_states.get(polynomial, (None, None))
        if state is None or last_target is not query.target:
            state = self._compute_final_state(polynomial, query.target)
            self._last_states[polynomial] = (query.target, state)
        query_state = np.zeros(state.shape)
        query_state[:, 0] = normalize_amplitudes(query.row, "x", ndim=1)
        by_feature = compute_hadamard_test_probabilities(
            np.abs(state) ** 2, query_state**2, state.real * query_state
        )
        return (by_feature if measure_features else by_feature.sum(axis=0)).ravel()

    def _compute_final_state(self, polynomial: Polynomial, target: np.ndarray) -> np.ndarray:
        """Return the state after the QSVT circuit for ``polynomial`` acts on ``target``.

        It is one branch of a Hadamard test. Its axes are the feature and the row register.
        """
        svd = self._encoding.svd
        if polynomial not in self._amplitudes:
            self._amplitudes[polynomial] = _compute_amplitudes(polynomial, svd.singular_values)
        block_amplitudes, remainders = self._amplitudes[polynomial]
        unit_target = target / np.linalg.norm(target)
        components = unit_target @ svd.left
        outside_block = np.zeros(len(self._columns.matrix), dtype=complex)
        outside_block[: len(unit_target)] = remainders[-1] * unit_target + svd.left @ (
            (remainders[:-1] - remainders[-1]) * components
        )
        state = self._columns.apply_inverse(np.outer(self._columns.norms, outside_block))
        state[: svd.right.shape[1], 0] = (block_amplitudes[:-1] * components) @ svd.right
        return state


def _compute_amplitudes(
    polynomial: Polynomial, singular_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the QSVT circuit's amplitudes inside and outside the encoded block of its unitary.

    Each array has an entry for each of ``singular_values``, and a last one for the value zero. The
    real part of an amplitude inside the block is ``polynomial(value) / polynomial.scale``.
    """
    if polynomial.degree <= MAX_DEGREE:
        return compute_qsvt_amplitudes(polynomial.phases, np.append(singular_values, 0.0))
    # Phase factors are not computed above MAX_DEGREE, so only the real part of each amplitude is
    # known. Assume the case with the most shot noise: no amplitude leaves the encoded block.
    real_parts = polynomial(singular_values) / polynomial.scale
    block_amplitudes = real_parts + 1j * np.sqrt(1 - real_parts**2)
    return np.append(block_amplitudes, 0), np.append(np.zeros(len(real_parts)), 1)
