"""The basis gates, the device, the error rates and the error matrices of an Aer noise model."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import Delay
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import PTM, Kraus, Operator, Pauli, SuperOp, process_fidelity
from qiskit.transpiler import InstructionProperties, Target
from qiskit_aer.noise import NoiseModel, PauliLindbladError

from qlinreg.backends.relaxation import Relaxation

READOUT = "readout"
"""The instruction name under which ``ErrorMatrices`` stores classical readout errors."""

# The typical number of each one-qubit gate per two-qubit gate, after decomposition to basis gates.
_GATES_PER_TWO_QUBIT_GATE = {"sx": 2.5, "rz": 3.5, "x": 0, "id": 0}
_DEFAULT_GATES_PER_TWO_QUBIT_GATE = 1.5


def summarize_noise_model(model: NoiseModel | None) -> NoiseModelSummary | None:
    """Return the summary of ``model``, or None if there is no model or it has no errors."""
    return None if model is None or model.is_ideal() else NoiseModelSummary(model)


@dataclass(frozen=True)
class NoiseModelSummary:
    """The properties of an Aer noise model that are needed to transpile and to forecast errors."""

    model: NoiseModel

    def select_basis_gates(self) -> list[str]:
        """Return a universal set of basis gates that includes every standard gate with an error."""
        gates = get_standard_gate_name_mapping()
        noisy = set(self.model.noise_instructions) & gates.keys() - {"measure", "reset", "delay"}
        one_qubit = {name for name in noisy if gates[name].num_qubits == 1}
        two_qubit = {name for name in noisy if gates[name].num_qubits == 2}
        if not one_qubit & {"u", "u3"}:
            one_qubit |= {"rz"} if one_qubit & {"r", "rx", "sx", "h"} else {"rz", "sx"}
        if two_qubit <= {"swap"}:
            two_qubit.add("cx")
        return sorted(one_qubit | two_qubit)

    def find_target(self) -> Target | None:
        """Return the ``Target`` that the noise model describes, or None if it fits any qubits.

        Aer applies an error that is defined for specific qubits only to those. So a circuit must be
        transpiled to this target, or its gates on other qubits would run without noise.
        """
        return _get_source_target(self.model) or self._create_target()

    def describe_errors(self) -> list[object]:
        """Return the model's serialised errors, without the random ids that Aer assigns."""
        errors = self.model.to_dict(serializable=True)["errors"]
        return [{key: value for key, value in error.items() if key != "id"} for error in errors]

    def estimate_signal(self, two_qubit_gates: float, bit_count: int) -> float:
        """Estimate the fraction of error-free shots from the numbers of gates and measured bits."""
        gates = get_standard_gate_name_mapping()
        rates = {name: rate for name, rate in self._error_rates.items() if name in gates}
        readout_error = rates.pop("measure", 0.0)
        two_qubit_error = max(
            (rates[name] for name in rates if gates[name].num_qubits == 2 and name != "swap"),
            default=0.0,
        )
        losses = sorted(
            _GATES_PER_TWO_QUBIT_GATE.get(name, _DEFAULT_GATES_PER_TWO_QUBIT_GATE) * rate
            for name, rate in rates.items()
            if gates[name].num_qubits == 1 and name != "reset"
        )
        # The transpiler decomposes one-qubit unitaries into one kind of gate, or into RZ and one
        # other kind. So count only the one or two kinds with the largest errors.
        one_qubit_signal = math.exp(-sum(losses[-2:] if "rz" in rates else losses[-1:]))
        gate_signal = ((1 - two_qubit_error) * one_qubit_signal) ** two_qubit_gates
        return gate_signal * (1 - readout_error) ** bit_count

    @cached_property
    def _error_rates(self) -> dict[str, float]:
        """The probability of an error in each instruction, averaged over the qubits."""
        gates = get_standard_gate_name_mapping()
        rates_by_kind = defaultdict(list)
        for error in self.model.to_dict()["errors"]:
            # Skip an error on a custom label: it may act on too many qubits for a matrix.
            if not gates.keys() & error["operations"]:
                continue
            if error["type"] == "roerror":
                rate = 1 - np.mean(np.diagonal(error["probabilities"]))
            else:
                rate = 1 - process_fidelity(_build_channel(error))
            for name in error["operations"]:
                rates_by_kind[name, error["type"]].append(rate)
        rates: defaultdict[str, float] = defaultdict(float)
        for (name, _), qubit_rates in rates_by_kind.items():
            rates[name] = 1 - (1 - rates[name]) * (1 - float(np.mean(qubit_rates)))
        return rates

    def _create_target(self) -> Target | None:
        """Return a target that couples only the qubit pairs for which the model defines an error.

        Return None if the model has no two-qubit error, or has one that applies to all pairs.
        """
        gates = get_standard_gate_name_mapping()
        errors = ErrorMatrices(self.model)
        basis = self.select_basis_gates()
        pairs = {name: errors.list_qubits(name) for name in basis if gates[name].num_qubits == 2}
        if not any(pairs.values()) or any(() in qubits for qubits in pairs.values()):
            return None
        qubit_count = 1 + max(self.model.noise_qubits)
        target = Target(num_qubits=qubit_count)
        for name in [*basis, "measure", "reset"]:
            operands = pairs.get(name, [(qubit,) for qubit in range(qubit_count)])
            properties = {
                qubits: InstructionProperties(error=errors.compute_error_rate(name, qubits))
                for qubits in operands
            }
            target.add_instruction(gates[name], properties)
        return target


