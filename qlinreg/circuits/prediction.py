"""The complete circuits of Schuld et al., composed from its four steps."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ClassicalRegister, QuantumCircuit, QuantumRegister

from qlinreg.circuits.branches import prepare_branches
from qlinreg.circuits.inversion import eigenvalue_inversion
from qlinreg.circuits.phase_estimation import InverseFourierGate, phase_estimation
from qlinreg.circuits.readout import interference_readout
from qlinreg.circuits.state_preparation import StatePreparation, prepare_data, prepare_state
from qlinreg.circuits.states import Amplitudes, Data, DataState, as_matrix


def prediction_circuit(
    X: Data,
    y: Amplitudes,
    x: Amplitudes,
    evolution: QuantumCircuit,
    controls: int,
    *,
    table: ArrayLike | None = None,
    state_preparation: StatePreparation = prepare_state,
) -> QuantumCircuit:
    """Build the measured circuit that predicts ``x @ pinv(X) @ y``.

    Bit 0 is the branch qubit, the ancilla of a Hadamard test, and gives ``sign = (-1)**bit0``.
    With ``table=None`` the other bits are the integer ``k`` in the clock, the phase register, and
    you score each shot as ``sign * table[k]`` afterwards. With a table, bit 1 is the flag qubit of
    Schuld et al., and each shot scores ``sign * flag * max|table|``. The mean score times
    ``|x| |y| / |X|`` is the prediction, or its real part for complex data.

    Args:
        X: A matrix of shape (rows, features), or a ``DataState``.
        y: The target: a vector of shape (rows,), or a circuit on the row register.
        x: The row to predict: a vector of shape (features,), or a circuit on the feature register.
        evolution: A circuit in which control ``j`` applies ``exp(i rho t 2**j)`` for a time ``t``,
            where rho is the density matrix ``X.T @ conj(X) / |X|**2``.
        controls: The number of the evolution's controls. The clock has ``controls + 1`` qubits.
        table: The filter function that rotates the flag: a weight for each ``k``, which
            approximates the reciprocal of that outcome's eigenvalue. Its shape is (2**(controls +
            1),).
        state_preparation: A function from amplitudes to a circuit.

    Returns:
        A circuit on the feature, row, branch and clock registers, then any flag and work qubits.

    Raises:
        ValueError: If the sizes of the arguments do not match.
    """
    return compose_prediction(
        *prepare_branches(X, y, x, state_preparation), evolution, controls, table
    )


def compose_prediction(
    preparation: QuantumCircuit,
    feature_qubits: int,
    evolution: QuantumCircuit,
    controls: int,
    table: ArrayLike | None = None,
    *,
    measure_feature: bool = False,
) -> QuantumCircuit:
    """Build the measured prediction circuit of Schuld et al. after a given state preparation.

    It applies phase estimation to ``evolution``, and ends in a Hadamard test whose ancilla, the
    branch qubit, is measured into bit 0. ``|psi_X>``, ``|y>`` and ``|x>`` are the amplitude
    encodings of the data matrix, the target and the row to predict.

    Args:
        preparation: Prepares ``(|0>|psi_X> + |1>|y>|x>) / sqrt(2)``, with the branch qubit last.
        feature_qubits: The size of the feature register.
        evolution: The evolution under the data's density matrix, with ``controls`` control qubits.
        controls: The number of the evolution's controls.
        table: A weight for each outcome of phase estimation, which sets the amplitude of a measured
            flag qubit. None measures the phase register (the clock) instead.
        measure_feature: Also measure the feature register, into the last bits.
    """
    circuit, (feature, row, branch, clock, flag, work) = allocate_registers(
        preparation,
        feature_qubits,
        evolution,
        controls,
        branch_qubits=1,
        clock_qubits=controls + 1,
        flag_qubits=int(table is not None),
    )
    measured = [*branch, *(flag or clock), *(feature if measure_feature else [])]
    circuit.add_register(ClassicalRegister(len(measured), "meas"))

    circuit.compose(preparation, [*feature, *row, *branch], inplace=True)
    estimation = phase_estimation(evolution, controls)
    circuit.compose(estimation, [*clock, *feature, *work], inplace=True, copy=False)
    if table is not None:
        inversion = _build_inversion(table, clock, branched=True)
        circuit.compose(inversion, [*flag, *clock, *branch], inplace=True)
    circuit.compose(interference_readout(len(measured) - 1), measured, inplace=True)
    return circuit


def inverted_state(
    X: Data,
    evolution: QuantumCircuit,
    controls: int,
    table: ArrayLike,
    *,
    undo: QuantumCircuit | None = None,
    state_preparation: StatePreparation = prepare_state,
) -> QuantumCircuit:
    """Prepare ``|psi_1>`` of Schuld et al., which is ``sum_r |u_r>|v_r> / sigma_r``, normalised.

    ``sigma_r`` are the singular values of ``X``, and ``u_r`` and ``v_r`` its left and right
    singular vectors. The row and feature registers hold that state after postselection on the flag
    qubit being 1 and the clock, the phase register, being 0.

    Args:
        X: A matrix of shape (rows, features), or a ``DataState``.
        evolution: The evolution under the density matrix of ``X``, with ``controls`` control
            qubits.
        controls: The number of the evolution's controls. The clock has ``controls + 1`` qubits.
        table: The filter function: for each value of the clock, a weight that sets the flag's
            amplitude. Its shape is (2**(controls + 1),).
        undo: The time-reversed evolution, by default ``evolution.inverse()``. The circuit of
            :func:`lmr_evolution` has resets and no inverse, so build it again with ``-time``.
        state_preparation: A function from amplitudes to a circuit.

    Returns:
        A circuit on the feature, row, clock and flag registers, then any work qubits.

    Raises:
        ValueError: If the sizes of the arguments do not match.
    """
    preparation, feature_qubits = prepare_data(
        X if isinstance(X, DataState) else as_matrix(X), state_preparation
    )
    circuit, (feature, row, _, clock, flag, work) = allocate_registers(
        preparation,
        feature_qubits,
        evolution,
        controls,
        branch_qubits=0,
        clock_qubits=controls + 1,
        flag_qubits=1,
    )
    control_qubits = clock[:0:-1]
    circuit.compose(preparation, [*feature, *row], inplace=True)
    circuit.compose(phase_estimation(evolution, controls), [*clock, *feature, *work], inplace=True)
    circuit.compose(_build_inversion(table, clock, branched=False), [*flag, *clock], inplace=True)
    circuit.append(InverseFourierGate(len(clock)).inverse(), clock)
    undo = evolution.inverse() if undo is None else undo
    circuit.compose(undo, [*control_qubits, *feature, *work], inplace=True)
    circuit.h(control_qubits)
    return circuit


def allocate_registers(
    preparation: QuantumCircuit,
    feature_qubits: int,
    evolution: QuantumCircuit,
    controls: int,
    *,
    branch_qubits: int,
    clock_qubits: int,
    flag_qubits: int,
) -> tuple[QuantumCircuit, list[QuantumRegister]]:
    """Create an empty circuit with the registers that ``preparation`` and ``evolution`` need.

    Returns:
        The circuit, and the feature, row, branch, clock, flag and work registers. The list
        includes registers of size 0, which the circuit omits.

    Raises:
        ValueError: If ``evolution`` does not match ``controls`` and ``feature_qubits``.
    """
    if evolution.num_qubits < controls + feature_qubits or evolution.num_clbits:
        raise ValueError(
            f"The evolution needs {controls} control and {feature_qubits} feature qubits and no "
            f"classical bits, but has {evolution.num_qubits} qubits and "
            f"{evolution.num_clbits} classical bits."
        )
    evolution_sizes = {register.name: register.size for register in evolution.qregs}
    actual = (evolution_sizes.get("control", 0), evolution_sizes.get("feature"))
    if "feature" in evolution_sizes and actual != (controls, feature_qubits):
        raise ValueError(
            f"The evolution was built for {actual[0]} control and {actual[1]} "
            f"feature qubits, not {controls} and {feature_qubits}."
        )
    sizes = {
        "feature": feature_qubits,
        "row": preparation.num_qubits - feature_qubits - branch_qubits,
        "branch": branch_qubits,
        "clock": clock_qubits,
        "flag": flag_qubits,
        "work": evolution.num_qubits - controls - feature_qubits,
    }
    registers = [QuantumRegister(size, name) for name, size in sizes.items()]
    return QuantumCircuit(*filter(len, registers), name="prediction"), registers


def _build_inversion(table: ArrayLike, clock: QuantumRegister, *, branched: bool) -> QuantumCircuit:
    if np.size(table) != 2 ** len(clock):
        raise ValueError(
            f"table needs {2 ** len(clock)} values for {len(clock)} clock qubits, "
            f"not {np.size(table)}."
        )
    return eigenvalue_inversion(table, branched=branched)
