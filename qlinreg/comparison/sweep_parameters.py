"""The settings that a sweep can vary, and how each is applied to an estimator."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator, clone

import qlinreg
from qlinreg._utils.validation import check_choice
from qlinreg.comparison.methods import create_single_qubo_regressor, named_methods

if TYPE_CHECKING:
    from dimod import Sampler

    from qlinreg.annealing.simulated_chip import SimulatedChip
    from qlinreg.backends import BackendLike
    from qlinreg.backends.ibm.simulated_device import SimulatedDevice

INTEGER_SETTINGS = ("clock_qubits", "copies", "shots", "precision_bits", "num_reads")
_CHIP_OPTIONS = ("chain_strength", "annealing_time")
SETTINGS = (*INTEGER_SETTINGS, "noise", "degree", *_CHIP_OPTIONS)
# On an annealer, these change how a QUBO is sampled, and not the number of reads.
SAMPLING_SETTINGS = (*_CHIP_OPTIONS, "noise", "sampler", "sample_kwargs")
_DEFAULT_METHODS = {
    "noise": "qsvt",  # QSVT has the shortest circuits.
    "degree": "qsvt",
    **dict.fromkeys(
        ("precision_bits", "num_reads", "bits_per_weight", "sampler", *_CHIP_OPTIONS), "annealing"
    ),
    **dict.fromkeys(("n_nonzero_coefs", "l0_penalty"), "best-subset"),
}


def get_default_method(setting: str) -> str:
    """Return the name of the regression method to use by default when varying ``setting``."""
    return _DEFAULT_METHODS.get(setting, "gate")


def create_single_round_estimator(
    method: str, setting: str, values: Sequence[Any], feature_count: int
) -> BaseEstimator:
    """Create the estimator named ``method``, for measuring the effect of varying ``setting``.

    Iterative refinement is disabled, because it would mask that effect. If ``setting`` is
    ``"precision_bits"``, the largest of its ``values`` and ``feature_count`` determine the
    annealer's number of reads.
    """
    if method == "annealing" and setting == "precision_bits":
        return create_single_qubo_regressor(max(values), feature_count)
    estimator = named_methods([method])[method]
    if "rounds" in estimator.get_params():
        estimator.set_params(rounds=1)
    if method == "gate" and setting in INTEGER_SETTINGS:
        # With a small tol, the swept setting dominates the error.
        estimator.set_params(evolution="lmr" if setting == "copies" else "exact", tol=1e-6)
    return estimator


def apply_setting(estimator: BaseEstimator, setting: str, value: object) -> BaseEstimator:
    """Return a clone of ``estimator`` with ``setting`` set to ``value``.

    ``setting`` is one of the estimator's parameters, or else ``"noise"``, ``"precision_bits"``,
    ``"chain_strength"`` or ``"annealing_time"``, which also apply to nested estimators.

    Raises:
        ValueError: If the estimator has no such setting.
    """
    parameters = estimator.get_params()
    if setting in parameters:
        return clone(estimator).set_params(**{setting: value})
    base_names = {name: name.split("__")[-1] for name in parameters}
    indirect_settings = [
        name
        for name, converters in _INDIRECT_SETTINGS.items()
        if converters.keys() & base_names.values()
    ]
    check_choice("setting", setting, [*indirect_settings, *parameters])
    converters = _INDIRECT_SETTINGS[setting]
    changes = {
        name: converters[base_name](parameters[name], value)
        for name, base_name in base_names.items()
        if base_name in converters
    }
    return clone(estimator).set_params(**changes)


def _create_precision(_: object, precision_bits: int) -> list[float]:
    from qlinreg.annealing.encoding import create_signed_precision

    return create_signed_precision(precision_bits).tolist()


def _create_noisy_device(backend: BackendLike, noise: float) -> SimulatedDevice:
    snapshot = "fake_kingston" if backend == "auto" else getattr(backend, "snapshot", backend)
    if not (isinstance(snapshot, str) and snapshot.startswith("fake_")):
        raise ValueError(
            f"The noise of backend={backend!r} cannot be scaled. Use backend='auto', a snapshot "
            "such as backend='fake_kingston', or a SimulatedDevice."
        )
    return qlinreg.SimulatedDevice(snapshot, noise)


def _create_noisy_chip(sampler: str | Sampler, noise: float) -> SimulatedChip:
    from qlinreg.annealing.simulated_chip import TOPOLOGIES, SimulatedChip

    topology = "pegasus" if sampler == "simulated" else getattr(sampler, "topology", sampler)
    if topology not in TOPOLOGIES:
        raise ValueError(
            f"The noise of sampler={sampler!r} cannot be set. Use sampler='simulated', a topology "
            "such as sampler='pegasus', or a SimulatedChip."
        )
    return SimulatedChip(topology, noise=noise)


def _select_chip(sampler: str | Sampler, _: object) -> str | Sampler:
    """Replace plain simulated annealing, which has no chains or anneal, with a simulated chip."""
    return "pegasus" if sampler == "simulated" else sampler


def _set_sample_option(
    name: str, sample_kwargs: Mapping[str, object] | None, value: object
) -> dict[str, object]:
    """Return ``sample_kwargs`` with ``name`` set to ``value``, or unset if that is None."""
    options = {**(sample_kwargs or {}), name: value}
    if value is None:
        del options[name]
    return options


# The settings that are not estimator parameters. Each maps the parameters that it changes to a
# function from (the parameter's current value, the setting's value) to the parameter's new value.
_INDIRECT_SETTINGS: dict[str, dict[str, Callable[[Any, Any], object]]] = {
    "noise": {"backend": _create_noisy_device, "sampler": _create_noisy_chip},
    "precision_bits": {"precision": _create_precision},
    **{
        name: {"sampler": _select_chip, "sample_kwargs": partial(_set_sample_option, name)}
        for name in _CHIP_OPTIONS
    },
}
