"""Translate Python parameters in the library's messages to the flags of the running command.

For example, ``Set shots=4000 or force=True`` becomes ``Set --shots 4000 or --force``. These forms
are translated, where ``name`` is a parameter for which the command declares an option:

- ``name=value`` and ``name=``;
- ``name must`` at the start of a sentence, ``Unknown name``, and ``Increase name or name``;
- ``name`` alone, if it cannot be an ordinary word: ``max_rounds`` or ``tol``, but not ``shots``.

Quoted text, file names and Python calls are never changed.
"""

import re
import shlex
from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from qlinreg.errors import DataFileError

# The library's parameters whose option has a different name.
_OPTION_NAMES = {
    "random_state": "seed",
    "num_reads": "reads",
    "n_jobs": "jobs",
    "n_nonzero_coefs": "subset_size",
}
# Options whose name has a different meaning in the library, such as a count of features.
_UNRELATED_OPTIONS = {"features", "target", "encoding", "jobs"}
# Parameters without an underscore that never occur as ordinary words.
_UNAMBIGUOUS_NAMES = {"alpha", "cv", "rcond", "tol"}

_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?"
_MESSAGE_PATTERN = rf"""
    (?<![\w./\\-])                      # Start a token. This also skips flags such as --tol.
    (?:
        {_STRING}(?!\w)                 # Skip quoted text,
      | [^\s'"]*(?:[/\\]|\.[A-Za-z])[^\s'"]*    # a file name or an attribute,
      | [\w=]+\([^()]*\)                # and a call, including one assigned to a parameter.
      | (?P<verb>(?i:set|pass|use)\ (?=\w+=None\b))?
        (?P<name>\w+)
        (?:
            =(?P<value>
                {_STRING}(?:(?:,|,?\ or)\ {_STRING})*     # 'exact', or 'exact' or 'walk'
              | \[[^\]]*\]
              | {_NUMBER}(?!\w)
              | \.\.\.
              | [\w<>:-]*\w>?
              |
            )
          | (?![\w-])
        )
        (?:\ \((?P<hint>--[\w-]+)\))?   # A flag that the message names itself: (--force)
    )
"""
# Text that makes the next word a parameter: "Unknown ", or a verb as in "Increase tol, shots or ".
_PARAMETER_PREFIX = re.compile(
    r"\b(?:unknown|increase|decrease|raise|lower|reduce|change|set|pass|omit) "
    r"(?:\w+(?:, | or | and ))*$",
    re.IGNORECASE,
)
# Text that makes the first word of a sentence a parameter: " must ", or " and clock_qubits".
_PARAMETER_PREDICATE = re.compile(r" (?:must|requires) | (?:and|or) \w+_")


def get_parameter_name(option: str) -> str:
    """Return the library's name for ``option``, such as ``num_reads`` for ``reads``."""
    name = option.replace("-", "_")
    return next((parameter for parameter, alias in _OPTION_NAMES.items() if alias == name), name)


class FlagTranslator:
    """Translates messages for one command.

    Args:
        options: The command's declared options.
        file_names: The user's paths, which are left unchanged even if they contain spaces or equal
            a parameter's name.
    """

    def __init__(self, options: Iterable[TyperOption], file_names: Iterable[str] = ()) -> None:
        declared = {option.name: option for option in options}
        self._options = {
            name: option for name, option in declared.items() if name not in _UNRELATED_OPTIONS
        }
        for parameter, name in _OPTION_NAMES.items():
            if name in declared:
                self._options[parameter] = declared[name]
        file_patterns = [
            rf"(?<![\w-]){re.escape(name)}(?![\w=])"
            for name in sorted(filter(None, file_names), key=len, reverse=True)
        ]
        self._pattern = re.compile("|".join([*file_patterns, _MESSAGE_PATTERN]), re.VERBOSE)

    def translate_message(self, message: str) -> str:
        """Replace Python parameters in ``message`` with command-line flags, where one exists.

        For example, ``shots=4000`` becomes ``--shots 4000``.
        """
        return self._pattern.sub(self._translate_match, message)

    def _translate_match(self, match: re.Match[str]) -> str:
        option = self._options.get(match["name"] or "")
        if option is None:
            return match[0]
        flag = option.opts[0]
        if match["verb"]:
            text = f"{'Omit' if match['verb'].istitle() else 'omit'} {flag}"
        elif match["value"] is not None:
            text = _format_assignment(option, match["value"])
        else:
            text = flag if match["hint"] == flag or _is_parameter_reference(match) else ""
        if not text:
            return match[0]
        if match["hint"] and match["hint"] not in (*option.opts, *option.secondary_opts):
            text += f" ({match['hint']})"
        return text


