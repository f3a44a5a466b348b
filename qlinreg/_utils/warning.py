"""Warnings that are attributed to the calling code."""

import contextlib
import functools
import os
import warnings
from pathlib import Path

# Context managers and cached properties put standard library frames between qlinreg's frames.
_SKIPPED_FILE_PREFIXES = (
    f"{Path(__file__).parents[1]}{os.sep}",
    contextlib.__file__.removesuffix(".py"),
    functools.__file__.removesuffix(".py"),
)


def warn_user(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning with the file and line number of the nearest caller outside qlinreg."""
    warnings.warn(message, category, skip_file_prefixes=_SKIPPED_FILE_PREFIXES)
