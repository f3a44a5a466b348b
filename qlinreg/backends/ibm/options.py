"""The Runtime Sampler's options: those that affect outcomes, and the default error suppression."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Self

from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target
from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots
from qiskit_ibm_runtime.executor_sampler.prepare import prepare
from qiskit_ibm_runtime.options_models.sampler import SamplerOptions

from qlinreg.backends import error_rates
from qlinreg.backends.line.forecast import compute_decoupling_factor
from qlinreg.backends.transpilation import Pub

# The options with these prefixes do not affect a job's outcomes.
_METADATA_PREFIXES = (
    "default_shots",
    "environment.",
    "execution.scheduler_timing",
    "execution.stretch_values",
    "max_execution_time",
)
_TWIRLABLE_INSTRUCTIONS = {"cx", "cz", "ecr", "barrier"}
# Twirling removes no error, but converts coherent errors to attenuation, which a fit corrects.
# Enable it if its added gates raise the circuit's total error by less than this fraction.
_MAX_TWIRLING_OVERHEAD = 0.25


@dataclass(frozen=True)
class ErrorSuppression:
    """The error suppression methods to enable where the user's options are unset.

    Attributes:
        decouple: Whether to apply dynamical decoupling to idle qubits.
        twirl_gates: Whether to apply Pauli twirling to two-qubit gates.
        twirl_measurements: Whether to twirl measurements.
    """

    decouple: bool = False
    twirl_gates: bool = False
    twirl_measurements: bool = False

    @classmethod
    def from_calibration(cls, pub: Pub, device: BackendV2, target: Target | None) -> Self:
        """Decide whether to enable dynamical decoupling and twirling for the circuit in ``pub``.

        A method is enabled if the circuit supports it, and its benefit outweighs the errors of the
        gates that it adds.

        Args:
            pub: The transpiled circuit.
            device: The device, for which qiskit-ibm-runtime inserts those gates.
            target: The device's error rates and durations. With none, no method is selected.
        """
        if target is None or not error_rates.has_errors(target) or pub.requirements.dynamic:
            return cls()
        base_signal = error_rates.compute_gate_signal(target, pub.circuit)

        def build_circuit(suppression: ErrorSuppression) -> QuantumCircuit:
            return apply_client_passes(pub, suppression.merge_options(SamplerOptions()), device)

        decouple = False
        if error_rates.estimate_shot_seconds(target, pub.circuit) is not None:
            decoupled = build_circuit(cls(decouple=True))
            if pub.requirements.conserves_weight:
                decouple = compute_decoupling_factor(target, pub.circuit, decoupled) > 1
            else:
                idle_signal = error_rates.compute_dephasing_signal(target, decoupled)
                decoupled_signal = error_rates.compute_gate_signal(target, decoupled)
                decouple = decoupled_signal > base_signal * idle_signal
        if pub.requirements.conserves_weight:
            # Twirling of gates or measurements makes qiskit-ibm-runtime remove barriers. This
            # circuit needs them to keep H gates next to its rotations, so that idle qubits stay in
            # the computational basis, where |0> does not decay.
            return cls(decouple)
        multi_qubit_names = {item.name for item in pub.circuit.data if len(item.qubits) > 1}
        if pub.requirements.resets or not multi_qubit_names <= _TWIRLABLE_INSTRUCTIONS:
            return cls(decouple)
        twirled = build_circuit(cls(twirl_gates=True, twirl_measurements=True))
        min_signal = math.pow(base_signal, 1 + _MAX_TWIRLING_OVERHEAD)
        twirl_gates = error_rates.compute_gate_signal(target, twirled) > min_signal
        return cls(decouple, twirl_gates=twirl_gates, twirl_measurements=True)

    def merge_options(self, user_options: SamplerOptions) -> SamplerOptions:
        """Return a copy of ``user_options`` with its unset error suppression options filled in.

        Dynamical decoupling, gate twirling and measurement twirling are each enabled as in
        ``self``.
        """
        options = user_options.model_copy(deep=True)
        decoupling = options.dynamical_decoupling
        if "enable" not in decoupling.model_fields_set:
            decoupling.enable = self.decouple
            if "skip_reset_qubits" not in decoupling.model_fields_set:
                decoupling.skip_reset_qubits = True  # A qubit in |0> cannot dephase.
        if options.twirling.enable_gates is None:
            options.twirling.enable_gates = self.twirl_gates
        if options.twirling.enable_measure is None:
            options.twirling.enable_measure = self.twirl_measurements
        return options


def apply_client_passes(pub: Pub, options: SamplerOptions, device: BackendV2) -> QuantumCircuit:
    """Return the circuit of ``pub`` as qiskit-ibm-runtime would submit it with ``options``.

    It then includes the gates of any twirling and dynamical decoupling.
    """
    program, _ = prepare([pub.to_sampler_pub()], options, backend=device)
    return program.items[0].circuit


def get_fixed_shots(options: SamplerOptions) -> int | None:
    """Return the shots per circuit if the twirling options fully determine them, or else None."""
    counts = (options.twirling.num_randomizations, options.twirling.shots_per_randomization)
    if is_twirling_enabled(options) and all(isinstance(count, int) for count in counts):
        return math.prod(counts)
    return None


def count_executed_shots(shots: int, options: SamplerOptions) -> int:
    """Return the number of shots that IBM's sampler runs when ``shots`` are requested.

    With twirling it is the number of randomizations times the shots of each, which may differ.
    """
    if not is_twirling_enabled(options):
        return shots
    # The deprecated SamplerV2 marks a default count with the falsy Unset, instead of "auto".
    counts = (options.twirling.num_randomizations, options.twirling.shots_per_randomization)
    return math.prod(calculate_twirling_shots(shots, *(count or "auto" for count in counts)))


def list_outcome_options(options: SamplerOptions) -> list[tuple[str, object]]:
    """List the dotted name and the value of each option that could change a job's outcomes.

    The list is hashed into the name of the directory that caches job results. Options at their
    defaults are omitted, so that a new option in qiskit-ibm-runtime does not change that name.
    """
    defaults = dict(_flatten_options(type(options)()))
    values = {
        name: value
        for name, value in _flatten_options(options)
        if not name.startswith(_METADATA_PREFIXES) and repr(value) != repr(defaults.get(name))
    }
    # Record an explicit enable=False although it equals IBM's default: if the option is unset,
    # qlinreg may enable dynamical decoupling itself.
    if "enable" in getattr(options.dynamical_decoupling, "model_fields_set", ()):
        values["dynamical_decoupling.enable"] = options.dynamical_decoupling.enable
    return sorted(values.items())


def is_twirling_enabled(options: SamplerOptions) -> bool:
    """Return whether ``options`` explicitly enable twirling of gates or measurements."""
    return options.twirling.enable_gates is True or options.twirling.enable_measure is True


def _flatten_options(options: SamplerOptions) -> Iterator[tuple[str, object]]:
    """Yield each option's name and value. An option in a section is named ``section.name``."""
    # The deprecated server-side sampler's options are a dataclass.
    sections = options.model_dump() if isinstance(options, SamplerOptions) else asdict(options)
    for section, content in sections.items():
        if isinstance(content, Mapping):
            yield from ((f"{section}.{name}", value) for name, value in content.items())
        else:
            yield section, content
