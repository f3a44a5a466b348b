"""Each backend runs a dynamic circuit correctly, or raises an error that names the feature.

Each ``build_*`` function returns a circuit and its expected outcome probabilities.
"""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.primitives import StatevectorSampler
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from qlinreg import DeviceError
from qlinreg.backends import Experiment, resolve_backend
from qlinreg.circuits import count_gates, lower
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.runs import compute_digest
from tests.backends.helpers import run_circuit


def build_reset_after_measurement():
    circuit = QuantumCircuit(2, 2)
    circuit.x(0)
    circuit.measure(0, 0)
    circuit.reset(0)
    circuit.measure(1, 1)
    return circuit, {"01": 1}


def build_unused_clbit():
    circuit = QuantumCircuit(1, 2)
    circuit.x(0)
    circuit.measure(0, 1)
    return circuit, {"10": 1}


def build_feed_forward(value=1):
    first = ClassicalRegister(1, "first")
    second = ClassicalRegister(2, "second")
    circuit = QuantumCircuit(QuantumRegister(3), first, second)
    circuit.ry(np.pi / 3, 0)
    circuit.measure(0, first)
    with circuit.if_test((first, value)) as else_branch:
        circuit.x(1)
        circuit.swap(1, 2)
    with else_branch:
        circuit.x(1)
    circuit.measure([1, 2], second)
    return circuit, {"010": 0.75, "101": 0.25}


def check_and_run(backend, circuit):
    backend = resolve_backend(backend)
    backend.check(Experiment.of(circuit), 2000)
    return run_circuit(backend, circuit, 2000)


@pytest.mark.parametrize(
    "build", [build_reset_after_measurement, build_unused_clbit, build_feed_forward]
)
@pytest.mark.parametrize(
    "backend",
    ["aer", AerSimulator(method="matrix_product_state"), SamplerV2(seed=0), "fake_kingston"],
)
def test_dynamic_circuit_gives_expected_outcomes(backend, build):
    circuit, expected = build()
    counts = check_and_run(backend, circuit).counts
    assert {bits: counts[bits] / 2000 for bits in expected} == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("backend", ["pennylane", StatevectorSampler()])
def test_backend_without_mid_circuit_measurement_raises(backend):
    with pytest.raises(ValueError, match="id-circuit measurement"):
        check_and_run(backend, build_reset_after_measurement()[0])


def test_unsupported_control_flow_error_names_the_instruction():
    circuit = QuantumCircuit(1, 1)
    with circuit.while_loop((0, 0)):
        circuit.h(0)
        circuit.measure(0, 0)
    with pytest.raises(ValueError, match="while_loop"):
        check_and_run("aer", circuit)
    with pytest.raises(DeviceError, match="cannot run 'if_else'"):
        check_and_run("fake_almaden", build_feed_forward()[0])


def test_control_flow_blocks_are_counted_decomposed_and_fingerprinted():
    circuit = build_feed_forward()[0]
    assert count_gates(circuit).two_qubit_gates == 3
    assert lower(circuit).get_instructions("if_else")[0].operation.blocks[0].count_ops()["cx"] == 3
    first, again, other = (
        compute_digest(fingerprint_circuit(build_feed_forward(value)[0])) for value in (1, 1, 0)
    )
    assert first == again != other
