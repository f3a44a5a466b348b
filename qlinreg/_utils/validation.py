"""Parameter validation. Every error names the parameter, its value and the accepted values."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Literal, overload

import numpy as np


def check_choice(name: str, value: object, choices: Iterable[str], alternative: str = "") -> None:
    """Raise ``ValueError`` unless ``value`` is one of ``choices``.

    ``alternative`` describes, for the message, any other values that the caller accepts.
    """
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        accepted = ", ".join(map(repr, choices))
        if alternative:
            accepted += f", or {alternative}"
        raise ValueError(f"Unknown {name} {value!r}: choose {accepted}.")


@overload
def check_count(
    name: str, value: object, minimum: int = ..., maximum: float = ..., *, optional: Literal[False]
) -> int: ...
@overload
def check_count(
    name: str, value: object, minimum: int = ..., maximum: float = ...
) -> int | None: ...
def check_count(
    name: str, value: object, minimum: int = 1, maximum: float = 10**18, *, optional: bool = True
) -> int | None:
    """Check that ``value`` is an integer in ``[minimum, maximum]``, or None if ``optional``.

    Returns:
        None or a Python ``int``, since NumPy's integers overflow and are not JSON serialisable.
    """
    if value is None and optional:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}.")
    if int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {value!r}.")
    return int(value)


def check_range(
    name: str, value: object, low: float, high: float = math.inf, *, optional: bool = True
) -> None:
    """Check that ``value`` is a real number in ``[low, high)``, or None if ``optional``."""
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) < high:
        raise ValueError(f"{name} must be a number in [{low:g}, {high:g}), not {value!r}.")


def check_flag(name: str, value: object) -> None:
    """Raise ``ValueError`` unless ``value`` equals True or False."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def check_not_masked(**arrays: object) -> None:
    """Raise ``ValueError`` if a named array has masked cells.

    NumPy and scikit-learn would silently discard the mask and use the underlying values.
    """
    for name, values in arrays.items():
        if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
            row = np.argwhere(np.ma.getmaskarray(values))[0][0]
            raise ValueError(
                f"{name} has masked cells, the first in row {row} (counting from 0). Drop those "
                f"rows, or pass {name}.filled(value), or pass {name}.data to use the values under "
                "the mask."
            )
