"""An offline snapshot of an IBM device, with a parameter that scales its errors."""

from functools import cache

from qiskit.providers import QubitProperties
from qiskit.transpiler import InstructionProperties, Target

from qlinreg._utils.imports import import_extra
from qlinreg._utils.validation import check_range


class SimulatedDevice:
    """A snapshot of a device with all its errors scaled, to pass as a ``backend``.

    Args:
        snapshot: The snapshot's name, such as ``"fake_kingston"``.
        noise: The factor on every gate and readout error rate, and on ``1 / T1`` and ``1 / T2``.
            0 is an error-free device with the same coupling map, and 1 is the snapshot itself.

    Raises:
        ValueError: If there is no such snapshot, or ``noise`` is negative.
        MissingExtraError: If the ``ibm`` extra is not installed.

    Example:
        >>> SimulatedDevice("fake_manila", noise=0.5).name
        'fake_manila with 0.5x noise'
    """

    def __init__(self, snapshot: str = "fake_kingston", noise: float = 1.0) -> None:
        check_range("noise", noise, 0, optional=False)
        self.snapshot = snapshot
        self.noise = noise
        _load_snapshot_target(snapshot)  # Validate the name.

    def __repr__(self) -> str:
        return f"SimulatedDevice({self.snapshot!r}, noise={self.noise:g})"

    @property
    def name(self) -> str:
        """The device's name and noise factor, as shown in results and error messages."""
        return f"{self.snapshot} with {self.noise:g}x noise"

    @property
    def target(self) -> Target:
        """The fake backend's ``Target``, with its error rates, 1/T1 and 1/T2 scaled by ``noise``.

        Both the transpiler and the simulator's noise model use it.
        """
        source = _load_snapshot_target(self.snapshot)
        qubit_properties = [
            QubitProperties(_scale_time(qubit.t1, self.noise), _scale_time(qubit.t2, self.noise))
            for qubit in source.qubit_properties
        ]
        scaled = Target(
            num_qubits=source.num_qubits, dt=source.dt, qubit_properties=qubit_properties
        )
        for name in sorted(source.operation_names):
            by_qubits = {
                qubits: properties and _scale_error(properties, self.noise)
                for qubits, properties in source[name].items()
            }
            operation = source.operation_from_name(name)
            # The key None marks an instruction that is available on all qubits.
            scaled.add_instruction(operation, None if None in by_qubits else by_qubits, name=name)
        return scaled


def _scale_time(seconds: float | None, noise: float) -> float | None:
    """Return the coherence time ``seconds / noise``, or None if the qubit does not decay."""
    return seconds / noise if seconds and noise else None


def _scale_error(properties: InstructionProperties, noise: float) -> InstructionProperties:
    """Return ``properties`` with the error rate ``min(error * noise, 0.5)``.

    A rate of 0.5 or more marks a faulty gate, and is left unchanged.
    """
    error = properties.error
    if error is not None and error < 0.5:
        error = min(error * noise, 0.5)
    return InstructionProperties(properties.duration, error)


@cache
def _load_snapshot_target(name: str) -> Target:
    import_extra("qiskit_ibm_runtime", "ibm")
    from qlinreg.backends.ibm.client import load_snapshot

    return load_snapshot(name).target
