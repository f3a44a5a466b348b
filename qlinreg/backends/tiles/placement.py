"""The placement of parallel instances (tiles) of one transpiled circuit on a device."""

from functools import cached_property

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target

from qlinreg.backends.experiment import Experiment
from qlinreg.backends.tiles.candidates import TileCandidates
from qlinreg.backends.tiles.circuit import TiledCircuit
from qlinreg.backends.tiles.packing import TilePacker

MAX_TILED_GATES = 12_000
"""The total two-qubit gates of a circuit's parallel instances that always fit one IBM job.

They are counted before routing.
"""

# With the unused neighbours that isolate it, a circuit instance of n qubits occupies about
# _FOOTPRINT_FACTOR * (n + 1) device qubits.
_FOOTPRINT_FACTOR = 1.7


def compute_max_tile_count(experiment: Experiment, target: Target) -> int:
    """Return an upper bound on the circuit instances (tiles) that ``target`` can run at once.

    It uses only the qubit and gate counts, so nothing is transpiled.
    """
    count = (target.num_qubits - 1) // experiment.qubits
    if count < 2 or experiment.requirements.dynamic:
        return 1
    return max(1, min(count, MAX_TILED_GATES // max(experiment.size.two_qubit_gates, 1)))


def estimate_tile_count(experiment: Experiment, target: Target) -> int:
    """Estimate how many parallel instances (tiles) of the circuit will be placed on ``target``.

    It uses only the qubit and gate counts, so nothing is transpiled.
    """
    count = int(target.num_qubits / (_FOOTPRINT_FACTOR * (experiment.qubits + 1)))
    return max(1, min(count, compute_max_tile_count(experiment, target)))


class TilePlacer:
    """Places parallel instances (tiles) of a transpiled circuit, and caches each placement.

    Args:
        circuit: An ISA circuit with no control flow.
        candidates: Its possible layouts.
        target: The device.
        max_count: The maximum number of tiles.
        schedule: Whether ``circuit`` is scheduled, so that its tiles must be too.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        candidates: TileCandidates,
        target: Target,
        max_count: int,
        *,
        schedule: bool,
    ) -> None:
        self._circuit = circuit
        self._candidates = candidates
        self._target = target
        self._max_count = max_count
        self._schedule = schedule
        self._selections: dict[int, np.ndarray] = {}
        self._circuits: dict[int, TiledCircuit] = {}

    def get_tiles(self, tile_count: int | None) -> TileCandidates:
        """Return the qubit layouts and relative noise of up to ``tile_count`` circuit instances.

        The instances (tiles) run at once on disjoint qubits. ``tile_count=None`` selects the set
        with the highest signal-to-noise ratio per execution.
        """
        indices = self._select_tiles(tile_count)
        return TileCandidates(*(array[indices] for array in self._candidates))

    def get_tiled_circuit(self, tile_count: int | None) -> TiledCircuit:
        """Return the circuit as parallel instances, one on each layout of :meth:`get_tiles`."""
        layouts = self.get_tiles(tile_count).layouts
        if len(layouts) not in self._circuits:
            source_qubits = self._candidates.layouts[0].tolist()
            self._circuits[len(layouts)] = TiledCircuit(
                self._circuit, source_qubits, layouts, self._target, self._schedule
            )
        return self._circuits[len(layouts)]

    @cached_property
    def _packer(self) -> TilePacker:
        adjacency = np.zeros((self._target.num_qubits,) * 2, dtype=bool)
        for first, second in self._target.build_coupling_map() or ():
            adjacency[first, second] = True
        return TilePacker(self._candidates, adjacency | adjacency.T)

    @cached_property
    def _planned_tiles(self) -> np.ndarray:
        return self._packer.select_tiles(self._max_count, fill=False)

    def _select_tiles(self, tile_count: int | None) -> np.ndarray:
        """Return the indices of the candidate layouts for up to ``tile_count`` circuit instances.

        None chooses the count automatically. Requests that result in the same number of instances
        always get the same layouts.
        """
        count = min(tile_count or len(self._planned_tiles), self._max_count)
        if count not in self._selections:
            tiles = self._planned_tiles
            if count != len(tiles):
                tiles = self._packer.select_tiles(count, fill=True)
            if len(tiles) == 1:
                tiles = np.zeros(1, dtype=int)
            elif len(tiles) < count:
                tiles = self._select_tiles(len(tiles))
            self._selections[count] = tiles
        return self._selections[count]
