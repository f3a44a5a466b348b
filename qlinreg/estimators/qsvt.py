"""Linear regression by the quantum singular value transformation."""

from collections.abc import Sequence
from dataclasses import dataclass

from qlinreg.data import Problem
from qlinreg.estimators.gate_base import GateRegressor
from qlinreg.estimators.gate_targets import FittedTarget
from qlinreg.gate.inversions.factories import InversionFactory, resolve_qsvt


@dataclass(kw_only=True, repr=False, eq=False)
class QSVTRegressor(GateRegressor):
    """Least squares by QSVT, with one or two circuits a round, compiled from the matrix's entries.

    It has the attributes, methods and parameters of :class:`~qlinreg.SchuldRegressor`, except the
    parameters of phase estimation: ``evolution``, ``inversion``, ``table``, ``clock_qubits`` and
    ``copies``. It measures no eigenvalues, so ``spectrum`` and ``reweigh`` are unavailable.

    Args:
        degree: The odd degree of the polynomial that approximates ``1 / sigma``. None plans it from
            ``tol`` or, on a noisy backend, from the device's error rates.
        block_encoding: ``"binary"`` encodes ``n`` features on about ``2 log2(n)`` qubits.
            ``"unary"`` takes ``2 n + 1`` qubits on a line, needs no routing and detects errors; it
            excludes ``state_preparation`` and ``reduce_rows=False``. ``"auto"`` takes the one with
            the better forecast on a noisy or paid backend with no ``pass_manager``, and otherwise
            the binary one. A stored run keeps its encoding.

    Attributes:
        block_encoding_: The block encoding that the fit used. If targets with different ``alpha``
            used both, it is ``"binary, unary"``.

    Example:
        >>> model = QSVTRegressor().fit([[1, 0], [0, 1], [1, 1]], [1, -2, -1])
        >>> model.coef_.round(6), model.backend_, model.given_
        (array([ 1., -2.]), 'aer', 'entries')
    """

    degree: int | None = None
    block_encoding: str = "auto"

    def _resolve_inversion(self) -> InversionFactory:
        return resolve_qsvt(
            self.degree,
            self.block_encoding,
            has_custom_states=self.state_preparation is not None or not self.reduce_rows,
            has_pass_manager=self.pass_manager is not None,
        )

    def _store_targets(self, problems: Sequence[Problem], targets: list[FittedTarget]) -> None:
        super()._store_targets(problems, targets)
        names = {target.fit.plan.inversion.figures["block_encoding"] for target in targets}
        self.block_encoding_ = ", ".join(sorted(names))
