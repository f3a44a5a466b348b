"""The unary block encoding: one qubit for each row and each feature, with error detection."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from operator import attrgetter

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends import Experiment
from qlinreg.circuits.givens import GivensChainGate, apply_rotations
from qlinreg.circuits.polynomials import MAX_DEGREE, ChebyshevInverse, Polynomial
from qlinreg.circuits.unary_encoding import GivensMesh
from qlinreg.circuits.unary_qsvt import (
    UnaryQSVTGate,
    build_row_readout,
    build_weights_readout,
    compose_unary_qsvt,
    compute_unary_amplitudes,
)
from qlinreg.gate.encodings import ArrayEncoding, Query
from qlinreg.gate.inversions.error_target import ErrorTarget, estimate_sign_noise
from qlinreg.gate.inversions.qsvt.block_encoding import QSVTBlockEncoding
from qlinreg.gate.one_hot_terms import OneHotTerm, OneHotVectorTerm
from qlinreg.gate.terms import Term

# The amplitudes of the Hadamard test's two branches. Part of the target's branch leaves the block
# and is not scored, so the variance is least if that branch starts with more than half.
_REFERENCE_AMPLITUDE = math.sqrt(0.4)
_TARGET_AMPLITUDE = math.sqrt(0.6)
# The fraction of the accepted shots that end on the reference or an output qubit, at most about.
_SCORED_FRACTION = 0.8
# A polynomial of degree d resolves singular values down to about these numbers divided by d. The
# first gives the more accurate single round, and the second can take fewer rounds to converge.
_RESOLUTIONS = (2.0, 1.2)


class UnaryBlockEncoding(QSVTBlockEncoding):
    """The circuits of :mod:`qlinreg.circuits.unary_qsvt`, subnormalised by the spectral norm.

    All weights come from two circuits, which differ in the sign of the reference's amplitude. Both
    spread the reference over the output qubits, so the difference of their counts is linear in the
    output amplitudes, and incoherent errors cancel from it.
    """

    name = "unary"
    weight_term_shares = (0.5, 0.5)
    has_closed_form = True
    detects_errors = True

    def __init__(self, encoding: ArrayEncoding) -> None:
        svd = encoding.svd
        self._encoding = encoding
        self._mesh = GivensMesh(encoding.data, svd.norm * svd.singular_values[0])
        self._norm_ratio = svd.norm / self._mesh.subnormalization
        self.singular_values = svd.singular_values * self._norm_ratio

    def propose_polynomials(
        self, degrees: Sequence[int], goal: ErrorTarget
    ) -> Iterator[Polynomial]:
        """Yield minimax approximations of ``1 / x`` of ``degrees``, until device noise dominates.

        Each is for ``x`` from the smallest singular value to 1 or, if larger, from ``r / degree``
        with ``r`` in ``_RESOLUTIONS``: on a wider range, its relative error would reach almost 100%
        throughout. A single degree gets a single polynomial, so that it determines the circuit.
        """
        resolutions = _RESOLUTIONS if len(degrees) > 1 else _RESOLUTIONS[:1]
        min_singular_value = self.singular_value_range[0]
        for degree in degrees:
            bounds = {min(max(min_singular_value, value / degree), 0.9) for value in resolutions}
            polynomials = [ChebyshevInverse(degree, bound) for bound in sorted(bounds)]
            yield from polynomials
            if estimate_sign_noise(goal, self.create_largest_experiment(polynomials[0])) > 1:
                return

    def create_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        readout = build_row_readout(_normalize_vector(query.row)[self._mesh.feature_order])
        experiment = self._create_experiment(polynomial, 1, query.target, readout)
        return [OneHotTerm(experiment, self._compute_score(polynomial) * np.array([1, -1]), 1.0)]

    def create_weight_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        score_matrix = (
            self._compute_score(polynomial) * self._unmixing * _normalize_vector(query.row)
        )
        return [
            OneHotVectorTerm(
                self._create_experiment(polynomial, sign, query.target, self._weights_readout),
                sign * score_matrix,
                share,
            )
            for sign, share in zip((1, -1), self.weight_term_shares, strict=True)
        ]

    def create_largest_experiment(self, polynomial: Polynomial) -> Experiment:
        target = self._encoding.any_query.target
        return self._create_experiment(polynomial, 1, target, self._weights_readout)

    def forecast_mean_square(self, polynomial: Polynomial, signal: float) -> float:
        return _SCORED_FRACTION * self._compute_score(polynomial) ** 2

    @cached_property
    def _gates(self) -> dict[Polynomial, UnaryQSVTGate]:
        return {}

    @cached_property
    def _transforms(self) -> dict[Polynomial, np.ndarray]:
        return {}

    @cached_property
    def _weights_readout(self) -> GivensChainGate:
        return build_weights_readout(self._mesh.feature_count)

    @cached_property
    def _unmixing(self) -> np.ndarray:
        """The matrix from each qubit's probability of being 1 to each feature's output amplitude.

        It undoes the chain of Givens rotations before the measurement, up to a constant factor. It
        applies to the difference between two circuits, in which the untransformed branch of the
        Hadamard test has opposite signs. Its shape is (measured chain qubits, features).
        """
        identity = np.eye(self._weights_readout.num_qubits)
        mixing = apply_rotations(identity, self._weights_readout.list_rotations())
        return mixing[:, 1 + np.argsort(self._mesh.feature_order)] / (2 * mixing[:, :1])

    def _compute_score(self, polynomial: Polynomial) -> float:
        """Return the factor that turns a Hadamard test's result into a prediction.

        The result is the probability that qubit 0 is 1, minus that for qubit 1. The factor undoes
        the normalisations of ``polynomial`` and of the matrix, and the amplitudes of the two
        branches.
        """
        interference = 2 * _REFERENCE_AMPLITUDE * _TARGET_AMPLITUDE
        return polynomial.standard_scale * self._norm_ratio / interference

    def _create_experiment(
        self, polynomial: Polynomial, sign: int, target: np.ndarray, readout: GivensChainGate
    ) -> Experiment:
        inputs = (
            sign * _REFERENCE_AMPLITUDE,
            _TARGET_AMPLITUDE * _normalize_vector(target),
            readout,
        )
        qubit_count = self._mesh.num_qubits + 1
        return Experiment(
            partial(self._build_circuit, polynomial, *inputs),
            qubit_count,
            (self._mesh, polynomial, readout.descending),
            partial(self._compute_probabilities, polynomial, *inputs),
            [2**qubit for qubit in range(qubit_count)],
        )

    def _build_circuit(
        self, polynomial: Polynomial, reference: float, target: np.ndarray, readout: GivensChainGate
    ) -> QuantumCircuit:
        if polynomial not in self._gates:
            get_phases = partial(attrgetter("standard_phases"), polynomial)
            self._gates[polynomial] = UnaryQSVTGate(self._mesh, polynomial.degree, get_phases)
        return compose_unary_qsvt(self._gates[polynomial], reference, target, readout)

    def _compute_probabilities(
        self, polynomial: Polynomial, reference: float, target: np.ndarray, readout: GivensChainGate
    ) -> np.ndarray:
        if polynomial not in self._transforms:
            self._transforms[polynomial] = self._compute_transform(polynomial)
        amplitudes = np.append(reference, self._transforms[polynomial] @ target)
        return np.abs(apply_rotations(amplitudes, readout.list_rotations())) ** 2

    def _compute_transform(self, polynomial: Polynomial) -> np.ndarray:
        """Return the matrix that the QSVT circuit for ``polynomial`` applies, from the data's SVD.

        Entry ``(i, j)`` is the amplitude with which a single excitation moves from the input qubit
        for row ``j`` of the data matrix to qubit ``i`` of the block encoding.
        """
        mesh = self._mesh
        singular_values = self.singular_values
        if polynomial.degree <= MAX_DEGREE:
            inside, outside = compute_unary_amplitudes(polynomial.standard_phases, singular_values)
        else:
            # Phase factors are not computed above MAX_DEGREE, so only the real part of each
            # amplitude is known. Assume the case with the most shot noise: all amplitude ends on
            # the output qubits.
            real_parts = polynomial(singular_values) / polynomial.standard_scale
            inside = real_parts + 1j * np.sqrt(1 - real_parts**2)
            outside = np.zeros(len(inside))
        left = self._encoding.svd.left
        inputs = np.zeros((mesh.num_qubits, mesh.row_count))
        inputs[mesh.input_qubits] = left
        remainders = apply_rotations(inputs, mesh.rotations)[mesh.feature_count :]
        outputs = self._encoding.svd.right.T[mesh.feature_order] * inside
        return np.vstack([outputs, remainders * outside / np.sqrt(1 - singular_values**2)]) @ left.T


def _normalize_vector(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
