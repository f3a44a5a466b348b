"""The ``qlinreg`` command. Its modules defer heavy imports until a subcommand runs."""

import io
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

import qlinreg
from qlinreg._utils.formatting import escape_control_characters
from qlinreg.cli import startup
from qlinreg.cli.compare import compare_methods
from qlinreg.cli.export import write_circuit, write_qubo
from qlinreg.cli.flags import (
    FlagTranslatingCommand,
    isolate_translator,
    translate_error,
    translate_message,
)
from qlinreg.cli.options import expand_option_groups
from qlinreg.cli.output import EXIT_FAILURE, EXIT_USAGE_ERROR
from qlinreg.cli.predict import write_predictions
from qlinreg.cli.resources import show_resources
from qlinreg.cli.sweep import sweep_setting
from qlinreg.errors import USAGE_ERRORS, QlinregError

_COMMANDS: dict[str, Callable[..., None]] = {
    "compare": compare_methods,
    "sweep": sweep_setting,
    "predict": write_predictions,
    "resources": show_resources,
    "circuit": write_circuit,
    "qubo": write_qubo,
}

app = typer.Typer(
    help="Linear regression on gate-model quantum computers and quantum annealers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, command in _COMMANDS.items():
    app.command(name, cls=FlagTranslatingCommand)(expand_option_groups(command))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"qlinreg {qlinreg.__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _print_warning(
    message: Warning | str, category: type[Warning], filename: str, *_: object, **__: object
) -> None:
    """Print a warning to standard error, with its category and file unless it is a UserWarning."""
    if issubclass(category, UserWarning):
        text = f"Warning: {translate_message(str(message))}"
    else:
        text = f"{category.__name__} in {filename}: {message}"
    print(escape_control_characters(text), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run the command line with ``arguments``, by default ``sys.argv[1:]``, and exit."""
    if arguments is None:  # The command owns the process.
        # A column name may have characters that the stream's encoding lacks.
        if isinstance(sys.stdout, io.TextIOWrapper):  # A notebook's stream encodes nothing.
            sys.stdout.reconfigure(errors="backslashreplace")
        startup.configure_garbage_collection()
        if sys.argv[2:] and "--help" not in sys.argv:
            startup.defer_unused_imports()
    # Importing dimod or autograd without cached bytecode raises SyntaxWarning.
    with isolate_translator(), warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        warnings.showwarning = _print_warning
        try:
            app(arguments, prog_name="qlinreg")
        except (QlinregError, *USAGE_ERRORS) as error:
            print(f"Error: {escape_control_characters(translate_error(error))}", file=sys.stderr)
            sys.exit(EXIT_USAGE_ERROR if isinstance(error, USAGE_ERRORS) else EXIT_FAILURE)
