"""Amplitude encodings of real arrays, in the original basis or that of the singular vectors."""

import math

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits import prediction_state, prepare_state
from qlinreg.circuits.eigenbasis import DiagonalPredictionStateGate, build_diagonal_evolution
from qlinreg.circuits.state_preparation import (
    StatePreparation,
    build_preparation,
    count_index_qubits,
)
from qlinreg.data.row_forms import RowForm
from qlinreg.gate.encodings.base import Encoding, Query
from qlinreg.gate.evolutions import Evolution
from qlinreg.gate.svd import SVD, compute_svd
from qlinreg.gate.weight_queries import EigenbasisQueries, UnitVectorQueries, WeightQueries


class ArrayEncoding(Encoding):
    """The amplitude encoding of the data matrix ``form.matrix``, with no change of basis."""

    data: np.ndarray

    def __init__(
        self,
        form: RowForm,
        state_preparation: StatePreparation | None,
        svd: SVD | None = None,
    ) -> None:
        if not (state_preparation is None or callable(state_preparation)):
            raise ValueError(
                "state_preparation must be a function from amplitudes to a circuit, "
                f"not {state_preparation!r}."
            )
        self.form = form
        self.data = form.matrix
        self.state_preparation = state_preparation
        self.svd = svd or compute_svd(form.matrix, form.rank)
        self.eigenvalues = self.svd.eigenvalues
        self.row_qubits = count_index_qubits(form.matrix.shape[0])
        self.feature_qubits = count_index_qubits(form.matrix.shape[1])
        self.any_query = Query(self.svd.right.sum(axis=0), self.svd.left.sum(axis=1))
        self.is_standard = state_preparation is None
        self.given = "eigenvectors" if form.diagonalised else None

    def preparation(self, query: Query) -> QuantumCircuit:
        state = prediction_state(self.data, query.target, query.row)
        return build_preparation(self.state_preparation or prepare_state, state)

    def in_eigenbasis(self) -> Encoding:
        if self.form.compute_basis is not None:
            # The matrix holds the original samples, not their reduction to `rank` rows. They must
            # be encoded unchanged.
            return self
        return EigenbasisEncoding(self.form, self.state_preparation, self.svd)

    def compute_scale(self, query: Query) -> float:
        """Return ``|row| |target| / |data|``, which undoes the normalisation of the three states.

        A circuit's result times this factor is the prediction for the unnormalised arrays.
        """
        return _compute_norm(query.row) * _compute_norm(query.target) / self.svd.norm

    def create_weight_queries(self, noisy: bool) -> WeightQueries:
        """Return the rows whose predictions give all regression weights: the unit vectors.

        They suit circuits that apply the same evolution to both states of the Hadamard test.
        """
        return UnitVectorQueries.from_feature_count(self.data.shape[1])

    def project_query(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """Return the normalised row and target in the bases of right and left singular vectors."""
        row = query.row / _compute_norm(query.row)
        target = query.target / _compute_norm(query.target)
        return self.svd.right @ row, target @ self.svd.left


class EigenbasisEncoding(ArrayEncoding):
    """An amplitude encoding in the basis of the data's singular vectors, from a classical SVD.

    Phase estimation then gives the same outcomes with fewer gates.
    """

    is_eigenbasis = True

    def __init__(self, form: RowForm, state_preparation: StatePreparation | None, svd: SVD) -> None:
        super().__init__(form, state_preparation, svd)
        self.feature_qubits = self.row_qubits

    def preparation(self, query: Query) -> QuantumCircuit:
        singular_values = self.svd.singular_values
        row = self.svd.right @ query.row
        target = query.target @ self.svd.left
        if self.state_preparation is not None:
            state = prediction_state(np.diag(singular_values), target, row)
            return build_preparation(self.state_preparation, state)
        gate = DiagonalPredictionStateGate(singular_values, target, row)
        circuit = QuantumCircuit(gate.num_qubits)
        circuit.append(gate, circuit.qubits, copy=False)
        return circuit

    def evolve(self, evolution: Evolution, time: float, controls: int) -> QuantumCircuit:
        return build_diagonal_evolution(self.eigenvalues, time, controls)

    def create_weight_queries(self, noisy: bool) -> WeightQueries:
        return EigenbasisQueries.from_svd(self.svd, vary_signs=noisy)


def _compute_norm(vector: np.ndarray) -> float:
    """Return the 2-norm. This runs for every row, and has less overhead than ``np.linalg.norm``."""
    return math.sqrt(vector @ vector)
