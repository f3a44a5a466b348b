import numpy as np
import pytest
from qiskit.circuit import Gate, Parameter, QuantumCircuit
from qiskit.circuit.library import MCXGate, get_standard_gate_name_mapping
from qiskit.transpiler import generate_preset_clifford_t_pass_manager

from qlinreg import circuits
from qlinreg.circuits.block_encoding import ColumnBlockEncoding
from qlinreg.circuits.qsvt import QSVTGate
from qlinreg.circuits.t_count import (
    count_non_clifford_gates,
    count_t_gates,
    translate_to_clifford_rz,
)
from qlinreg.circuits.unary_qsvt import UnaryQSVTGate
from qlinreg.estimators.qsvt import QSVTRegressor

RNG = np.random.default_rng(11)
X = RNG.normal(size=(3, 3))
VECTOR = RNG.normal(size=3)


def wrap_gate(gate, idle_qubits=0):
    circuit = QuantumCircuit(gate.num_qubits + idle_qubits)
    circuit.append(gate, range(gate.num_qubits))
    return circuit


def build_unary_circuit(degree):
    model = QSVTRegressor(block_encoding="unary", degree=degree, rounds=1, fit_intercept=False)
    return model.fit(X, VECTOR).circuit(VECTOR)


def build_amplified_solution(min_singular_value):
    """Return the amplified solution circuit for a block encoding of ``0.8 I + 0.2 Z``."""
    circuit = QuantumCircuit(2)
    angle = 2 * np.arcsin(np.sqrt(0.2))
    circuit.ry(angle, 1)
    circuit.cz(1, 0)
    circuit.ry(-angle, 1)
    encoding = circuits.BlockEncoding(circuit, num_system_qubits=1, subnormalization=1)
    return circuits.build_solution_circuit(
        encoding, VECTOR[:2], singular_values=(min_singular_value, 1), tol=0.1, amplify=True
    )


@pytest.mark.parametrize(
    ("build_circuit", "tol"),
    [
        (lambda: circuits.prepare_state(X.ravel()), 1e-8),
        (lambda: circuits.prepare_state(np.kron(X[0], X[1]) + 1e-8 * X.ravel()), 1e-2),
        (lambda: circuits.qsvt(X, VECTOR, VECTOR, [0.3, 1.9, -0.8]), 1e-2),
        (lambda: build_unary_circuit(5), 1e-3),
        (lambda: circuits.lmr_evolution(X, 1.3, 2, copies=4), 1e-4),
        (lambda: circuits.phase_estimation(circuits.walk_evolution(X, 2), 2), 1e-3),
        (lambda: circuits.exact_evolution(X, 0.9, 2), 1e-3),
        (lambda: build_amplified_solution(0.6), 1e-3),
        (lambda: wrap_gate(MCXGate(5)), 1e-3),
        (lambda: wrap_gate(MCXGate(5), idle_qubits=3), 1e-3),
    ],
)
def test_count_t_gates_is_within_a_tenth_of_qiskit(build_circuit, tol):
    circuit = build_circuit()
    rotation_error = tol / max(count_non_clifford_gates(circuit).rotations, 1)
    compiled = generate_preset_clifford_t_pass_manager(
        optimization_level=1,
        qubits_initially_zero=False,
        rz_synthesis_config={"rz_synthesis_error": rotation_error, "rz_cache_error": 0.0},
    ).run(circuit)
    expected = sum(compiled.count_ops().get(name, 0) for name in ("t", "tdg"))
    assert count_t_gates(circuit, tol=tol) == pytest.approx(expected, rel=0.1)


def test_count_non_clifford_gates_matches_translation_of_every_standard_gate():
    for gate in get_standard_gate_name_mapping().values():
        if isinstance(gate, Gate) and gate.num_qubits:
            circuit = wrap_gate(type(gate)(*[0.3, 1.1, 2.0, 2.9][: len(gate.params)]))
            actual, expected = map(
                count_non_clifford_gates, (circuit, translate_to_clifford_rz(circuit))
            )
            assert (actual.t_gates, actual.rotations) == (expected.t_gates, expected.rotations)


def test_count_t_gates_is_exact_for_clifford_t_circuit():
    circuit = QuantumCircuit(3, 1)
    circuit.ccx(0, 1, 2)
    circuit.ry(-3 * np.pi / 4, 0)
    circuit.rz(np.pi / 2, 0)
    circuit.barrier()
    circuit.measure(0, 0)
    with circuit.for_loop(range(5)), circuit.if_test((0, 1)):
        circuit.t(1)
    assert count_t_gates(circuit) == 7 + 1 + 5
    with circuit.while_loop((0, 1)):
        circuit.t(1)
    with pytest.raises(ValueError, match="while_loop"):
        count_t_gates(circuit)


def test_count_non_clifford_gates_does_not_expand_repetitions():
    one_copy, many_copies = (
        count_non_clifford_gates(circuits.lmr_evolution(X, 1.0, 1, copies=copies))
        for copies in (1, 10**30)
    )
    assert many_copies.rotations == 10**30 * one_copy.rotations
    assert many_copies.t_gates == 10**30 * one_copy.t_gates


def test_count_non_clifford_gates_solves_for_no_qsvt_phase():
    binary = QSVTGate(ColumnBlockEncoding(X), 10**12, pytest.fail)
    gates = (item.operation for item in build_unary_circuit(1).data)
    mesh = next(gate.mesh for gate in gates if isinstance(gate, UnaryQSVTGate))
    for gate in (binary, UnaryQSVTGate(mesh, 2 * 10**12 + 1, pytest.fail)):
        assert 10**12 < count_non_clifford_gates(wrap_gate(gate)).rotations < 10**14


def test_count_t_gates_does_not_unroll_amplitude_amplification():
    assert count_t_gates(build_amplified_solution(1e-3)) > 10**9


def test_count_t_gates_counts_unbound_parameter_as_arbitrary_angle():
    circuit = QuantumCircuit(2)
    circuit.crz(Parameter("angle"), 0, 1)
    assert count_t_gates(circuit) == count_t_gates(circuit.assign_parameters([0.6])) > 0


def test_count_t_gates_rejects_invalid_input():
    with pytest.raises(ValueError, match="tol must be"):
        count_t_gates(QuantumCircuit(1), tol=0)
    with pytest.raises(ValueError, match="'oracle' has no definition"):
        count_t_gates(wrap_gate(Gate("oracle", 1, [])))
