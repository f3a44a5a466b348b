"""Decomposition to basis gates, and parameterised templates of state preparations."""

from collections.abc import Sequence

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.transpiler.passes import SynthesizeRZRotations
from qiskit.transpiler.preset_passmanagers.common import is_clifford_t_basis

from qlinreg.circuits.counting import count_gates, translate_to_basis
from qlinreg.circuits.state_preparation import PreparationGate
from qlinreg.circuits.t_count import (
    check_synthesis_error,
    count_non_clifford_gates,
    count_t_gates,
    translate_to_clifford_rz,
)
from qlinreg.errors import TooLargeError

MAX_TWO_QUBIT_GATES = 5_000_000
_MAX_T_GATES = 5_000_000


def lower(
    circuit: QuantumCircuit, basis: Sequence[str] = ("u", "cx"), *, tol: float = 1e-10
) -> QuantumCircuit:
    """Decompose ``circuit`` into the gates in ``basis``, resets and measurements.

    The decomposition is exact if ``basis`` has continuous rotations. In a Clifford+T basis, each
    rotation whose angle is not a multiple of pi / 4 gets an equal fraction of ``tol``.

    Args:
        circuit: Any circuit. Control flow is preserved, and each of its blocks is decomposed.
        basis: The names of the gates to use, such as ``["h", "s", "t", "cx"]`` for Clifford+T.
        tol: The maximum error of the whole circuit in the operator norm, besides rounding errors.

    Returns:
        A new circuit on the same registers.

    Raises:
        ValueError: Unless ``0 < tol < 1``, or if ``basis`` is Clifford+T and the circuit has
            unbound parameters.
        TooLargeError: If the result would have more than five million two-qubit gates or T gates.
    """
    check_synthesis_error("tol", tol)
    check_gate_limit(count_gates(circuit).two_qubit_gates)
    if is_clifford_t_basis(basis):
        circuit = _synthesize_rotations(circuit, tol)
    return translate_to_basis(circuit, list(basis))


def check_gate_limit(two_qubit_gates: int, limit: int = MAX_TWO_QUBIT_GATES) -> None:
    """Raise ``TooLargeError`` if ``two_qubit_gates`` exceeds ``limit``."""
    if two_qubit_gates > limit:
        raise TooLargeError(
            f"The circuit has {two_qubit_gates:,} two-qubit gates, which exceeds the limit of "
            f"{limit:,}. Reduce copies, clock_qubits or degree, or increase tol. "
            "backend='spectral' simulates a circuit of any length."
        )


def parameterize_preparations(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return a copy in which each data-dependent angle of a state preparation is a parameter.

    The parameters are in the order of the values from :func:`get_preparation_angles`.
    """
    parameters = iter(ParameterVector("angle", len(get_preparation_angles(circuit))))
    template = circuit.copy_empty_like()
    for instruction in circuit.data:
        if isinstance(gate := instruction.operation, PreparationGate):
            template.compose(gate.build_template(parameters), instruction.qubits, inplace=True)
        else:
            template.append(instruction, copy=False)
    return template


def get_preparation_angles(circuit: QuantumCircuit) -> np.ndarray:
    """Return the data-dependent rotation angles of all of the circuit's state preparations."""
    gates = (item.operation for item in circuit.data if not item.is_standard_gate())
    return np.concatenate(
        [gate.get_angles() for gate in gates if isinstance(gate, PreparationGate)]
    )


def _synthesize_rotations(circuit: QuantumCircuit, tol: float) -> QuantumCircuit:
    """Approximate ``circuit`` by Clifford and T gates, to a total error of ``tol``."""
    if parameters := _list_parameters(circuit):
        names = ", ".join(parameter.name for parameter in parameters[:3])
        raise ValueError(
            f"A Clifford+T basis needs numeric angles, but the circuit has unbound parameters "
            f"such as {names}. Bind them with assign_parameters, and unroll any for_loop whose "
            "counter is an angle."
        )
    if (t_gates := count_t_gates(circuit, tol)) > _MAX_T_GATES:
        raise TooLargeError(
            f"At tol={tol:g} the circuit has about {t_gates:,} T gates, which exceeds the limit of "
            f"{_MAX_T_GATES:,}. Increase tol, or use count_t_gates, which has no limit."
        )
    translated = translate_to_clifford_rz(circuit)
    rotation_error = tol / max(count_non_clifford_gates(translated).rotations, 1)
    # Qiskit ignores synthesis_error unless cache_error is also set.
    return SynthesizeRZRotations(synthesis_error=rotation_error, cache_error=0.0)(translated)


def _list_parameters(circuit: QuantumCircuit) -> list[Parameter]:
    """List the unbound parameters of ``circuit``, and the loop counters that its gates use."""
    operations = (item.operation for item in circuit.data if item.is_control_flow())
    blocks = (block for operation in operations for block in operation.blocks)
    nested = (parameter for block in blocks for parameter in _list_parameters(block))
    return list(dict.fromkeys([*circuit.parameters, *nested]))
