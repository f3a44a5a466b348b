"""The command ``qlinreg sweep``."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from qlinreg.cli.constraints import ConstraintOptions
from qlinreg.cli.flags import get_parameter_name, translate_message
from qlinreg.cli.forecasts import print_dry_run
from qlinreg.cli.options import (
    CircuitOptions,
    CvOption,
    DryRunOption,
    ExportOptions,
    FileOptions,
    GroupsOption,
    JobsOption,
    JsonOption,
    ModelOptions,
    QuantumMethod,
    RepeatsOption,
    RunOptions,
    SourceArgument,
)
from qlinreg.cli.output import (
    EXIT_FAILURE,
    EXIT_USAGE_ERROR,
    check_export_directory,
    check_image_path,
    print_notes,
    print_tables,
)

if TYPE_CHECKING:
    import pandas as pd


def sweep_setting(
    source: SourceArgument,
    setting: Annotated[
        str,
        Argument(
            metavar="SETTING",
            help="noise, shots, clock-qubits, copies, degree, reads, precision-bits, "
            "chain-strength, annealing-time, subset-size, rounds, or "
            "another parameter of the method.",
        ),
    ],
    values: Annotated[str, Argument(metavar="VALUES", help="Comma-separated, such as 0.1,1,10.")],
    file_options: FileOptions,
    model_options: ModelOptions,
    constraint_options: ConstraintOptions,
    circuit_options: CircuitOptions,
    run_options: RunOptions,
    export_options: ExportOptions,
    method: Annotated[
        QuantumMethod | None,
        Option(help="The method to fit; by default one that has SETTING, and qsvt for noise."),
    ] = None,
    cv: CvOption = None,
    groups: GroupsOption = None,
    repeats: RepeatsOption = 1,
    jobs: JobsOption = None,
    plot: Annotated[
        Path | None, Option(help="Also write a plot to this .png, .svg or .pdf file.")
    ] = None,
    as_json: JsonOption = False,
    dry_run: DryRunOption = False,
) -> None:
    """Show the error and the cost as one setting varies, for one round unless --rounds is given."""
    from qlinreg.comparison import sweep, sweep_parameters
    from qlinreg.comparison.aggregation import serialize_row
    from qlinreg.comparison.export import SWEEP_PREFIX, export_sweep
    from qlinreg.comparison.methods import set_data_options

    check_image_path(plot, source)
    export_formats = export_options.resolve_formats()
    check_export_directory(export_options.export, SWEEP_PREFIX, source)
    parameter = get_parameter_name(setting)
    parsed_values = [_parse_value(text.strip()) for text in values.split(",")]
    are_integers = all(isinstance(value, int) for value in parsed_values)
    if parameter in sweep_parameters.INTEGER_SETTINGS and not are_integers:
        raise ValueError(
            f"VALUES must be comma-separated integers for {setting!r}, not {values!r}."
        )
    method_name = method or sweep_parameters.get_default_method(parameter)
    parameters = run_options.to_method_parameters(circuit_options, [method_name])[method_name]
    options = parameters | asdict(model_options)
    # The keys of defaults are in options even if the user did not pass them, so compare values.
    # Any other key is there only if the user passed its option.
    defaults = asdict(ModelOptions()) | {"force": False}
    if parameter in options and options[parameter] != defaults.get(parameter):
        raise ValueError(
            f"{parameter}={options[parameter]!r} conflicts with the sweep of {setting!r}. "
            "Omit the option."
        )
    dataset = file_options.open_dataset(source, groups)
    X, y = dataset.load()
    print_notes(dataset.notes)
    estimator = sweep_parameters.create_single_round_estimator(
        method_name, parameter, parsed_values, len(dataset.features)
    )
    data_options = asdict(model_options) | constraint_options.to_parameters(dataset.features)
    set_data_options(method_name, estimator, data_options).set_params(**parameters)
    if dry_run:
        variants = {
            f"{parameter}={value}": sweep_parameters.apply_setting(estimator, parameter, value)
            for value in parsed_values
        }
        raise Exit(print_dry_run(variants, X, y, repeats=repeats, cv=cv, as_json=as_json))

    frame = sweep(
        X,
        y,
        parameter,
        parsed_values,
        estimator=estimator,
        cv=cv,
        groups=dataset.load_groups(),
        repeats=repeats,
        random_state=run_options.seed,
        n_jobs=jobs,
    )
    # Write the files first: printing exits on a broken pipe.
    if export_options.export:
        export_sweep(frame, export_options.export, export_formats)
    if plot:
        _write_plot(frame, method_name, plot)
    if as_json:
        print(json.dumps([serialize_row(row) for _, row in frame.iterrows()], indent=2))
    else:
        _print_summary(frame)
    if frame.failure.notna().any():
        raise Exit(EXIT_USAGE_ERROR if frame.attrs["has_mistake"] else EXIT_FAILURE)


def _parse_value(text: str) -> int | float | str | None:
    """Parse ``text`` as None, an integer (including "1e4") or a float, or else leave it as text."""
    if text.lower() == "none":
        return None
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def _print_summary(frame: pd.DataFrame) -> None:
    """Print the result of a sweep as tables, with the repeats of each value averaged."""
    from qlinreg.comparison.sweeps import build_sweep_tables, summarize_sweep

    footnotes = [
        f"{label} failed: {translate_message(failure)}"
        for label, failure in summarize_sweep(frame).failure.dropna().items()
    ]
    if "ranking" in frame:
        footnotes.append(
            "The rank is by excess energy, which averages all reads. A round's error is that of "
            "its best read, and can be small even for random bits."
        )
    print_tables(build_sweep_tables(frame).values(), footnotes)


def _write_plot(frame: pd.DataFrame, method: str, path: Path) -> None:
    """Plot a sweep, with a panel for each metric that shows the effect of its setting."""
    from qlinreg.comparison.figures import draw_figure, list_sweep_metrics
    from qlinreg.plots import plot_sweep, save_figure

    columns = list_sweep_metrics(frame)
    panels = [partial(plot_sweep, frame, label=method, column=column) for column in columns]
    save_figure(draw_figure(*panels), path)
