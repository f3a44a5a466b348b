"""Transpilation to the gates of a device or a noise model, once for each circuit shape."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import PassManager, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import ApplyLayout

from qlinreg.backends import error_rates
from qlinreg.backends.experiment import CircuitResources, Experiment
from qlinreg.backends.layout import IdleAwareLayout
from qlinreg.backends.line.layers import GivensLayers
from qlinreg.backends.line.synthesis import synthesize_for_basis
from qlinreg.backends.line.transpiler import LineTranspiler
from qlinreg.backends.requirements import CircuitRequirements
from qlinreg.backends.scheduling import find_active_qubits, schedule_circuit
from qlinreg.backends.tiles.circuit import TiledCircuit
from qlinreg.circuits.counting import count_gates
from qlinreg.circuits.lowering import get_preparation_angles, lower, parameterize_preparations


class Pub(NamedTuple):
    """A transpiled circuit, ready to be sampled.

    Attributes:
        circuit: The circuit, which may be a parameterised template that other PUBs share.
        angles: The values of ``circuit.parameters``, or None if the circuit is not a template.
        shots: The number of executions. Each gives one shot per tile, which is an instance of the
            circuit on its own disjoint qubits.
        requirements: The requirements of the circuit before transpilation.
        tiles: The tiles that ``circuit`` consists of, or None if it is a single instance.
    """

    circuit: QuantumCircuit
    angles: np.ndarray | None
    shots: int
    requirements: CircuitRequirements
    tiles: TiledCircuit | None = None

    def to_sampler_pub(self) -> tuple[QuantumCircuit, np.ndarray | None, int]:
        """Return the tuple that ``BaseSamplerV2.run`` takes."""
        return self.circuit, self.angles, self.shots

    def remove_tiles(self) -> Pub:
        """Return this PUB with a single instance of its circuit, in place of parallel ones."""
        return self._replace(circuit=self.tiles.source, tiles=None) if self.tiles else self

    def bind_angles(self) -> QuantumCircuit:
        """Return the circuit with ``angles`` assigned to its parameters."""
        return self.circuit if self.angles is None else self.circuit.assign_parameters(self.angles)


def count_transpiled_resources(circuit: QuantumCircuit, copies: int) -> CircuitResources:
    """Return the size of a transpiled circuit in its own native gates and active qubits."""
    qubit_count = len(find_active_qubits(circuit))
    if circuit.has_control_flow_op():
        count = count_gates(circuit)
        return CircuitResources(qubit_count, count.two_qubit_gates, count.depth, copies)
    depth = circuit.depth(lambda item: len(item.qubits) > 1 and not item.is_directive())
    return CircuitResources(qubit_count, circuit.num_nonlocal_gates(), depth, copies)


class CircuitTranspiler:
    """Transpiles circuits, and caches a parameterised template for each shape.

    Args:
        target: The device to lay out and route for, if any.
        basis_gates: The gates that a noise model has errors for, if there is a model.
        pass_manager: The user's pass manager, which replaces the preset one.
        schedule: Whether to make idle time explicit, so that a simulator applies relaxation to it.
    """

    def __init__(
        self,
        target: Target | None,
        basis_gates: Sequence[str] | None,
        pass_manager: PassManager | None,
        *,
        schedule: bool,
    ) -> None:
        self.target = target
        self.basis_gates = basis_gates
        self.pass_manager = pass_manager
        self.schedule = schedule
        # This transpiler maps a circuit to a path of coupled qubits. It replaces the preset pass
        # manager for circuits that conserve the Hamming weight.
        self.line_transpiler = None
        if target is not None and pass_manager is None:
            self.line_transpiler = LineTranspiler(target)
        self._templates: dict[Hashable, QuantumCircuit] = {}

    @property
    def only_decomposes(self) -> bool:
        """Whether transpiling only changes basis gates, with no layout, routing or user passes."""
        return self.pass_manager is None and self.target is None

    def create_pub(self, experiment: Experiment, shots: int = 1) -> Pub:
        """Return the experiment's transpiled circuit, with its angles and ``shots``."""
        transpile = self.transpile_circuit
        if experiment.requirements.conserves_weight:
            transpile = self._transpile_givens_circuit
        if experiment.shape is None:
            return Pub(transpile(experiment.circuit), None, shots, experiment.requirements)
        if experiment.shape not in self._templates:
            self._templates[experiment.shape] = transpile(
                parameterize_preparations(experiment.circuit)
            )
        template = self._templates[experiment.shape]
        angles = get_preparation_angles(experiment.circuit)[
            [angle.index for angle in template.parameters]
        ]
        return Pub(template, angles, shots, experiment.requirements)

    def transpile_circuit(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """Return ``circuit`` in the gates, and on the qubits, that the backend runs."""
        if self.only_decomposes:
            return lower(circuit, self.basis_gates or ["u", "cx"])
        if self.pass_manager is None:
            transpiled = self._preset_pass_manager.run(lower(circuit))
        else:
            transpiled = self._run_custom_passes(self.pass_manager, lower(circuit))
        if self.schedule and self.target is not None:
            return schedule_circuit(transpiled, self.target)
        return transpiled

    def _transpile_givens_circuit(self, circuit: QuantumCircuit) -> QuantumCircuit:
        if self.line_transpiler is not None:
            transpiled = self.line_transpiler.transpile_circuit(circuit)
            return schedule_circuit(transpiled, self.target) if self.schedule else transpiled
        if self.only_decomposes and self.basis_gates:
            return synthesize_for_basis(GivensLayers.from_circuit(circuit), self.basis_gates)
        return self.transpile_circuit(circuit)

    @cached_property
    def _preset_pass_manager(self) -> PassManager:
        preset = generate_preset_pass_manager(3, target=self.target, seed_transpiler=0)
        if error_rates.has_errors(self.target):
            preset.post_optimization = PassManager([IdleAwareLayout(self.target), ApplyLayout()])
        return preset

    def _run_custom_passes(self, passes: PassManager, circuit: QuantumCircuit) -> QuantumCircuit:
        transpiled = passes.run(circuit)
        if self.basis_gates and self._find_unsupported_instruction(transpiled):
            transpiled = lower(transpiled, self.basis_gates)
        if self.target is not None and (
            unsupported := self._find_unsupported_instruction(transpiled)
        ):
            raise ValueError(
                f"pass_manager left {unsupported}, which the device or its noise model does not "
                "support. Build it for that device, or set pass_manager=None."
            )
        return transpiled

    def _find_unsupported_instruction(self, circuit: QuantumCircuit) -> str | None:
        """Describe the first instruction that the target or the basis lacks, or return None.

        It must be caught here, because a simulator would run it without applying any noise.
        """
        for name, qubits in error_rates.count_instructions(circuit):
            if self.target is None:
                is_supported = name in (*(self.basis_gates or ()), "measure", "reset")
            else:
                is_supported = self.target.instruction_supported(name, qubits)
            if not is_supported:
                return f"a {name!r} instruction on qubits {list(qubits)}"
        return None
