"""The built-in methods, which ``compare`` and the command line select by name."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import qlinreg
from qlinreg._utils.validation import check_choice

REFERENCE_METHOD = "pseudo-inverse"
DEFAULT_METHODS = (
    REFERENCE_METHOD,
    "gate",
    "qsvt",
    "annealing",
    "gate-textbook",
    "annealing-paper",
)
CONTROL_METHODS = ("constant-table", "random-sampler", "greedy-sampler")
SUBSET_BASELINE = "forward-selection"
METHOD_NAMES = (*DEFAULT_METHODS, "best-subset", SUBSET_BASELINE, *CONTROL_METHODS)
# The methods that accept ``positive`` and ``bounds``.
CONSTRAINED_METHODS = (REFERENCE_METHOD, "annealing", "random-sampler", "greedy-sampler")
# The rounds of a control when no other method has any.
MAX_CONTROL_ROUNDS = 100
# "annealing-paper" encodes each weight as a sum of binary variables times fixed coefficients (the
# precision vector). This is the number of coefficients of each sign.
DEFAULT_PRECISION_BITS = 6
_MAX_VARIABLES_AT_FULL_READS = 500
_CONTROL_PARAMETERS = ("num_reads", "bits_per_weight")


def named_methods(
    names: Iterable[str] = DEFAULT_METHODS,
    *,
    gate: Mapping[str, Any] | None = None,
    qsvt: Mapping[str, Any] | None = None,
    annealing: Mapping[str, Any] | None = None,
    best_subset: Mapping[str, Any] | None = None,
    features: int = 1,
    **data_options: Any,
) -> dict[str, BaseEstimator]:
    """Create the built-in estimators in ``names``. The pseudo-inverse is always the first.

    ``gate-textbook`` is the algorithm of Schuld et al. as published, and ``annealing-paper`` that
    of Date and Potok. ``constant-table``, ``random-sampler`` and ``greedy-sampler`` are controls:
    iterative refinement with no quantum contribution. Unless their ``rounds`` is set,
    :func:`compare` runs them for as many rounds as the other methods.

    Args:
        names: Names from :data:`METHOD_NAMES`.
        gate: Parameters for the method ``gate`` only, so that no baseline is sent to a paid device.
        qsvt: Parameters for the method ``qsvt`` only.
        annealing: Parameters for the method ``annealing``. The sampler controls share its
            ``num_reads`` and ``bits_per_weight``.
        best_subset: Parameters for the method ``best-subset``. ``forward-selection`` shares its
            ``n_nonzero_coefs`` and ``l0_penalty``.
        features: The number of features in the data. Above 40, ``annealing-paper`` takes fewer than
            its default 1,000 reads (annealer samples), to limit the simulation time.
        data_options: ``alpha``, ``rcond``, ``fit_intercept``, ``positive`` and ``bounds``, for
            every method.

    Returns:
        An unfitted estimator for each name, which :func:`compare` accepts as ``methods``.

    Raises:
        ValueError: If a name is unknown, or a method does not accept one of ``data_options``.
    """

    def create_estimator(name: str) -> BaseEstimator:
        check_choice("method", name, METHOD_NAMES)
        match name:
            case "gate":
                return qlinreg.SchuldRegressor(**(gate or {}))
            case "qsvt":
                return qlinreg.QSVTRegressor(**(qsvt or {}))
            case "annealing":
                return qlinreg.AnnealingRegressor(**(annealing or {}))
            case "best-subset":
                return qlinreg.BestSubsetRegressor(**(best_subset or {}))
            case "forward-selection":
                objective = _select_parameters(best_subset, ("n_nonzero_coefs", "l0_penalty"))
                return qlinreg.ForwardSelectionRegressor(**objective)
            case "gate-textbook":
                return qlinreg.SchuldRegressor.textbook()
            case "annealing-paper":
                return create_single_qubo_regressor(DEFAULT_PRECISION_BITS, features)
            case "constant-table":
                return qlinreg.SchuldRegressor(table=np.ones_like)
            case "random-sampler" | "greedy-sampler":
                from dwave.samplers import RandomSampler, SteepestDescentSolver

                sampler = RandomSampler() if name == "random-sampler" else SteepestDescentSolver()
                shared = _select_parameters(annealing, _CONTROL_PARAMETERS)
                return qlinreg.AnnealingRegressor(sampler=sampler, **shared)
        return qlinreg.PseudoinverseRegressor()

    return {
        name: set_data_options(name, create_estimator(name), data_options)
        for name in dict.fromkeys((REFERENCE_METHOD, *names))
    }


def set_data_options(
    name: str, estimator: BaseEstimator, options: Mapping[str, Any]
) -> BaseEstimator:
    """Set the ``options`` that define the regression problem on the built-in method ``name``.

    Options that are None, and ``positive=False``, are skipped.

    Raises:
        ValueError: If the method cannot solve that problem.
    """
    parameters = {option: value for option, value in options.items() if value is not None}
    if not parameters.get("positive"):
        parameters.pop("positive", None)
    constraints = [option for option in ("positive", "bounds") if option in parameters]
    if constraints and name not in CONSTRAINED_METHODS:
        raise ValueError(
            f"The method {name} cannot constrain its weights. Omit {' and '.join(constraints)}, or "
            f"choose from the methods {', '.join(CONSTRAINED_METHODS)}."
        )
    if unsupported := sorted(parameters.keys() - estimator.get_params().keys()):
        raise ValueError(
            f"The method {name} does not accept {unsupported[0]}={parameters[unsupported[0]]!r}. "
            f"Omit {unsupported[0]}, or choose another method."
        )
    return estimator.set_params(**parameters)


def get_default_methods(
    *, is_streamed: bool, has_rcond: bool = False, has_constraints: bool = False
) -> list[str]:
    """Return the names of the default methods that support the data and the options."""
    names = list(DEFAULT_METHODS)
    if is_streamed:
        names.remove("gate-textbook")  # It encodes every row, so it needs them all in memory.
    if has_rcond:
        names.remove("annealing-paper")  # Its QUBO encodes every feature, with no truncation.
    return [name for name in names if name in CONSTRAINED_METHODS or not has_constraints]


def create_single_qubo_regressor(precision_bits: int, feature_count: int) -> BaseEstimator:
    """Create the regressor of Date and Potok, which solves one QUBO, for standardised data.

    Args:
        precision_bits: The number of positive, and of negative, coefficients in the precision
            vector. Each weight is a sum of those coefficients times binary variables.
        feature_count: The number of features. A large QUBO takes fewer than the default 1,000
            reads, so that simulating it takes only seconds.
    """
    from qlinreg.annealing.encoding import create_signed_precision

    variable_count = 2 * precision_bits * (feature_count + 1)
    # The time of a simulated read is quadratic in the number of variables.
    read_fraction = (_MAX_VARIABLES_AT_FULL_READS / variable_count) ** 2
    return qlinreg.AnnealingRegressor(
        num_reads=None if read_fraction >= 1 else max(10, round(1000 * read_fraction)),
        precision=create_signed_precision(precision_bits).tolist(),
        standardize=True,
        sample_kwargs={"num_sweeps": 100},
    )


def _select_parameters(
    parameters: Mapping[str, Any] | None, names: Iterable[str]
) -> dict[str, Any]:
    return {name: value for name, value in (parameters or {}).items() if name in names}
