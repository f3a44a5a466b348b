"""Data and helper functions that the backends' tests share."""

import numpy as np
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from qlinreg.backends import Experiment, Session, Task
from tests.problems import create_regression_data, load_workload

X, y = create_regression_data(3, 12, 2, condition=1.3)
IRIS = load_workload("iris-2")


def create_depolarizing_simulator(gate, rate, qubit_count=2):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(rate, qubit_count), gate)
    return AerSimulator(noise_model=model)


def run_circuit(backend, circuit, shots):
    """Run ``circuit`` on a resolved backend with a fixed seed, and return its outcomes."""
    task = Task(Experiment.of(circuit), shots)
    (outcomes,) = backend.run([task], Session(np.random.default_rng(0)))
    return outcomes


def list_measured_qubits(circuit):
    """List the qubits that are measured into each classical register."""
    qubits = {
        item.clbits[0]: circuit.find_bit(item.qubits[0]).index
        for item in circuit.get_instructions("measure")
    }
    return [[qubits[bit] for bit in register] for register in circuit.cregs]
