"""A user's block encoding, of which only the circuit and a range of singular values are known."""

from collections.abc import Sequence
from functools import cached_property, partial
from operator import attrgetter

from qiskit.circuit import QuantumCircuit

from qlinreg.backends import Experiment
from qlinreg.circuits.polynomials import ChebyshevInverse, Polynomial
from qlinreg.circuits.projector_qsvt import ProjectorQSVTGate
from qlinreg.gate.encodings import Query
from qlinreg.gate.encodings.block import OperatorEncoding
from qlinreg.gate.inversions.error_target import ErrorTarget
from qlinreg.gate.inversions.qsvt.block_encoding import QSVTBlockEncoding
from qlinreg.gate.terms import SparseScores, Term

# The minimax polynomial is undefined for a range of zero width, as a unitary matrix has.
_MAX_LOWER_BOUND = 1 - 1e-7


class CircuitBlockEncoding(QSVTBlockEncoding):
    """The circuits of :mod:`qlinreg.circuits.projector_qsvt`.

    ``singular_values`` is a grid from the user's lower bound to 1. A term estimates the real part
    of ``conj(row) @ pinv(A) @ target`` for unit states, with ``A`` in the user's units.
    """

    name = "circuit"
    weight_term_shares = (1.0,)
    has_closed_form = False

    def __init__(self, encoding: OperatorEncoding) -> None:
        self._encoding = encoding
        self.singular_values = encoding.singular_values / encoding.data.subnormalization

    def propose_polynomials(self, degrees: Sequence[int], goal: ErrorTarget) -> list[Polynomial]:
        """Return the minimax approximation of ``1 / x`` on the whole range, for each degree."""
        lower_bound = min(self.singular_value_range[0], _MAX_LOWER_BOUND)
        return [ChebyshevInverse(degree, lower_bound) for degree in degrees]

    def create_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        return [self._create_term(polynomial, query, measure_system=False)]

    def create_weight_terms(self, polynomial: Polynomial, query: Query) -> list[Term]:
        return [self._create_term(polynomial, query, measure_system=True)]

    def create_largest_experiment(self, polynomial: Polynomial) -> Experiment:
        return self.create_terms(polynomial, self._encoding.any_query)[0].experiment

    def forecast_mean_square(self, polynomial: Polynomial, signal: float) -> float:
        # At most, every shot is scored.
        return self._compute_score(polynomial) ** 2

    @cached_property
    def _gates(self) -> dict[Polynomial, ProjectorQSVTGate]:
        return {}

    def _compute_score(self, polynomial: Polynomial) -> float:
        """Return the factor that undoes the normalisations of ``polynomial`` and of the matrix."""
        return polynomial.standard_scale / self._encoding.data.subnormalization

    def _create_term(self, polynomial: Polynomial, query: Query, measure_system: bool) -> Term:
        score = self._compute_score(polynomial)
        scores = SparseScores(self._encoding.builder.scored_bit_count, {0: score, 1: -score})
        build = partial(self._build_circuit, polynomial, query, measure_system)
        return Term(Experiment(build, self._encoding.qubits), scores)

    def _build_circuit(
        self, polynomial: Polynomial, query: Query, measure_system: bool
    ) -> QuantumCircuit:
        encoding = self._encoding
        if polynomial not in self._gates:
            get_phases = partial(attrgetter("standard_phases"), polynomial)
            self._gates[polynomial] = ProjectorQSVTGate(
                encoding.data, polynomial.degree, get_phases, control_count=1
            )
        branches = encoding.preparation(query)
        return encoding.builder.compose_test(branches, self._gates[polynomial], measure_system)
