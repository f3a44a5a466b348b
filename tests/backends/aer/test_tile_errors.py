"""The simulation of several tiles at once."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator

from qlinreg.backends import Experiment, Task, resolve_backend
from qlinreg.backends.aer import noisy
from qlinreg.backends.aer.noisy import DeviceNoise
from qlinreg.backends.scheduling import schedule_circuit
from qlinreg.backends.tiles.circuit import restrict_circuit
from tests.backends.helpers import run_circuit


def build_circuit():
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    for angle in (0.3, 0.9):
        circuit.cry(angle, 0, 1)
        circuit.cry(angle, 2, 1)
    circuit.reset(2)
    circuit.cx(1, 2)
    circuit.h(0)
    circuit.measure_all()
    return circuit


def simulate_tile_on_aer(tiled_circuit, layout, target):
    """Schedule one tile of ``tiled_circuit`` by itself, and return its exact distribution."""
    compact = restrict_circuit(tiled_circuit, layout, keep_delays=False)
    scheduled = schedule_circuit(compact, target, layout)
    measurements = sorted(
        (scheduled.find_bit(item.clbits[0]).index, scheduled.find_bit(item.qubits[0]).index)
        for item in scheduled.get_instructions("measure")
    )
    qubits = [qubit for _, qubit in measurements]
    noise = DeviceNoise(target, layout)
    scheduled.data = [item for item in scheduled.data if item.name != "measure"]
    circuit = noise.add_idle_errors(scheduled)
    circuit.save_probabilities(qubits)
    simulator = AerSimulator(method="density_matrix", noise_model=noise.model)
    readout = np.ones(1)
    for qubit in qubits:
        error = target["measure"][layout[qubit],].error
        readout = np.kron([[1 - error, error], [error, 1 - error]], readout)
    return simulator.run(circuit).result().data()["probabilities"] @ readout


@pytest.mark.parametrize("snapshot", ["fake_guadalupe", "fake_torino"])
def test_pooled_outcomes_are_the_mean_of_aers_distribution_for_each_tile(snapshot):
    backend = resolve_backend(snapshot).with_tiles(3)
    (pub,) = backend.create_pubs([Task(Experiment.of(build_circuit()), 3)])
    distributions = [
        simulate_tile_on_aer(pub.circuit, layout, backend.target)
        for layout in pub.tiles.layouts.tolist()
    ]
    outcomes = run_circuit(backend, build_circuit(), 3 * 10**13)
    assert outcomes.shots == 3 * 10**13
    np.testing.assert_allclose(outcomes.dense(), np.mean(distributions, axis=0), atol=2e-6)
    assert np.ptp(distributions, axis=0).max() > 1e-3


def test_tiles_that_run_on_aer_have_their_own_errors(monkeypatch):
    backend = resolve_backend("fake_guadalupe").with_tiles(3)
    expected = run_circuit(backend, build_circuit(), 10**9).dense()
    monkeypatch.setattr(noisy, "is_supported_circuit", lambda _: False)
    outcomes = run_circuit(backend, build_circuit(), 90_000)
    assert outcomes.shots == 90_000
    np.testing.assert_allclose(outcomes.dense(), expected, atol=0.005)
    assert len(backend._device_noise) == 3
