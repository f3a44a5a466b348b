"""The interface of an evolution."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from qiskit.circuit import QuantumCircuit
from scipy.special import erf

from qlinreg.circuits import prepare_state
from qlinreg.circuits.states import Data
from qlinreg.gate.clock import Clock
from qlinreg.gate.kaiser import approximate_kaiser_kernel, compute_kaiser_beta, sample_kaiser_kernel

type DistributionBlock = tuple[slice, slice, np.ndarray]
"""A slice of the eigenvalues, a slice of the outcomes of phase estimation, and the probability of
each of those outcomes given each of those eigenvalues."""


class Evolution(ABC):
    """A controlled evolution of the feature register under rho, the data's density matrix.

    A subclass needs only :meth:`circuit`. The defaults of the other methods describe the ideal
    ``exp(i rho t)``. Planning uses them to size the clock (the phase register), and to compute the
    weights of its outcomes or of the terms of ``inversion="moments"``. The spectral simulator,
    which computes outcome probabilities from formulas, uses them in place of the circuit only if
    the subclass itself defines :meth:`clock_distribution` or, for ``inversion="moments"``,
    :meth:`response`.

    Attributes:
        given: The input model of its gates: ``"eigenvectors"``, ``"entries"`` or ``"copies"``.
        copies: The number of copies of rho that one circuit consumes. None leaves it to planning.
        least_bias: The smallest relative error that planning can aim for, given the rounding error
            of this class's formulas.
    """

    given = "entries"
    copies: int | None = 0
    least_bias = 1e-14

    @abstractmethod
    def circuit(self, X: Data, time: float, controls: int) -> QuantumCircuit:
        """Build a circuit in which control ``j`` applies ``exp(+i rho time 2**j)``.

        Args:
            X: A matrix of shape (rows, features), or a ``DataState``. rho is its density matrix,
                ``X.T @ conj(X) / |X|**2``.
            time: The evolution time of control 0.
            controls: The number of control qubits.

        Returns:
            A circuit on the controls, the feature register, then any work qubits, which start
            in ``|0>``.
        """

    def has_formula_for(self, method: str) -> bool:
        """Return whether a simulator may call ``method`` instead of running :meth:`circuit`.

        Args:
            method: ``"clock_distribution"`` or ``"response"``.

        Returns:
            True if this very class defines the method, and has no custom ``state_preparation``.
            An inherited method does not count, because a subclass may have changed the circuit.
        """
        is_custom = getattr(self, "state_preparation", prepare_state) is not prepare_state
        return method in vars(type(self)) and not is_custom

    @property
    def runs_in_eigenbasis(self) -> bool:
        """Whether a diagonal circuit may replace :meth:`circuit`, the evolution ``exp(i rho t)``.

        Phase estimation's input states are then prepared in the eigenbasis of ``rho``, which is the
        data's density matrix.
        """
        return False

    def work_qubits(self, state_qubits: int) -> int | None:
        """Count the work qubits of :meth:`circuit` without building it.

        Args:
            state_qubits: The size of the feature and row registers together.

        Returns:
            The number of work qubits, or None if the circuit must be built to count them.
        """
        return None

    def with_copies(self, copies: int | None) -> Evolution:
        """Set the number of copies of the data's density matrix that one circuit consumes.

        Args:
            copies: The number of copies. None is the limit of infinitely many.

        Returns:
            A new evolution, or ``self`` if the evolution uses no copies.
        """
        return self

    def response(self, eigenvalues: np.ndarray, time: float) -> np.ndarray:
        """Compute the factor that :meth:`circuit` with one control applies to each eigenvector.

        A Hadamard test on the control measures this factor, ideally ``exp(i lambda time)``.

        Args:
            eigenvalues: Eigenvalues ``lambda`` of the data's density matrix, of shape
                (eigenvalues,).
            time: The evolution time.

        Returns:
            Real or complex factors, of shape (eigenvalues,).
        """
        return np.exp(1j * time * eigenvalues)

    def populations(self, eigenvalues: np.ndarray) -> np.ndarray:
        """Compute the probability of each eigenvector of the density matrix after the evolution.

        The evolution acts on the amplitude encoding of the data, whose feature register is in the
        state of that density matrix. An ideal evolution leaves the probabilities unchanged.

        Args:
            eigenvalues: All nonzero eigenvalues of the density matrix, which are the initial
                probabilities.

        Returns:
            The probability of each eigenvector, of shape (eigenvalues,).
        """
        return eigenvalues

    def moments(self, reach: float, count: int, steps: float) -> tuple[np.ndarray, np.ndarray]:
        """List the evolution times from which ``inversion="moments"`` may choose its terms.

        That inversion is a weighted sum of Hadamard tests, each of the evolution for one time.

        Args:
            reach: The maximum time.
            count: The approximate number of times.
            steps: The maximum number of steps in one circuit: copies of the density matrix, or
                steps of the quantum walk. An evolution with no steps ignores it.

        Returns:
            The times in ascending order, and the number of steps for each. Both have shape
            (terms,).
        """
        return np.linspace(0, reach, count + 1), np.ones(count + 1)

    def of_length(self, length: int) -> Evolution:
        """Set the number of steps in the circuit, for one term of ``inversion="moments"``.

        Args:
            length: The number of copies of the density matrix, or of steps of the quantum walk.

        Returns:
            A new evolution, or ``self`` if the circuit does not depend on the length.
        """
        return self

    def deviation(self, clock: Clock) -> float:
        """Bound the error in phase estimation from using finitely many density-matrix copies.

        Args:
            clock: The phase register.

        Returns:
            An upper bound, for any density matrix, on the total variation distance between the
            outcome distribution and its limit for infinitely many copies.
        """
        return 0.0

    def clock_distribution(self, eigenvalues: np.ndarray, clock: Clock) -> np.ndarray:
        """Compute the outcome distribution of phase estimation for each eigenvalue.

        Args:
            eigenvalues: The eigenvalues of the data's density matrix, of shape (eigenvalues,).
            clock: The phase register.

        Returns:
            The probability of each outcome given each eigenvalue, of shape (eigenvalues,
            clock.outcomes).
        """
        return clock.distribution(clock.time * eigenvalues)

    def clock_blocks(self, eigenvalues: np.ndarray, clock: Clock) -> Iterator[DistributionBlock]:
        """Compute the outcome probabilities of phase estimation in blocks, to limit memory.

        The whole ``distribution``, of shape (eigenvalues, clock.outcomes), can exceed 100 MB.

        Args:
            eigenvalues: The eigenvalues of the data's density matrix, of shape (eigenvalues,).
            clock: The phase register.

        Yields:
            ``(rows, columns, block)``, where ``block`` is ``distribution[rows, columns]``. The
            blocks cover the distribution without overlap.
        """
        rows_per_block = max(1, 2**20 // clock.outcomes)
        for start in range(0, len(eigenvalues), rows_per_block):
            rows = slice(start, start + rows_per_block)
            yield rows, slice(None), self.clock_distribution(eigenvalues[rows], clock)

    def outcome_eigenvalues(self, clock: Clock) -> np.ndarray:
        """Convert each outcome of phase estimation to an eigenvalue of the density matrix.

        Args:
            clock: The phase register.

        Returns:
            The eigenvalues, of shape (clock.outcomes,).
        """
        return clock.phases() / clock.time

    def resolution(self, clock: Clock) -> float:
        """Measure how well phase estimation separates the smallest eigenvalue from zero.

        Args:
            clock: The phase register.

        Returns:
            The phase of the smallest eigenvalue (``clock.lowest``) relative to that of the
            eigenvalue zero, accumulated over ``clock.steps`` applications of the evolution.
        """
        return clock.steps * clock.time * clock.lowest

    def inverse_response(self, clock: Clock) -> np.ndarray:
        """Approximate ``1 / eigenvalue`` by a function that phase estimation can reproduce.

        The function is periodic in the eigenphase and band-limited: a Kaiser kernel cancels its
        pole at zero. With ``table="calibrated"``, the outcomes get weights whose mean is this
        function.

        Args:
            clock: The phase register.

        Returns:
            The function's value at each outcome's phase, of shape (clock.outcomes,).
        """
        theta = clock.phases()[1:]
        kernel = sample_kaiser_kernel(clock.steps, compute_kaiser_beta(self.resolution(clock)))
        # No eigenvalue has a phase above pi. There, blend 1 / theta into 1 / (theta - 2 pi), which
        # makes the function periodic.
        blend = (1 + erf((theta - 1.5 * np.pi) / np.sqrt(np.pi / clock.steps))) / 2
        periodic = (1 - blend) / theta + blend / (theta - 2 * np.pi)
        pole = kernel[1:] / kernel[0] / (2 * np.tan(theta / 2))
        return clock.time * np.concatenate([[0.0], periodic - pole])

    def long_clock_gain(self, eigenvalues: np.ndarray, clock: Clock) -> np.ndarray | None:
        """Compute each eigenvalue times its reciprocal as a long phase register estimates it.

        The estimate is the mean of the outcome weights of ``table="calibrated"``. A formula gives
        it without computing a weight for every outcome.

        Args:
            eigenvalues: The nonzero eigenvalues of the data's density matrix, of shape
                (eigenvalues,).
            clock: The phase register. The formula is asymptotic, and accurate from 12 controls.

        Returns:
            The products, of shape (eigenvalues,), which are 1 for an exact inversion. None if the
            evolution has no such formula.
        """
        theta = clock.time * eigenvalues
        beta = compute_kaiser_beta(self.resolution(clock))
        kernel = approximate_kaiser_kernel(clock.steps, beta, np.append(theta, 0.0))
        return 1 - kernel[:-1] / kernel[-1] * (theta / 2) / np.tan(theta / 2)
