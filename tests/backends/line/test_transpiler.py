import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.circuit import Parameter
from qiskit.circuit.library import CZGate, Measure, RZGate, SXGate, XGate
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit.transpiler import CouplingMap, Target

from qlinreg import SimulatedDevice, TooLargeError
from qlinreg.backends import Experiment, resolve_backend
from qlinreg.backends.error_rates import count_instructions
from qlinreg.backends.line.ideal import compute_ideal_probabilities
from qlinreg.backends.line.transpiler import LineTranspiler
from qlinreg.backends.scheduling import schedule_circuit
from tests.backends.helpers import create_depolarizing_simulator, run_circuit
from tests.backends.line.circuits import build_unary_circuit
from tests.problems import seeds


def create_line_target(gate, qubit_count=7):
    coupling_map = CouplingMap.from_line(qubit_count, bidirectional=False)
    basis = ["rz", "sx", "x", gate]
    return GenericBackendV2(qubit_count, basis, coupling_map=coupling_map, seed=0).target


def compute_one_hot_probabilities(circuit):
    """Return the probability that each classical bit is the only 1, from the statevector."""
    qubits = {
        circuit.find_bit(item.clbits[0]).index: circuit.find_bit(item.qubits[0]).index
        for item in circuit.get_instructions("measure")
    }
    probabilities = Statevector(circuit.remove_final_measurements(False)).probabilities()
    return probabilities[[1 << qubits[bit] for bit in sorted(qubits)]]


@settings(max_examples=12)
@given(st.sampled_from(["cz", "ecr", "cx"]), st.integers(1, 3), st.booleans(), seeds)
def test_line_transpiler_keeps_the_outcomes_and_adds_no_two_qubit_gate(
    gate, feature_count, reads_weights, seed
):
    circuit = build_unary_circuit(feature_count, 3, seed, reads_weights=reads_weights)
    target = create_line_target(gate)
    transpiled = LineTranspiler(target).transpile_circuit(circuit)
    assert all(target.instruction_supported(*item) for item in count_instructions(transpiled))
    assert transpiled.count_ops()[gate] == Experiment.of(circuit).size.two_qubit_gates
    np.testing.assert_allclose(
        compute_one_hot_probabilities(transpiled), compute_ideal_probabilities(circuit), atol=1e-9
    )


def test_line_transpiler_accepts_a_target_with_no_coupling_map():
    target = Target(num_qubits=5)
    for operation in (CZGate(), RZGate(Parameter("angle")), SXGate(), XGate(), Measure()):
        target.add_instruction(operation)
    circuit = build_unary_circuit(2, 3)
    transpiled = LineTranspiler(target).transpile_circuit(circuit)
    np.testing.assert_allclose(
        compute_one_hot_probabilities(transpiled), compute_ideal_probabilities(circuit), atol=1e-9
    )


def test_line_transpiler_template_binds_to_the_circuit_on_a_device():
    backend = resolve_backend(SimulatedDevice("fake_manila", noise=0))
    circuit = build_unary_circuit(2, 3)
    pub = backend.transpiler.create_pub(Experiment(circuit.copy, 5, shape="shape"))
    assert pub.circuit.parameters
    np.testing.assert_allclose(
        compute_one_hot_probabilities(pub.bind_angles()),
        compute_ideal_probabilities(circuit),
        atol=1e-9,
    )


def test_line_transpiler_leaves_an_idle_qubit_in_the_computational_basis():
    target = create_line_target("cz")
    circuit = LineTranspiler(target).transpile_circuit(build_unary_circuit(3, 3))
    layer_seconds = 2 * max(gate.duration for gate in target["cz"].values())
    state = Statevector.from_int(0, 2**7)
    idle_populations = []
    for item in schedule_circuit(circuit, target).data:
        qubits = [circuit.find_bit(qubit).index for qubit in item.qubits]
        if item.name == "delay" and item.params[0] * target.dt > layer_seconds:
            idle_populations.append(state.probabilities(qubits)[1])
        elif item.name not in ("barrier", "delay", "measure"):
            state = state.evolve(item.operation, qubits)
    # Between its H gates, a qubit of a state of fixed weight has the population 1/2.
    assert len(idle_populations) > 3
    assert sum(np.isclose(idle_populations, 0.5)) == 2  # The reference, around its echo.


def test_line_transpiler_rejects_a_device_whose_lines_are_too_short():
    backend = resolve_backend("fake_lima")  # Five qubits in the shape of a T.
    experiment = Experiment.of(build_unary_circuit(2, 1))
    with pytest.raises(TooLargeError, match="line of 5 qubits"):
        backend.check(experiment, 100)
    assert backend.estimate_signal(experiment) < 1e-100


def test_noise_model_with_no_target_applies_to_every_two_qubit_gate():
    backend = resolve_backend(create_depolarizing_simulator("cx", 0.02))
    circuit = build_unary_circuit(2, 3)
    outcomes = run_circuit(backend, circuit, 4000)
    acceptance = outcomes.frequencies[np.bitwise_count(outcomes.values) == 1].sum()
    assert acceptance < 0.85
    forecast = backend.forecast_acceptance(Experiment.of(circuit))
    assert acceptance == pytest.approx(forecast, rel=0.05)
