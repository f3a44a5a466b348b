"""The packing of circuits into jobs within IBM's limits on executions and payload size.

The packing does not depend on the device's calibration, so a rerun requests the same jobs.
"""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends.batching import Batch, split_batch
from qlinreg.backends.experiment import Task
from qlinreg.backends.transpilation import Pub

MAX_EXECUTIONS = 10_000_000
MAX_PAYLOAD_BYTES = 300_000_000
MAX_JOB_SECONDS = 3 * 3600
MAX_PLANNED_SHOTS = 20_000
# Job payload bytes per two-qubit gate, counted before routing. The first is an upper bound for a
# circuit with twirling and dynamical decoupling. The second is for each further set of parameter
# values for the same circuit.
_CIRCUIT_BYTES_PER_GATE = 25_000
_ROW_BYTES_PER_GATE = 25
# Twirling rounds a circuit's shots up to whole randomisations, each of 64 shots or of 1/32 of the
# total. Reserve this many executions per circuit for the rounding.
_TWIRLING_MARGIN_SHOTS = 64
# All circuits in an IBM job have equal shots, so a circuit that needs more is repeated. If the
# requested shots differ, one that needs the mean number is repeated this many times.
_MEAN_REPETITIONS = 4


def create_equal_shot_batches(shots: Sequence[int | None], tile_count: int = 1) -> list[Batch]:
    """Group tasks into batches of at most ``MAX_EXECUTIONS`` executions in total.

    All circuits in an IBM job have the same shots, so a task that needs more is repeated.

    Args:
        shots: The number of shots of each task. It is rounded up to whole repetitions.
        tile_count: The number of instances of each circuit that run in parallel, and so the shots
            that one execution gives.

    Returns:
        Lists of ``(task index, shots)``, in which all entries have the same shots.
    """
    requested = [math.ceil((count or 1) / tile_count) for count in shots]
    preferred_shots: float = requested[0]
    if len(set(requested)) > 1:
        preferred_shots = sum(requested) / (_MEAN_REPETITIONS * len(requested))
    part_count = math.ceil(preferred_shots / (MAX_EXECUTIONS - _TWIRLING_MARGIN_SHOTS))
    circuit_shots = math.ceil(preferred_shots / part_count)
    circuits = [
        (index, circuit_shots * tile_count)
        for index, count in enumerate(requested)
        for _ in range(math.ceil(count / circuit_shots))
    ]
    return split_batch(circuits, MAX_EXECUTIONS // (circuit_shots + _TWIRLING_MARGIN_SHOTS))


def split_by_payload_size(batch: Batch, tasks: Sequence[Task], tile_count: int = 1) -> list[Batch]:
    """Split ``batch``, which indexes ``tasks``, into jobs of at most ``MAX_PAYLOAD_BYTES``.

    Circuits of one shape differ only in their angles, so a job contains each shape once, with a row
    of parameter values for each task. A circuit's ``tile_count`` parallel instances repeat its
    gates, but share its parameters.
    """
    jobs: list[list[tuple[int, int | None]]] = [[]]
    gate_counts: dict[Hashable, int] = {}
    job_shapes: set[Hashable] = set()
    job_bytes = 0
    for index, shots in batch:
        shape = _get_shape_key(tasks[index], index)
        if shape not in gate_counts:
            gate_counts[shape] = max(tasks[index].experiment.size.two_qubit_gates, 1)
        circuit_bytes = tile_count * gate_counts[shape] * _CIRCUIT_BYTES_PER_GATE
        row_bytes = gate_counts[shape] * _ROW_BYTES_PER_GATE
        added_bytes = row_bytes if shape in job_shapes else circuit_bytes
        if jobs[-1] and job_bytes + added_bytes > MAX_PAYLOAD_BYTES:
            jobs.append([])
            job_shapes.clear()
            job_bytes = circuit_bytes
        else:
            job_bytes += added_bytes
        jobs[-1].append((index, shots))
        job_shapes.add(shape)
    return list(jobs)


def order_by_shape(tasks: Sequence[Task]) -> list[int]:
    """Return the indices of ``tasks``, ordered so that tasks that can share a PUB are adjacent."""
    groups: dict[Hashable, list[int]] = {}
    for index, task in enumerate(tasks):
        groups.setdefault(_get_shape_key(task, index), []).append(index)
    return [index for group in groups.values() for index in group]


def merge_pubs(pubs: Sequence[Pub]) -> list[tuple[QuantumCircuit, np.ndarray | None, int]]:
    """Merge adjacent PUBs of one parameterised circuit into one, with a row of angles for each."""
    groups: list[list[Pub]] = []
    for pub in pubs:
        if groups and pub.circuit is groups[-1][0].circuit and pub.circuit.num_parameters:
            groups[-1].append(pub)
        else:
            groups.append([pub])
    merged = []
    for group in groups:
        circuit = group[0].circuit
        angles = np.array([pub.angles for pub in group]) if circuit.num_parameters else None
        merged.append((circuit, angles, group[0].shots))
    return merged


def _get_shape_key(task: Task, index: int) -> Hashable:
    """Return a key that is equal for tasks whose circuits differ only in their angles.

    A task whose experiment declares no such ``shape`` gets a key that is unique to ``index``.
    """
    return ("unshared", index) if task.experiment.shape is None else task.experiment.shape
