"""The physical qubits that a circuit occupies on a device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DeviceLayout:
    """A device's coupling map, and the qubits of each parallel instance (tile) of one circuit.

    Attributes:
        device: The backend's name.
        qubit_count: The number of the device's qubits.
        couplings: Each coupled pair of qubits, with the lower index first. Empty if the device
            has no coupling map.
        tiles: The sorted physical qubits of each tile, from the best tile to the worst.
    """

    device: str
    qubit_count: int
    couplings: tuple[tuple[int, int], ...]
    tiles: tuple[tuple[int, ...], ...]
