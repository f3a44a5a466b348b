"""The delays that scheduling inserts."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qlinreg.backends import resolve_backend
from qlinreg.backends.scheduling import schedule_circuit
from tests.backends.helpers import run_circuit


def test_idle_qubit_relaxes_during_control_flow():
    circuit = QuantumCircuit(3, 2)
    circuit.x([0, 2])
    circuit.barrier()
    circuit.measure(0, 0)
    with circuit.if_test((circuit.clbits[0], 1)):
        circuit.delay(300, 0, "us")
    circuit.barrier()
    circuit.measure(2, 1)
    device = FakeManilaV2()
    pass_manager = generate_preset_pass_manager(0, device, initial_layout=range(3))
    outcomes = run_circuit(resolve_backend(device, pass_manager), circuit, 2000)
    excited_population = np.exp(-305e-6 / device.target.qubit_properties[2].t1)
    readout_error = device.target["measure"][2,].error
    assert outcomes.dense()[2:].sum() == pytest.approx(excited_population, abs=readout_error + 0.03)


def test_schedule_circuit_drops_qubits_with_only_delays():
    target = FakeManilaV2().target
    circuit = QuantumCircuit(5, 1)
    circuit.delay(160, range(5))
    circuit.barrier()
    circuit.measure(3, 0)
    scheduled = schedule_circuit(circuit, target)
    assert {qubit for item in scheduled.data for qubit in item.qubits} == {circuit.qubits[3]}
