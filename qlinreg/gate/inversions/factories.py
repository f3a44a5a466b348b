"""From an estimator's options to the function that creates its inversion once there is data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from qlinreg._utils.validation import check_choice, check_count
from qlinreg.data import Problem
from qlinreg.data.row_forms import RowForm
from qlinreg.gate.encodings import Encoding
from qlinreg.gate.evolutions import Evolution
from qlinreg.gate.inversions.base import Inversion
from qlinreg.gate.inversions.moments.inversion import MomentInversion
from qlinreg.gate.inversions.phase_estimation.filter import MAX_CONTROLS
from qlinreg.gate.inversions.phase_estimation.measured import MeasuredClockInversion
from qlinreg.gate.inversions.phase_estimation.rotation import RotationInversion
from qlinreg.gate.inversions.qsvt.inversion import BLOCK_ENCODINGS, QSVTInversion
from qlinreg.gate.tables import EigenvalueFunction

_PHASE_ESTIMATION = {"measured": MeasuredClockInversion, "rotation": RotationInversion}


@dataclass(frozen=True)
class InversionFactory:
    """An inversion's validated options.

    Attributes:
        select_rows: Returns the reduced rows that the inversion should encode.
        create_inversion: Returns the inversion for those rows' encoding.
    """

    select_rows: Callable[[Sequence[Problem]], RowForm]
    create_inversion: Callable[[Encoding], Inversion]


def resolve_inversion(
    inversion: str | Inversion,
    evolution: Evolution,
    table: str | EigenvalueFunction,
    clock_qubits: int | None,
) -> InversionFactory:
    """Validate the options of Schuld et al.'s regression algorithm.

    Return a factory that, given the data, creates the circuits that invert its Gram matrix.
    """
    if isinstance(inversion, str) and inversion in _PHASE_ESTIMATION:
        if not callable(table):
            check_choice("table", table, ["calibrated", "textbook"], "a function of the eigenvalue")
        create_inversion = partial(
            _PHASE_ESTIMATION[inversion].from_encoding,
            evolution=evolution,
            table=table,
            clock_qubits=check_count("clock_qubits", clock_qubits, 2, MAX_CONTROLS + 1),
        )
        return InversionFactory(RowForm.from_reduced_rows, create_inversion)
    if not isinstance(inversion, Inversion):
        check_choice("inversion", inversion, [*_PHASE_ESTIMATION, "moments"], "an Inversion")
    if table != "calibrated" or clock_qubits is not None:
        raise ValueError("table and clock_qubits need inversion='measured' or 'rotation'.")
    if isinstance(inversion, Inversion):
        return InversionFactory(inversion.row_form, lambda data: inversion.on(data, evolution))
    return InversionFactory(
        RowForm.from_triangular_factor, partial(MomentInversion.from_encoding, evolution=evolution)
    )


def check_odd_degree(degree: int | None) -> int | None:
    """Return the user's QSVT ``degree``, or raise ``ValueError`` unless it is odd or None."""
    degree = check_count("degree", degree, 1, 10**30)
    if degree and not degree % 2:
        raise ValueError(f"degree must be odd, because 1 / sigma is an odd function, not {degree}.")
    return degree


def resolve_qsvt(
    degree: int | None,
    block_encoding: str,
    *,
    has_custom_states: bool,
    has_pass_manager: bool,
) -> InversionFactory:
    """Validate the QSVT options, and return a factory that creates the circuits for given data.

    Args:
        degree: The odd degree of the polynomial, or None to choose it automatically.
        block_encoding: ``"auto"``, ``"binary"`` or ``"unary"``.
        has_custom_states: Whether ``state_preparation`` or ``reduce_rows=False`` is set.
        has_pass_manager: Whether the user passed a pass manager. Its layout may be for the binary
            encoding's circuit, so ``"auto"`` then selects that encoding.
    """
    degree = check_odd_degree(degree)
    check_choice("block_encoding", block_encoding, ["auto", *BLOCK_ENCODINGS])
    if block_encoding == "unary" and has_custom_states:
        raise ValueError(
            "block_encoding='unary' encodes the triangular factor of X with its own Givens "
            "rotations, so it takes neither state_preparation nor reduce_rows=False. Use "
            "block_encoding='binary'."
        )
    names = [block_encoding]
    requested_name: str | None = block_encoding
    if block_encoding == "auto":
        names = [*BLOCK_ENCODINGS]
        if has_custom_states or has_pass_manager:
            names = ["binary"]
            requested_name = None  # Its plan must not replace a stored unary one.
    create_inversion = partial(
        QSVTInversion.from_encoding, degree=degree, requested_name=requested_name, names=names
    )
    return InversionFactory(RowForm.from_triangular_factor, create_inversion)