def _is_parameter_reference(match: re.Match[str]) -> bool:
    """Return whether the word in ``match["name"]`` names a parameter, rather than being prose.

    The word has no ``=value`` after it, so decide from its spelling and the surrounding text.
    """
    name = match["name"]
    if "_" in name or name in _UNAMBIGUOUS_NAMES:
        return True
    before = match.string[: match.start()]
    after = match.string[match.end() :]
    if _PARAMETER_PREFIX.search(before):
        return True
    starts_sentence = not before or before.endswith((". ", ": ", "; "))
    return starts_sentence and bool(_PARAMETER_PREDICATE.match(after))


def _format_assignment(option: TyperOption, value: str) -> str:
    """Format ``option`` with the Python literal ``value`` as it is typed in a shell.

    Return "" if the option cannot express the value, as with ``run_dir=False``.
    """
    flag = option.opts[0]
    if not value:
        return flag
    if value == "None":
        return f"{flag} unset"
    if value in ("True", "False"):
        if not option.is_flag:
            return ""
        if value == "True":
            return flag
        return option.secondary_opts[0] if option.secondary_opts else f"{flag} unset"
    if option.is_flag:
        return ""
    if value.startswith(("'", '"')):
        if option.type_descriptor.annotation in (int, float):
            return ""
        value = re.sub(_STRING, _convert_to_shell_word, value)
    elif value.startswith("["):
        value = value.strip("[]").replace(" ", "")
    else:
        value = value.replace(",", "")  # Thousands separators.
    return f"{flag} {value}"


def _convert_to_shell_word(literal: re.Match[str]) -> str:
    """Requote a Python string literal for a shell. Leave one with escape sequences unchanged."""
    return literal[0] if "\\" in literal[0] else shlex.quote(literal[0][1:-1])


_translator: ContextVar[FlagTranslator | None] = ContextVar("translator", default=None)


class FlagTranslatingCommand(TyperCommand):
    """A command that makes :func:`translate_message` use its options once it is invoked."""

    def invoke(self, ctx: Any) -> Any:
        options = [option for option in self.params if isinstance(option, TyperOption)]
        arguments = {
            argument.name for argument in self.params if isinstance(argument, TyperArgument)
        }
        file_names = [
            str(value)
            for name, value in ctx.params.items()
            if name in arguments or isinstance(value, Path)
        ]
        # Do not reset this context variable on return: the caller still needs it to replace
        # parameter names with flags in the message of any exception.
        _translator.set(FlagTranslator(options, file_names))
        return super().invoke(ctx)


def isolate_translator() -> AbstractContextManager[object]:
    """Return a context manager that restores the ``_translator`` context variable on exit.

    A command sets that variable to the object that replaces parameter names with its flags in
    messages.
    """
    return _translator.set(None)


def translate_message(message: str) -> str:
    """Replace Python parameters in ``message`` with the flags of the running CLI command.

    For example, ``shots=4000`` becomes ``--shots 4000``. If no command is running, return
    ``message`` unchanged.
    """
    translator = _translator.get()
    return message if translator is None else translator.translate_message(message)


def translate_error(error: Exception) -> str:
    """Return the message of ``error``, with Python parameters replaced by command-line flags."""
    if isinstance(error, DataFileError):
        # These messages already name flags. They also contain unquoted column names, which could be
        # mistaken for parameters and replaced.
        return str(error)
    return translate_message(str(error))
