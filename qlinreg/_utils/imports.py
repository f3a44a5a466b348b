"""Lazy imports of optional dependencies."""

import importlib
from types import ModuleType

from qlinreg.errors import MissingExtraError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import ``module``, or raise ``MissingExtraError`` naming the ``extra`` that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This feature requires {module}, from qlinreg's '{extra}' extra. "
            f"In the qlinreg checkout, run: pip install '.[{extra}]'"
        ) from error


def is_from_module(value: object, module: str) -> bool:
    """Return whether ``value``'s class or a base is defined in ``module``, without importing it."""
    return any(f"{cls.__module__}.".startswith(f"{module}.") for cls in type(value).__mro__)
