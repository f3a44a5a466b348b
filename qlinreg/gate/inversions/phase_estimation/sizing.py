"""The numbers of clock qubits and of copies of rho that phase estimation needs for a given bias."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qlinreg._utils.formatting import round_up
from qlinreg.backends import Experiment
from qlinreg.errors import TooLargeError
from qlinreg.gate.inversions.error_target import (
    MAX_WORST_CASE_RATIO,
    ErrorTarget,
    compute_bias,
    compute_biases,
    has_copy_limit,
)
from qlinreg.gate.inversions.phase_estimation.filter import MAX_CONTROLS, Filter
from qlinreg.gate.kaiser import MAX_KAISER_BETA


@dataclass(frozen=True)
class ClockSizer:
    """Chooses the size of the phase register (the clock) and the copies of the density matrix.

    Each candidate is a ``Filter``: phase estimation of one size, with a weight for each outcome.

    Attributes:
        requested_filter: Has the user's weights and evolution. The size of its clock is ignored.
        error_target: The systematic error to allow, and the backend that limits the sizes.
        create_experiment: Returns the largest circuit of a filter.
    """

    requested_filter: Filter
    error_target: ErrorTarget
    create_experiment: Callable[[Filter], Experiment]

    def generate_candidates(self, clock_qubits: int | None) -> Iterator[Filter]:
        """Yield the configurations of phase estimation to try, in order of preference.

        They differ in the size of the phase register and the copies of the density matrix. There is
        only one if the user fixed that size with ``clock_qubits``.
        """
        requested = self.requested_filter
        if clock_qubits is not None:
            # Called only to raise an error if the circuit has more qubits than the backend.
            self._count_spare_qubits(clock_qubits - 1)
            yield self._choose_copies(requested.replace_sizes(clock_qubits - 1, None))
            return
        shortest = self._find_shortest_filter(requested, self._max_controls)
        sufficient_controls = shortest.clock.controls
        filters = [shortest]
        if requested.evolution.copies is None and sufficient_controls < self._max_controls:
            # One more phase qubit lowers the error of phase estimation. That leaves more of the
            # allowed error to density-matrix exponentiation, which may then need fewer copies.
            filters.append(shortest.replace_sizes(sufficient_controls + 1, None))
        yield from sorted(
            map(self._choose_copies, filters), key=lambda sized: sized.evolution.copies or 0
        )
        if self._uses_copies or self.error_target.shots is not None:
            for controls in range(sufficient_controls - 1, 0, -1):
                yield self._choose_copies(shortest.replace_sizes(controls, None))

    @property
    def max_useful_qubits(self) -> int:
        """The phase register's size that meets ``error_target``, capped at the backend's limit."""
        return min(self._required_controls, self._max_controls) + 1

    def describe_obstacle(self) -> str | None:
        """Return a sentence on why phase estimation cannot meet ``error_target``, or else None.

        None means that the cause is unknown.

        Raises:
            TooLargeError: If the cause is that the required phase register does not fit the
                backend.
        """
        if callable(self.requested_filter.table):
            return "The function passed as table is too far from 1 / eigenvalue."
        required_controls = self._required_controls
        evolution = self.requested_filter.evolution
        # Each control qubit needs a copy of the density matrix, so a fixed `copies` also caps
        # _max_controls. In that case suggest more copies, even if more controls are required.
        if has_copy_limit(self.error_target, evolution) and (
            evolution.copies or required_controls <= self._max_controls
        ):
            max_copies = evolution.copies or self.error_target.backend.most_copies
            return (
                f"More copies of the density matrix than the limit of {max_copies:,} may reach the "
                "requested accuracy: set copies=None and backend='spectral' to have their number "
                "chosen automatically."
            )
        if required_controls > self._max_controls:
            raise TooLargeError(
                f"The requested accuracy needs {required_controls + 1} clock qubits, and the "
                f"maximum is {self._max_controls + 1}. backend='spectral' accepts a phase register "
                "(clock) of any size with evolution='exact', table='calibrated' and shots=None, "
                "and estimate_logical_resources() has no limit."
            )
        return None

    @cached_property
    def _required_controls(self) -> int:
        calibrated = replace(self.requested_filter, table="calibrated")
        return self._find_shortest_filter(calibrated, MAX_CONTROLS).clock.controls

    @property
    def _uses_copies(self) -> bool:
        return self.requested_filter.evolution.copies != 0

    @cached_property
    def _max_controls(self) -> int:
        requested = self.requested_filter
        backend = self.error_target.backend
        max_controls = min(MAX_CONTROLS, 1 + self._count_spare_qubits(1))
        enumerates_outcomes = (
            backend.executes
            or self._uses_copies
            or self.error_target.shots is not None
            or requested.table != "calibrated"
        )
        if enumerates_outcomes:
            max_controls = min(max_controls, requested.max_enumerable_controls)
        if self._uses_copies:
            # Each control qubit needs at least one copy of the density matrix.
            max_controls = min(max_controls, requested.evolution.copies or backend.most_copies)
        return int(max_controls)

    def _count_spare_qubits(self, controls: int) -> float:
        """Return the backend's unused qubits when phase estimation has ``controls`` controls.

        Raise ``TooLargeError`` if the circuit needs more qubits than the backend has.
        """
        backend = self.error_target.backend
        experiment = self.create_experiment(self.requested_filter.replace_sizes(controls, controls))
        spare_qubits = backend.most_qubits(experiment) - experiment.qubits
        if spare_qubits < 0:
            backend.check(experiment, None)
        return spare_qubits

    def _find_shortest_filter(self, template: Filter, max_controls: int) -> Filter:
        """Return ``template`` resized to the smallest phase register that is accurate enough.

        The result has the fewest control qubits for which the systematic error of inverting the
        eigenvalues is at most ``error_target.bias``, assuming an ideal evolution. The search also
        stops at ``max_controls``, and once that error is as small as float64 rounding allows.
        """
        max_bias = self.error_target.bias
        step_resolution = template.evolution.resolution(template.clock) / template.clock.steps
        min_controls = 1
        if not callable(template.table):
            # Whatever weights the outcomes get, the relative error of the inversion is at least
            # exp(-2**controls * step_resolution), where step_resolution is the phase between the
            # smallest eigenvalue and zero. So fewer controls need not be tried.
            min_steps = 0.7 * math.log(1 / (MAX_WORST_CASE_RATIO * max_bias)) / step_resolution
            min_controls = max(1, math.ceil(math.log2(max(min_steps, 1))))
        for controls in range(min_controls, max_controls):
            sized = template.replace_sizes(controls, None)
            is_saturated = step_resolution * 2**controls > MAX_KAISER_BETA + 1 and controls >= 6
            if compute_bias(self.error_target, sized.gain_errors) <= max_bias or (
                is_saturated and template.table == "calibrated"
            ):
                return sized
        return template.replace_sizes(max_controls, None)

    def _choose_copies(self, ideal: Filter) -> Filter:
        """Return ``ideal``, which assumes an error-free evolution, with a finite ``copies``.

        ``copies`` counts the copies of the density matrix that one circuit consumes. It is the
        user's value if set, and otherwise about the fewest that keep the systematic error within
        ``error_target.bias``, or within 1.5 times the error of ``ideal`` if that already exceeds
        it. An evolution that consumes no copies is returned unchanged.
        """
        controls = ideal.clock.controls
        requested_copies = self.requested_filter.evolution.copies
        if requested_copies is not None:
            return ideal.replace_sizes(controls, requested_copies) if requested_copies else ideal
        error_target = self.error_target
        max_copies = error_target.backend.most_copies
        ideal_bias = compute_bias(error_target, ideal.gain_errors)
        max_bias = error_target.bias if ideal_bias < error_target.bias else 1.5 * ideal_bias
        copies = self._estimate_copies(ideal, max_bias)
        # The estimate is asymptotic, so add copies until the exact error is at most max_bias.
        for growth in (1.0, 1.05, 1.2, 1.5, 2, 2, 4, 4):
            copies = min(round_up(copies * growth), max_copies)
            sized = ideal.replace_sizes(controls, int(copies))
            if compute_bias(error_target, sized.gain_errors) <= max_bias or copies == max_copies:
                break
        return sized

    def _estimate_copies(self, ideal: Filter, max_bias: float) -> float:
        """Estimate the copies of the density matrix that give a systematic error of ``max_bias``.

        ``ideal`` is phase estimation with infinitely many copies. The additional error from
        finitely many falls as ``1 / copies`` once they far exceed the squared total evolution time,
        so it is computed at one large number and extrapolated.
        """
        clock = ideal.clock
        ideal_errors = ideal.gain_errors
        reference_copies = 100 * (clock.steps * clock.time) ** 2
        reference = ideal.replace_sizes(clock.controls, math.ceil(reference_copies))
        slope = (reference.gain_errors - ideal_errors) * reference_copies
        min_copies = (compute_bias(self.error_target, slope) or 1.0) / (4 * max_bias)
        trial_copies = min_copies * 1.02 ** np.arange(500)
        biases = compute_biases(self.error_target, ideal_errors + slope / trial_copies[:, None])
        sufficient_copies = trial_copies[biases <= max_bias]
        return max(clock.controls, sufficient_copies[0] if len(sufficient_copies) else 0)
