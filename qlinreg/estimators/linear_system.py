"""Solve a real or complex linear system by circuits and iterative refinement."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from qlinreg._utils.warning import warn_user
from qlinreg.data.arrays import Rows
from qlinreg.data.linear_systems import LinearSystem
from qlinreg.estimators.gate_base import GateRegressor
from qlinreg.estimators.qsvt import QSVTRegressor
from qlinreg.gate import Resources


@dataclass(frozen=True, eq=False)
class LinearSolution:
    """The result of :func:`~qlinreg.solve_linear_system`.

    Each error is ``|A (x - x*)| / |A x*|`` for the exact ``x* = pinv(A) @ b``, which is the
    relative residual if ``b`` is in the range of ``A``. The relative error of ``x`` itself can be
    larger by the condition number. With several right-hand sides, the largest error counts.

    Attributes:
        solution: The refined ``x``, of shape (columns,) or (columns, right-hand sides).
        error: The error of ``solution``.
        raw_error: The error of the first round's circuit outcomes, before any refinement.
        errors: The error after each round.
        backend: The name of the backend, or ``"none"`` if the solution is zero.
        executed: True if circuits were executed, and False if their outcomes were computed in
            closed form.
        resources: The size of the largest circuit, and the work of all rounds. None if ``A`` is 0.
        regressor: The regressor that was fitted to the equivalent real system. Its ``history_`` has
            each round's outcomes and cost.
    """

    solution: np.ndarray
    error: float
    raw_error: float
    errors: list[float] = field(repr=False)
    backend: str
    executed: bool
    resources: Resources | None = field(repr=False)
    regressor: GateRegressor = field(repr=False)


def solve_linear_system(
    A: Rows, b: ArrayLike, *, solver: GateRegressor | None = None, **options: Any
) -> LinearSolution:
    """Compute ``pinv(A) @ b`` from circuit outcomes, with iterative refinement.

    That is the solution of ``A @ x == b`` or, if there is none, the least-squares solution. Of
    several solutions, it is the one of minimum norm. Nothing is centred.

    Args:
        A: A real or complex matrix of shape (rows, columns), dense or sparse. It may be tall, wide,
            singular, indefinite or not Hermitian. A complex one is encoded as the real matrix
            ``[[Re A, -Im A], [Im A, Re A]]``, which has the same condition number.
        b: The right-hand side, of shape (rows,) or (rows, right-hand sides).
        solver: The regressor whose circuits and parameters to use, such as
            ``SchuldRegressor(evolution="walk")``. It is not modified, and its ``fit_intercept`` is
            ignored. The default is ``QSVTRegressor()``.
        options: Parameters that replace those of ``solver``, such as ``backend``, ``shots``,
            ``tol``, ``rounds``, ``random_state``, ``run_dir`` and ``max_device_seconds``.

    Returns:
        The ``solution``, its ``error``, the ``raw_error`` before refinement, and the ``resources``.

    Raises:
        ValueError: If an array or an option is invalid, or the shapes do not match.
        QlinregError: If the circuits do not fit the backend, refinement does not reach ``tol``, or
            the device fails.

    Example:
        >>> result = solve_linear_system([[1, 1j], [0, 2]], [1 + 2j, 4])
        >>> np.allclose(result.solution, [1, 2]), result.backend
        (True, 'aer')
    """
    if not isinstance(solver, GateRegressor | None):
        raise ValueError(f"solver must be a QSVTRegressor or a SchuldRegressor, not {solver!r}.")
    if options.get("fit_intercept"):
        raise ValueError(
            "solve_linear_system never centres, so it does not take fit_intercept=True. Add a "
            "column of ones to A, or use a regressor's fit."
        )
    regressor = clone(solver or QSVTRegressor()).set_params(**options | {"fit_intercept": False})
    if np.ndim(regressor.alpha):
        raise ValueError(f"alpha must be one number for a linear system, not {regressor.alpha!r}.")
    system = LinearSystem.from_arrays(A, b)
    real_system = system.convert_to_real()
    regressor.fit(real_system.matrix, real_system.rhs)
    _warn_if_norm_is_weighted(regressor)
    return LinearSolution(
        solution=system.restore_solution(np.atleast_2d(regressor.coef_).T),
        error=regressor.error_,
        raw_error=regressor.raw_error_,
        errors=[record.error for record in regressor.history_],
        backend=regressor.backend_,
        executed=regressor.executed_,
        resources=regressor.resources() if regressor.fitted_targets_ else None,
        regressor=regressor,
    )


def _warn_if_norm_is_weighted(regressor: GateRegressor) -> None:
    """Warn if the solution is not unique, and the fit could not select that of minimum norm."""
    for target in regressor.fitted_targets_[:1]:
        problem = target.fit.problem
        if problem.rank < problem.features and problem.shortest is None and not problem.truncated:
            warn_user(
                "The columns of A differ so much in scale that the solution of minimum norm cannot "
                "be computed accurately. This solution has the minimum norm after each column is "
                "scaled to unit norm, so it differs from pinv(A) @ b. Rescale the columns.",
                UserWarning,
            )
