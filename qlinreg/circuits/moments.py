"""A Hadamard test for one moment of rho, in which only the data's state evolves."""

from qiskit.circuit import ClassicalRegister, QuantumCircuit

from qlinreg.circuits.prediction import allocate_registers
from qlinreg.circuits.readout import interference_readout


def compose_moment(
    preparation: QuantumCircuit,
    feature_qubits: int,
    evolution: QuantumCircuit,
    phase: float,
    *,
    measure_feature: bool = False,
) -> QuantumCircuit:
    """Build a Hadamard test whose mean sign is ``Re(exp(i phase) <y, x| U |psi_X>)``.

    ``|psi_X>``, ``|y>`` and ``|x>`` are the amplitude encodings of the data matrix, the target and
    the row to predict. The sign of a shot is ``(-1)**bit0``, where bit 0 measures the test's
    ancilla, the branch qubit.

    Args:
        preparation: Prepares ``(|0>|psi_X> + |1>|y>|x>) / sqrt(2)``, with the branch qubit last.
        feature_qubits: The size of the feature register.
        evolution: Applies ``U`` under one control.
        phase: The angle of a phase gate on the ancilla, applied before its measurement.
        measure_feature: Also measure the feature register, into the bits after the sign.

    Returns:
        A measured circuit on the feature, row and branch registers, then any work qubits.
    """
    circuit, (feature, row, branch, _, _, work) = allocate_registers(
        preparation, feature_qubits, evolution, 1, branch_qubits=1, clock_qubits=0, flag_qubits=0
    )
    measured = [*branch, *(feature if measure_feature else [])]
    circuit.add_register(ClassicalRegister(len(measured), "meas"))
    circuit.compose(preparation, [*feature, *row, *branch], inplace=True)
    # Move the data's state to where the ancilla `branch` is 1, which enables the evolution.
    circuit.x(branch)
    circuit.compose(evolution, [*branch, *feature, *work], inplace=True, copy=False)
    circuit.p(phase, branch)
    circuit.compose(interference_readout(len(measured) - 1), measured, inplace=True)
    return circuit
