"""Inversion by a polynomial of the singular values, with no phase register and no eigenvectors."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from qlinreg.backends import Experiment
from qlinreg.circuits.polynomials import (
    MAX_DEGREE,
    FittedInverse,
    Polynomial,
    check_degree,
    deserialize_polynomial,
    inverse_polynomial,
)
from qlinreg.errors import TooLargeError
from qlinreg.gate.encodings import ArrayEncoding, Encoding, Query
from qlinreg.gate.encodings.block import OperatorEncoding
from qlinreg.gate.inversions.base import Inversion
from qlinreg.gate.inversions.error_target import (
    ErrorTarget,
    Shots,
)
from qlinreg.gate.inversions.qsvt.binary import BinaryBlockEncoding
from qlinreg.gate.inversions.qsvt.block_encoding import QSVTBlockEncoding
from qlinreg.gate.inversions.qsvt.circuit import CircuitBlockEncoding
from qlinreg.gate.inversions.qsvt.unary import UnaryBlockEncoding
from qlinreg.gate.terms import Term, allocate_shots
from qlinreg.gate.weight_queries import AllOnesQuery, WeightQueries

BLOCK_ENCODINGS: dict[str, Callable[[ArrayEncoding], QSVTBlockEncoding]] = {
    "binary": BinaryBlockEncoding,
    "unary": UnaryBlockEncoding,
}
# Planning does not leave the default block encoding for a circuit that takes longer to simulate.
_MAX_SIMULATION_SECONDS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class QSVTInversion(Inversion):
    """Applies an odd polynomial that is chosen from two bounds on the singular values alone.

    Attributes:
        names: The block encodings that planning may choose from. The first is the default, which
            is kept on an ideal backend.
        block_encodings: Those that have been constructed, by name. All copies share this cache.
        block_encoding: The current one, which builds the circuits for a polynomial.
        polynomial: The current approximation of ``1 / sigma``.
        requested_name: The user's ``block_encoding``, which is part of a stored plan's key. None
            stands for the key of run formats 1 and 2, whose plans are all binary.
        degree: The user's degree, or None to plan it.
    """

    encoding: Encoding
    names: Sequence[str]
    block_encodings: dict[str, QSVTBlockEncoding]
    block_encoding: QSVTBlockEncoding
    polynomial: Polynomial
    requested_name: str | None
    degree: int | None
    has_closed_form: bool
    evolution: None = None

    @classmethod
    def from_encoding(
        cls,
        encoding: Encoding,
        degree: int | None,
        requested_name: str | None,
        names: Sequence[str],
    ) -> Self:
        """Create an instance with the placeholder polynomial ``p(x) = x``.

        :meth:`candidates` later replaces it with approximations of ``1 / x``.

        Args:
            encoding: The data matrix and its state preparations.
            degree: The user's polynomial degree, or None to choose it automatically.
            requested_name: The user's ``block_encoding``, or None if other options leave no choice.
            names: The names of the block encodings that ``requested_name`` allows.
        """
        default = BLOCK_ENCODINGS[names[0]](cast(ArrayEncoding, encoding))
        return cls._from_default(encoding, default, degree, requested_name, names)

    @classmethod
    def from_operator(cls, encoding: OperatorEncoding, degree: int | None) -> Self:
        """Create an instance for a user's block encoding, with the placeholder ``p(x) = x``."""
        default = CircuitBlockEncoding(encoding)
        return cls._from_default(encoding, default, degree, default.name, [default.name])

    @classmethod
    def _from_default(
        cls,
        encoding: Encoding,
        default: QSVTBlockEncoding,
        degree: int | None,
        requested_name: str | None,
        names: Sequence[str],
    ) -> Self:
        return cls(
            encoding=encoding,
            names=names,
            block_encodings={default.name: default},
            block_encoding=default,
            polynomial=FittedInverse((1.0,)),
            requested_name=requested_name,
            degree=degree,
            has_closed_form=default.has_closed_form,
        )

    def terms(self, query: Query) -> list[Term]:
        return self.block_encoding.create_terms(self.polynomial, query)

    def split_terms(self, query: Query) -> list[Term]:
        return self.block_encoding.create_weight_terms(self.polynomial, query)

    def readout(self, noisy: bool) -> WeightQueries:
        return AllOnesQuery.from_feature_count(self.arrays.data.shape[1])

    def candidates(self, goal: ErrorTarget) -> Iterator[Self]:
        for polynomial in self._propose_polynomials(goal):
            yield replace(self, polynomial=polynomial)
        yield from self._propose_alternatives(goal)

    def enlarged(self, goal: ErrorTarget) -> Iterator[tuple[str, Self]]:
        required_degree = self._compute_required_degree(goal)
        degree = self.degree
        while degree and degree < required_degree:
            degree = min(math.ceil(1.5 * degree) | 1, required_degree)
            yield f"degree={degree}", replace(self, degree=degree)

    def obstacle(self, goal: ErrorTarget) -> str | None:
        required_degree = self._compute_required_degree(goal)
        if required_degree > MAX_DEGREE and goal.backend.executes:
            raise TooLargeError(
                f"The QSVT polynomial needs a degree of {required_degree:,}, and a circuit is "
                f"built up to {MAX_DEGREE:,}. backend='spectral' takes any degree."
            )
        return None

    @cached_property
    def gain(self) -> np.ndarray:
        singular_values = self.block_encoding.singular_values
        return singular_values * self.polynomial(singular_values)

    @property
    def length(self) -> float:
        return self.polynomial.degree

    @property
    def is_free(self) -> bool:
        return self.degree is None

    @property
    def detects_errors(self) -> bool:
        return self.block_encoding.detects_errors

    @cached_property
    def largest(self) -> Experiment:
        return self.block_encoding.create_largest_experiment(self.polynomial)

    def shot_counts(self, shots: int | None) -> list[int | None]:
        return [shots]

    def list_round_shots(self, shots: int | None) -> list[int | None]:
        return [allocate_shots(share, shots) for share in self.block_encoding.weight_term_shares]

    def second_moments(self, shares: np.ndarray, signal: float) -> np.ndarray:
        return shares * self.block_encoding.forecast_mean_square(self.polynomial, signal)

    @property
    def sizes(self) -> dict[str, Any]:
        return self.polynomial.serialize_parameters() | {"block_encoding": self.block_encoding.name}

    def resized(self, sizes: dict[str, Any]) -> Self:
        block_encoding = self._get_block_encoding(_get_stored_name(sizes))
        return replace(
            self, block_encoding=block_encoding, polynomial=deserialize_polynomial(sizes)
        )

    def plan_key(self, request: str, shots: Shots) -> list[object]:
        key: list[object] = ["qsvt", request, shots, self.degree]
        return key if self.requested_name is None else [*key, self.requested_name]

    def list_plan_sources(self) -> list[Self]:
        return [
            replace(self, requested_name=name)
            for name in dict.fromkeys([self.requested_name, "auto", None])
        ]

    def accepts_sizes(self, sizes: Mapping[str, Any]) -> bool:
        return _get_stored_name(sizes) in self.names

    @property
    def mean_copies(self) -> float:
        return 0

    @property
    def figures(self) -> dict[str, Any]:
        return {"degree": self.polynomial.degree, "block_encoding": self.block_encoding.name}

    def _get_block_encoding(self, name: str) -> QSVTBlockEncoding:
        if name not in self.block_encodings:
            self.block_encodings[name] = BLOCK_ENCODINGS[name](self.arrays)
        return self.block_encodings[name]

    def _compute_required_degree(self, goal: ErrorTarget) -> int:
        return inverse_polynomial(*self.block_encoding.singular_value_range, error=goal.bias).degree

    def _propose_polynomials(self, goal: ErrorTarget) -> Iterator[Polynomial]:
        """Yield approximations of ``1 / x`` for the planner to choose from.

        If the user fixed ``degree``, they have that degree. Otherwise, on a noiseless backend, the
        first has the lowest degree that meets the accuracy in ``goal``. The rest have at most that
        degree, and trade accuracy for less noise.
        """
        if self.degree:
            if goal.backend.executes:
                check_degree(self.degree)
            yield from self.block_encoding.propose_polynomials([self.degree], goal)
            return
        sufficient = inverse_polynomial(*self.block_encoding.singular_value_range, error=goal.bias)
        degree = min(sufficient.degree, MAX_DEGREE) if goal.backend.executes else sufficient.degree
        if degree == sufficient.degree and not goal.backend.noisy:
            yield sufficient
        # A lower degree has fewer gates, and a smaller normalisation factor to amplify shot noise.
        degrees = {int(degree * 0.9**step) | 1 for step in range(80 if goal.shots else 1)}
        yield from self.block_encoding.propose_polynomials(sorted(degrees), goal)

    def _propose_alternatives(self, goal: ErrorTarget) -> Iterator[Self]:
        """Yield copies that use the non-default block encodings, with each proposed polynomial.

        Yield none on an ideal simulator. Skip any that is too wide, or too slow to simulate.
        """
        # Apply the limit on simulation time to one instance of the circuit, not to parallel ones.
        backend = goal.backend.with_tiles(1)
        if not backend.has_errors:
            return
        shots = goal.shots if isinstance(goal.shots, int) else backend.most_planned_shots
        for name in self.names[1:]:
            try:
                alternative = replace(self, block_encoding=self._get_block_encoding(name))
            except TooLargeError:
                continue
            if alternative.largest.qubits > backend.most_qubits(alternative.largest):
                continue
            for polynomial in alternative._propose_polynomials(goal):
                candidate = replace(alternative, polynomial=polynomial)
                if backend.simulation_seconds(candidate.largest, shots) <= _MAX_SIMULATION_SECONDS:
                    yield candidate


def _get_stored_name(sizes: Mapping[str, Any]) -> str:
    """Return the name of the block encoding in a stored run's circuit parameters, ``sizes``.

    Versions 1 and 2 of the run directory's format store no name, and always used ``"binary"``.
    """
    return sizes.get("block_encoding", "binary")
