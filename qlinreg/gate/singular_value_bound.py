"""A test, from circuit outcomes, of the user's lower bound on a block encoding's singular values.

QSVT's polynomial ``P`` is close to ``1 / x`` only above that bound, and attenuates the solution
below it. The product ``P(x) (1 - x P(x))`` is small above the bound, zero on the null space, and
large between the two. So a QSVT of that product on the target rarely succeeds unless the bound is
wrong. The test only accepts or rejects, and never changes a prediction.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter

import numpy as np
from qiskit.circuit import ClassicalRegister
from scipy.special import betainc

from qlinreg.backends import Backend, Experiment, Session, Task
from qlinreg.circuits.polynomials import MAX_DEGREE, Polynomial
from qlinreg.circuits.projector_qsvt import ProjectorQSVTGate, compose_transformed_state
from qlinreg.errors import TooLargeError
from qlinreg.gate.encodings.block import OperatorEncoding

_FALSE_POSITIVE_RATE = 1e-6
# A bound on an amplitude's error from the phase factors and from rounding.
_AMPLITUDE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class _ResidualFilter(Polynomial):
    """The odd polynomial ``P(x) (1 - x P(x))``, where ``P`` is ``inverse``."""

    inverse: Polynomial

    @property
    def degree(self) -> int:  # type: ignore[override]
        return 2 * self.inverse.degree + 1

    def __call__(self, singular: np.ndarray) -> np.ndarray:
        values = self.inverse(singular)
        return values * (1 - singular * values)

    def error(self, least: float, most: float) -> float:
        """Bound the magnitude on ``[least, most]``, where an exact inverse would give zero."""
        relative_error = self.inverse.error(least, most)
        return relative_error * (1 + relative_error) / least


@dataclass(frozen=True)
class LowerBoundTest:
    """A statistical test that the target has no part on a singular value below the user's range.

    Attributes:
        encoding: The block encoding, the range and the target.
        polynomial: The prediction's approximation of ``1 / x``.
        backend: The backend that runs the test's circuit.
        shots: The prediction's shots, or None for exact probabilities.
        is_requested: Whether the user asks for the test.
    """

    encoding: OperatorEncoding
    polynomial: Polynomial
    backend: Backend
    shots: int | None
    is_requested: bool

    @cached_property
    def tasks(self) -> list[Task]:
        """The test's circuit. There is none on a noisy or paid backend, where errors dominate."""
        if not self.is_requested or self.backend.has_errors:
            return []
        block_encoding = self.encoding.data
        get_phases = partial(attrgetter("standard_phases"), self._filter)
        transform = ProjectorQSVTGate(block_encoding, self._filter.degree, get_phases)
        circuit = compose_transformed_state(transform, self.encoding.any_query.target)
        bits = ClassicalRegister(block_encoding.num_ancillas + 1, "meas")
        circuit.add_register(bits)
        circuit.measure(circuit.qubits[block_encoding.num_system_qubits :], bits)
        return [Task(Experiment(lambda: circuit, circuit.num_qubits), self.shots)]

    def check_size(self) -> None:
        """Raise ``TooLargeError`` if the circuit does not fit the backend."""
        for experiment, shots in self.tasks:
            try:
                if self._filter.degree > MAX_DEGREE:
                    raise TooLargeError(f"The maximum degree is {MAX_DEGREE:,}.")
                self.backend.check(experiment, shots, force=True)
            except TooLargeError as error:
                raise TooLargeError(
                    f"The circuit of degree {self._filter.degree:,} that tests the lower bound in "
                    f"singular_values is too large. {error} Set check_bound=False to skip it."
                ) from error

    def run(self, session: Session) -> None:
        """Test the lower bound on the singular values, in a separate job.

        Raises:
            ValueError: If the postselection succeeds more often than the bound allows.
        """
        if not self.tasks:
            return
        (outcomes,) = self.backend.run(self.tasks, session)
        frequency = float(outcomes.frequencies[outcomes.values == 0].sum())
        lower_bound = self.encoding.singular_values[-1]
        magnitude = self._filter.error(lower_bound / self.encoding.data.subnormalization, 1.0)
        max_probability = (magnitude / self._filter.standard_scale + _AMPLITUDE_TOLERANCE) ** 2
        if frequency <= max_probability:
            return
        if shots := outcomes.shots:
            count = round(frequency * shots)
            p_value = betainc(count, shots - count + 1, max_probability)  # The binomial tail.
            if p_value > _FALSE_POSITIVE_RATE:
                return
        raise ValueError(
            f"A has a nonzero singular value below {lower_bound:g}, the lower bound in "
            f"singular_values=(min, max): a circuit that filters for such values succeeded with "
            f"probability {frequency:.2g}, and the bound allows {max_probability:.2g}. Lower the "
            "bound and check subnormalization, or set check_bound=False to attenuate such values."
        )

    @cached_property
    def _filter(self) -> _ResidualFilter:
        return _ResidualFilter(self.polynomial)
