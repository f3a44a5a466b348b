"""What both readouts of phase estimation have in common: the circuit, its sizes and its filter."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.validation import check_count
from qlinreg.backends import Experiment
from qlinreg.circuits.prediction import compose_prediction
from qlinreg.gate.clock import Clock
from qlinreg.gate.encodings import Encoding, Query
from qlinreg.gate.evolutions import Evolution
from qlinreg.gate.inversions.base import Inversion
from qlinreg.gate.inversions.error_target import ErrorTarget, Shots
from qlinreg.gate.inversions.phase_estimation.filter import Filter, RangeFilter
from qlinreg.gate.inversions.phase_estimation.sizing import ClockSizer
from qlinreg.gate.storage_keys import VerbatimText, get_evolution_key
from qlinreg.gate.svd import compute_row_fractions
from qlinreg.gate.tables import EigenvalueFunction
from qlinreg.gate.terms import Term
from qlinreg.gate.weight_queries import WeightQueries


@dataclass(frozen=True, eq=False, kw_only=True)
class PhaseEstimationInversion(Inversion):
    """Inverts the data's density matrix by phase estimation and a weight for each outcome.

    The phase register is called the clock. The weights, which approximate the reciprocal of each
    outcome's eigenvalue, are called the table.

    Attributes:
        table: How the weights are computed: ``"calibrated"``, ``"textbook"``, or a function of the
            eigenvalue.
        clock_qubits: The user's size of the clock, or None to plan it.
        filter: The clock and table at their current size.
        flag_qubits: The number of ancillas that the table rotates.
    """

    encoding: Encoding
    evolution: Evolution
    table: str | EigenvalueFunction
    clock_qubits: int | None
    filter: Filter
    refined_bias: float
    has_closed_form: bool

    flag_qubits: ClassVar[int]

    @classmethod
    def from_encoding(
        cls,
        encoding: Encoding,
        evolution: Evolution,
        table: str | EigenvalueFunction,
        clock_qubits: int | None,
    ) -> Self:
        """Create the inversion with a phase register of ``clock_qubits`` qubits, or 2 if None."""
        controls = (clock_qubits or 2) - 1
        check_count("copies", evolution.copies or None, controls, np.inf)
        filter_class = Filter if encoding.knows_spectrum else RangeFilter
        clock = Clock(controls, *encoding.bounds)
        has_formula = evolution.has_formula_for("clock_distribution")
        return cls(
            encoding=encoding.in_eigenbasis() if evolution.runs_in_eigenbasis else encoding,
            evolution=evolution,
            table=table,
            clock_qubits=clock_qubits,
            filter=filter_class(encoding.eigenvalues, evolution, clock, table),
            refined_bias=1e-3 if table == "calibrated" else 3e-2,
            has_closed_form=has_formula and encoding.is_standard,
        )

    def terms(self, query: Query) -> list[Term]:
        return [Term(self._create_experiment(query, measure_features=False), self._scores)]

    def split_terms(self, query: Query) -> list[Term]:
        return [Term(self._create_experiment(query, measure_features=True), self._scores)]

    def readout(self, noisy: bool) -> WeightQueries:
        return self.arrays.create_weight_queries(noisy)

    def candidates(self, goal: ErrorTarget) -> Iterator[Self]:
        return map(
            self._replace_filter, self._create_sizer(goal).generate_candidates(self.clock_qubits)
        )

    def enlarged(self, goal: ErrorTarget) -> Iterator[tuple[str, Self]]:
        if self.clock_qubits:
            max_qubits = self._create_sizer(goal).max_useful_qubits
            for qubits in range(self.clock_qubits + 1, max_qubits + 1):
                yield f"clock_qubits={qubits}", replace(self, clock_qubits=qubits)

    def obstacle(self, goal: ErrorTarget) -> str | None:
        return self._create_sizer(goal).describe_obstacle()

    @property
    def gain(self) -> np.ndarray:
        return self.filter.gain

    @property
    def miss(self) -> np.ndarray:
        return self.filter.gain_errors

    @property
    def ideal_gain(self) -> np.ndarray:
        return self.filter.replace_sizes(self.filter.clock.controls, None).gain

    @property
    def length(self) -> float:
        return self.filter.clock.controls

    @property
    def is_free(self) -> bool:
        return not (self.clock_qubits or self.evolution.copies or callable(self.table))

    @cached_property
    def largest(self) -> Experiment:
        encoding = self.encoding
        return self._create_experiment(encoding.any_query, measure_features=encoding.is_eigenbasis)

    def shot_counts(self, shots: int | None) -> list[int | None]:
        return [shots]

    def second_moments(self, shares: np.ndarray, signal: float) -> np.ndarray:
        data_fractions = np.append(self.filter.eigenvalues, 0.0)
        query_square, random_square = self._compute_mean_squares()
        error_free = data_fractions * self.filter.mean_square_weights + shares * query_square
        return (signal * error_free + (1 - signal) * random_square * (data_fractions + shares)) / 2

    def mean_square(self, rows: np.ndarray) -> np.ndarray:
        return self.second_moments(compute_row_fractions(self.arrays.svd, rows), 1.0).sum(axis=1)

    def check_computable(self, shots: int | None) -> None:
        if shots is not None or self.filter.closed_form_gain is None:
            self.filter.check_enumerable(self.filter.max_enumerable_controls)

    @property
    def sizes(self) -> dict[str, Any]:
        return {"clock_qubits": self.filter.clock.qubits, "copies": self.evolution.copies}

    def resized(self, sizes: dict[str, Any]) -> Self:
        return self._replace_filter(
            self.filter.replace_sizes(sizes["clock_qubits"] - 1, sizes["copies"])
        )

    def plan_key(self, request: str, shots: Shots) -> list[object]:
        # Stored plans are named by a hash of this exact text.
        sizes = f"clock_qubits={self.clock_qubits}, copies={self.evolution.copies or None}"
        text = VerbatimText(f"Request({request}, max_rounds=0, {sizes}, shots={shots!r})")
        return [text, get_evolution_key(self.evolution), self.table, bool(self.flag_qubits)]

    @property
    def mean_copies(self) -> float:
        return self.evolution.copies or 0

    @property
    def figures(self) -> dict[str, Any]:
        return {
            "clock_qubits": self.filter.clock.qubits,
            "success_probability": self.filter.success_probability,
        }

    @cached_property
    @abstractmethod
    def _scores(self) -> np.ndarray:
        """The value of each measurement outcome, whose mean over shots is the prediction.

        That prediction is for normalised states. The array is indexed by the outcome as an integer,
        without any bits measured from the feature register.
        """

    @abstractmethod
    def _compute_mean_squares(self) -> tuple[np.ndarray | float, float]:
        """Return two mean squares of a shot's score, the value that is averaged to predict.

        The first is over the half of the Hadamard test's state that holds the row to predict, and
        may depend on the eigenvalue. The second is over uniformly random outcomes.
        """

    @abstractmethod
    def _compute_factors(
        self, data_fractions: np.ndarray, query_fractions: np.ndarray, overlaps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute two arrays whose product ``first.T @ second`` is the outcome distribution.

        The circuit is a Hadamard test of two states: one encodes the data matrix, and the other the
        query (the target and the row to predict). Every argument and result is indexed first by the
        eigenvalues of the data's density matrix, with the eigenvalue zero last.

        Args:
            data_fractions: The squared norm of the data's state along each eigenvector.
            query_fractions: The squared norm of the query's state along each eigenvector.
            overlaps: The inner product of the two states along each eigenvector.

        Returns:
            First, the distribution of the phase register given each eigenvalue, or one column of
            ones if that register is not measured. Second, the joint probability of each eigenvalue
            and each value of the other measured bits: the test's ancilla and any flag qubit.
        """

    @cached_property
    def _clock_distribution(self) -> np.ndarray:
        self.filter.check_enumerable(self.filter.max_enumerable_controls)
        eigenvalues = np.append(self.filter.eigenvalues, 0.0)
        return self.evolution.clock_distribution(eigenvalues, self.filter.clock)

    @cached_property
    def _evolution_circuit(self) -> QuantumCircuit:
        clock = self.filter.clock
        return self.encoding.evolve(self.evolution, clock.time, clock.controls)

    def _replace_filter(self, new_filter: Filter) -> Self:
        return replace(self, filter=new_filter, evolution=new_filter.evolution)

    def _create_sizer(self, goal: ErrorTarget) -> ClockSizer:
        return ClockSizer(self.filter, goal, lambda sized: self._replace_filter(sized).largest)

    def _create_experiment(self, query: Query, *, measure_features: bool) -> Experiment:
        encoding = self.encoding
        clock = self.filter.clock
        work_qubits = self.evolution.work_qubits(encoding.qubits - 1)
        if work_qubits is None:
            work_qubits = self._evolution_circuit.num_qubits - clock.controls
            work_qubits -= encoding.feature_qubits
        closed_form = partial(self._compute_probabilities, query, measure_features)
        return Experiment(
            partial(self._build_circuit, query, measure_features),
            encoding.qubits + clock.qubits + self.flag_qubits + work_qubits,
            (self.filter, self.flag_qubits, measure_features) if encoding.is_standard else None,
            closed_form if self.has_closed_form else None,
        )

    def _build_circuit(self, query: Query, measure_features: bool) -> QuantumCircuit:
        return compose_prediction(
            self.encoding.preparation(query),
            self.encoding.feature_qubits,
            self._evolution_circuit,
            self.filter.clock.controls,
            self.filter.weights if self.flag_qubits else None,
            measure_feature=measure_features,
        )

    def _project_branches(self, query: Query) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the squared norms and overlap of the Hadamard test's states, by eigenvalue."""
        row, target = self.arrays.project_query(query)
        eigenvalues = self.filter.eigenvalues
        return (
            np.append(eigenvalues, 0.0),
            np.append(row**2, max(0.0, 1 - row @ row)),
            np.append(row * np.sqrt(eigenvalues) * target, 0.0),
        )

    def _compute_probabilities(self, query: Query, measure_features: bool) -> np.ndarray:
        clock, lower_bits = self._compute_factors(*self._project_branches(query))
        if not measure_features:
            return (clock.T @ lower_bits).ravel()
        joint = np.zeros((2**self.encoding.feature_qubits, clock.shape[1], lower_bits.shape[1]))
        np.multiply(clock[:-1, :, None], lower_bits[:-1, None], out=joint[: len(clock) - 1])
        return joint.ravel()
