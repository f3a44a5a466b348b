"""A peer's QSVT as the step of qlinreg's iterative refinement, on a noisy backend."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from qiskit.quantum_info import Statevector
from scipy.optimize import linprog

from qlinreg.backends import Backend, Experiment, Session, Task
from qlinreg.circuits.polynomials import ChebyshevInverse, FittedInverse, Polynomial
from qlinreg.data import Problem
from qlinreg.history import Round
from qlinreg.refinement import Proposal, refine

from .hadamard_test import PeerEncoding
from .worker import SYSTEM_BUILDERS

# The weights of the polynomial's maximum against its error, times the smallest singular value.
_SCALE_PENALTIES = (0.003, 0.03, 0.1, 0.3)


@dataclass(frozen=True, eq=False)
class PeerSolver:
    """One peer circuit for `problem`. `form` is the key in `SYSTEM_BUILDERS` of its system."""

    problem: Problem
    form: str
    encoding: PeerEncoding
    polynomial: Polynomial
    backend: Backend
    shots: int

    @cached_property
    def experiment(self) -> Experiment:
        """The first round's circuit. The other rounds differ from it only in their angles."""
        return self._create_experiment(self.problem.target)

    def run_refinement(self, seed: int, tol: float, max_rounds: int) -> list[Round]:
        """Refine to `tol`, or for `max_rounds` rounds, with directions from noisy outcomes.

        As in qlinreg's fits, the first round has two more circuits, whose predictions for the row
        `target @ matrix` are known to be +-1. Every solution is divided by their measured value.
        """
        session = Session(np.random.default_rng(seed))
        target = self.problem.target / np.linalg.norm(self.problem.target)

        def measure_solution(residual: np.ndarray) -> np.ndarray:
            task = Task(self._create_experiment(residual), self.shots)
            (outcomes,) = self.backend.run([task], session)
            frequencies = np.bincount(outcomes.values, outcomes.frequencies, 2**outcomes.bits)
            return self.encoding.decode_solution(frequencies)

        difference = measure_solution(target) - measure_solution(-target)
        divisor = target @ self.problem.matrix @ difference / 2
        return refine(
            self.problem,
            lambda residual: Proposal(measure_solution(residual) / divisor),
            tol=tol,
            rounds=max_rounds,
        )

    def forecast_seconds(self, round_count: int) -> float:
        """Return the device time of `round_count` jobs, with the first round's two references."""
        total_shots = (round_count + 2) * self.shots
        return self.backend.device_seconds(self.experiment, round_count, total_shots)

    def verify_circuit(self) -> None:
        """Raise `ArithmeticError` unless the noiseless circuit applies the polynomial."""
        circuit = self.experiment.circuit
        measured = [
            circuit.find_bit(item.qubits[0]).index for item in circuit.get_instructions("measure")
        ]
        state = Statevector(circuit.remove_final_measurements(inplace=False))
        actual = self.encoding.decode_solution(state.probabilities(measured))
        system = self.encoding.system
        left, singular_values, right = np.linalg.svd(system.matrix / self.encoding.subnormalization)
        values = self.polynomial(singular_values) / self.polynomial.standard_scale
        expected = ((values * (system.rhs @ left)) @ right)[: len(actual)] / len(system.rhs) ** 0.5
        error = min(np.linalg.norm(sign * actual - expected) for sign in (1, -1))
        if not error <= 1e-4 * np.linalg.norm(expected):
            raise ArithmeticError(
                f"the circuit of degree {self.polynomial.degree} gives {actual}, not {expected}"
            )

    def _create_experiment(self, residual: np.ndarray) -> Experiment:
        rhs = SYSTEM_BUILDERS[self.form](self.problem.matrix, residual).rhs
        # A Hermitian dilation has the right-hand side in its second half.
        rhs = np.pad(rhs, (len(self.encoding.system.rhs) - len(rhs), 0))
        build = partial(self.encoding.build_test, self.polynomial.standard_phases, rhs)
        return Experiment(build, self.encoding.qubits, shape=self)


def generate_polynomials(encoding: PeerEncoding, degree: int) -> Iterator[Polynomial]:
    """Yield qlinreg's closed-form minimax polynomial, and fits that trade error for amplitude."""
    high = 1 / encoding.subnormalization
    low = high * encoding.system.min_singular_value
    yield ChebyshevInverse(degree, low)
    if degree > 1:  # All polynomials of degree 1 give the same circuit.
        for penalty in _SCALE_PENALTIES:
            yield _fit_inverse(degree, low, high, penalty * low)


def _fit_inverse(degree: int, low: float, high: float, scale_penalty: float) -> FittedInverse:
    """Minimise the relative error from 1 / x on [low, high], plus `scale_penalty` times max |P|.

    qlinreg's `fit_inverse` has a stricter bound on P, which standard QSVT does not need.
    """
    grid = np.linspace(low, high, 200)
    gains = grid[:, None] * chebvander(grid, degree)[:, 1::2]
    values = chebvander(np.cos(np.linspace(0, np.pi / 2, 200)), degree)[:, 1::2]
    # The variables are the coefficients, the error and the maximum.
    slack = -np.repeat(np.eye(2), 2 * len(grid), axis=0)
    solution = linprog(
        np.append(np.zeros(gains.shape[1]), [1, scale_penalty]),
        np.hstack([np.vstack([gains, -gains, values, -values]), slack]),
        np.repeat([1.0, -1.0, 0.0, 0.0], len(grid)),
        bounds=[*[(None, None)] * (gains.shape[1] + 1), (0.5 / high, None)],
    )
    return FittedInverse(tuple(solution.x[:-2].tolist()))