class ErrorMatrices:
    """A noise model's errors as matrices, each computed when it is first requested."""

    def __init__(self, noise_model: NoiseModel) -> None:
        source = _get_source_target(noise_model)
        self._relaxation = source and Relaxation.from_target(source)
        self._has_other_passes = any(
            getattr(noise_pass, "_target", None) is None or noise_pass._p1s.any()
            for noise_pass in noise_model._custom_noise_passes
        )
        self._errors: dict[tuple[str, tuple[int, ...]], dict[str, Any]] = {}
        self._matrices: dict[str, np.ndarray] = {}
        for error in noise_model.to_dict()["errors"]:
            (name,) = error["operations"]
            (qubits,) = error.get("gate_qubits", [()])
            self._errors[READOUT if error["type"] == "roerror" else name, tuple(qubits)] = error

    @property
    def is_complete(self) -> bool:
        """Whether Pauli transfer matrices and one-qubit readout matrices describe the noise model.

        They cannot describe correlated readout errors, errors on barriers, or any error on delays
        other than relaxation at zero temperature.
        """
        return not self._has_other_passes and not any(
            name in ("barrier", "delay") or (name == READOUT and len(error["probabilities"]) > 2)
            for (name, _), error in self._errors.items()
        )

    def list_qubits(self, name: str) -> list[tuple[int, ...]]:
        """List the qubits on which instruction ``name`` has an error. ``()`` means all qubits."""
        return [qubits for error_name, qubits in self._errors if error_name == name]

    def compute_error_rate(self, name: str, qubits: tuple[int, ...]) -> float:
        """Return the probability of an error in an instruction, including any readout error."""
        matrices = [self.get_matrix(name, qubits)]
        if name == "measure":
            matrices.append(self.get_matrix(READOUT, qubits))
        fidelities = [np.diagonal(matrix).mean() for matrix in matrices if matrix is not None]
        return max(0.0, 1 - float(np.prod(fidelities)))

    def compute_delay_matrix(self, delay: Delay, qubit: int) -> np.ndarray:
        """Return the Pauli transfer matrix of ``delay`` on ``qubit``, of shape (4, 4)."""
        if self._relaxation is None:
            return np.eye(4)
        return self._relaxation.compute_transfer_matrix(delay, qubit)

    def get_matrix(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None:
        """Return the Pauli transfer matrix of an instruction's error, or None if it has none.

        For ``name=READOUT``, return the matrix of ``P(reported bit = row | true bit = column)``.
        """
        # As in Aer, an error on specific qubits overrides an error on all qubits.
        error = self._errors.get((name, qubits)) or self._errors.get((name, ()))
        if error is None:
            return None
        if name == READOUT:
            return np.transpose(error["probabilities"])
        if error["id"] not in self._matrices:
            self._matrices[error["id"]] = PTM(_build_channel(error, len(qubits))).data.real
        return self._matrices[error["id"]]


def _get_source_target(noise_model: NoiseModel) -> Target | None:
    """Return the target that ``NoiseModel.from_backend`` read. Aer has no public accessor."""
    passes = noise_model._custom_noise_passes
    return getattr(passes[0], "_target", None) if passes else None


def _build_channel(error: dict[str, Any], min_qubits: int = 1) -> SuperOp:
    """Build the channel of an error from ``NoiseModel.to_dict``, on at least ``min_qubits``.

    Aer's ``QuantumError.from_dict`` supports few of the gates that an error can contain.
    """
    if error["type"] == "plerror":
        return SuperOp(PauliLindbladError.from_dict(error).to_quantumchannel())
    circuits = error["instructions"]
    widths = (max(instruction["qubits"]) + 1 for circuit in circuits for instruction in circuit)
    dimension = 4 ** max([min_qubits, *widths])
    mixture = SuperOp(np.zeros((dimension, dimension)))
    for probability, circuit in zip(error["probabilities"], circuits, strict=True):
        channel = SuperOp(np.eye(dimension))
        for instruction in circuit:
            step = _build_instruction_channel(instruction["name"], instruction.get("params", []))
            channel = channel.compose(step, instruction["qubits"])
        mixture += probability * channel
    return mixture


def _build_instruction_channel(name: str, params: list[Any]) -> SuperOp:
    if name == "kraus":
        return SuperOp(Kraus(params))
    if name == "pauli":
        return SuperOp(Operator(Pauli(params[0])))
    if name in ("unitary", "diagonal"):
        return SuperOp(Operator(params[0] if name == "unitary" else np.diag(params)))
    if name not in get_standard_gate_name_mapping():
        raise ValueError(
            f"An error in the noise model contains the unsupported gate {name!r}: replace it with "
            "a UnitaryGate."
        )
    return SuperOp(get_standard_gate_name_mapping()[name].base_class(*params))
