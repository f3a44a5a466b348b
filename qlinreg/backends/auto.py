"""The default backend, which chooses between a simulator and the closed form for each workload."""

from typing import override

from qlinreg.backends.aer.ideal import AerBackend
from qlinreg.backends.base import MAX_SIMULATED_QUBITS, Backend
from qlinreg.backends.experiment import Experiment
from qlinreg.backends.line.ideal import UnarySimulatorBackend
from qlinreg.backends.spectral import SpectralBackend

_MAX_SIMULATION_SECONDS = 1.5


class AutoBackend(SpectralBackend):
    """Delegates a workload to a simulator if that is fast, or else computes it in closed form.

    Planning sees the spectral simulator's limits, so the plan does not depend on the choice.
    """

    @override
    def settle(
        self, experiment: Experiment, circuits: int, shots: int | None, *, force: bool = False
    ) -> Backend:
        # Reading `requirements` builds the circuit. For any number of qubits, that is worthwhile
        # only if few outcomes are possible, in which case `support` lists them.
        if experiment.support is not None and experiment.requirements.conserves_weight:
            unary = UnarySimulatorBackend()
            if circuits * unary.simulation_seconds(experiment, shots) <= _MAX_SIMULATION_SECONDS:
                return unary
        aer = AerBackend()
        # Test the number of qubits first, because the other conditions build the circuit.
        if (
            experiment.qubits <= MAX_SIMULATED_QUBITS
            and experiment.qubits <= aer.most_qubits(experiment)
            and experiment.requirements.copies <= aer.most_copies
            and circuits * aer.simulation_seconds(experiment, shots) <= _MAX_SIMULATION_SECONDS
        ):
            return aer
        return super().settle(experiment, circuits, shots, force=force)
