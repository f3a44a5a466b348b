"""The error for a circuit that is passed in place of an array. It needs no import of Qiskit."""

from qlinreg._utils.imports import is_from_module


def check_not_circuit(**arrays: object) -> None:
    """Raise ``ValueError`` if a named argument is a circuit, a gate, or one of their wrappers."""
    for name, value in arrays.items():
        if is_from_module(value, "qiskit.circuit") or is_from_module(value, "qlinreg.circuits"):
            raise ValueError(
                f"{name} must be an array, not a {type(value).__name__}. For a matrix that exists "
                "only as a circuit, pass circuits.BlockEncoding(circuit, num_system_qubits=..., "
                "subnormalization=...) to predict_from_block_encoding or "
                "circuits.build_solution_circuit. If the circuit prepares the data as a state, "
                "pass a circuits.DataState to predict_from_states."
            )
