"""Measure a device's signal attenuation with a mirror circuit, which needs no matrix.

The mirror of a Hadamard test is its circuit followed by the inverse. Without errors every qubit
returns to 0, whatever the matrix and the states are. It has each gate twice, so its mean score is
about the square of the factor by which errors attenuate the test.
"""

import math
from functools import partial

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends import Experiment, Outcomes
from qlinreg.gate.calibration import Calibration, check_signal
from qlinreg.gate.terms import Term


def create_mirror_term(term: Term) -> Term:
    """Return the mirror of the unitary, measured circuit of ``term``, with an ideal mean of 1."""
    experiment = Experiment(partial(_build_mirror, term.experiment), term.experiment.qubits)
    return Term(experiment, term.scores * (1 / term.scores[0]))


def measure_mirror_damping(mirror: Term, outcomes: Outcomes, backend_name: str) -> Calibration:
    """Estimate the attenuation of the original circuit from the ``outcomes`` of its ``mirror``.

    Warn if the mirror's mean is indistinguishable from zero. The result then corrects nothing.
    """
    mean = float(mirror.means(outcomes)[0])
    stderr = math.sqrt(mirror.variance(outcomes, np.ones(1)))
    damping = math.sqrt(max(mean, 0.0))
    if not check_signal(mean, stderr, mirror.compute_acceptance(outcomes), backend_name):
        return Calibration(damping, has_signal=False)
    return Calibration(damping, stderr / (2 * damping), divisor=damping)


def _build_mirror(experiment: Experiment) -> QuantumCircuit:
    circuit = experiment.circuit
    unitary = circuit.remove_final_measurements(inplace=False)
    mirror = circuit.copy_empty_like("mirror")
    mirror.compose(unitary, inplace=True, copy=False)
    mirror.barrier()  # Otherwise the transpiler would cancel the two halves.
    mirror.compose(unitary.inverse(), inplace=True, copy=False)
    for measurement in circuit.get_instructions("measure"):
        mirror.append(measurement)
    return mirror
