"""The options and option groups that several commands share."""

import csv
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from qlinreg.cli.flags import get_parameter_name

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from qlinreg.data.files import Dataset, ReadOptions

type MethodParameters = dict[str, dict[str, Any]]
"""Estimator parameters, by method name."""

SourceArgument = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, TSV, Excel, Parquet, LIBSVM, ARFF or Stata file, optionally in a .gz or .zip; "
        "- for standard input; or diabetes, diabetes-4, iris or iris-2.",
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
OutputOption = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        help="The output file; by default standard output.",
        callback=lambda path: None if path == Path("-") else path,
    ),
]
GateMethod = Literal["gate", "qsvt"]
QuantumMethod = Literal["gate", "qsvt", "annealing", "best-subset"]
CvOption = Annotated[int | None, Option(min=2, help="The number of cross-validation folds.")]
GroupsOption = Annotated[
    str | None, Option(help="A column of group labels. All rows of a group share a fold.")
]
RepeatsOption = Annotated[
    int, Option(min=1, help="The number of fits with different seeds, for confidence intervals.")
]
JobsOption = Annotated[int | None, Option(help="The number of parallel fits.")]
DryRunOption = Annotated[
    bool, Option("--dry-run", help="Validate and show the estimated cost, without running.")
]
TileCountOption = Annotated[
    int | None,
    Option(help="The instances of a circuit or QUBO side by side; planned by default."),
]
MaxDeviceSecondsOption = Annotated[
    float | None, Option(help="The QPU time that each fit may spend, and is planned for.")
]
AlphaOption = Annotated[float, Option(help="The ridge penalty.")]
InterceptOption = Annotated[
    bool, Option("--intercept/--no-intercept", help="Whether to fit an intercept.")
]


@dataclass(frozen=True)
class FileOptions:
    """The options that select columns and control how a data file is parsed."""

    target: Annotated[str | None, Option(help="The column to predict; by default the last.")] = None
    features: Annotated[
        list[str] | None, Option(help="The feature columns: comma-separated, or repeated.")
    ] = None
    exclude: Annotated[list[str] | None, Option(help="Columns that are not features.")] = None
    categorical: Annotated[list[str] | None, Option(help="Columns to one-hot encode.")] = None
    na_values: Annotated[
        list[str] | None, Option(help="Values to read as missing: comma-separated, or repeated.")
    ] = None
    separator: Annotated[str | None, Option(help="The field separator; detected by default.")] = (
        None
    )
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None
    skip_rows: Annotated[int | None, Option(help="The number of rows above the table.")] = None
    header: Annotated[bool | None, Option(help="Whether the first row has column names.")] = None
    sheet: Annotated[str | None, Option(help="The sheet to read from a workbook.")] = None
    encoding: Annotated[
        str | None, Option(help="The text encoding; by default UTF-8, UTF-16 or cp1252.")
    ] = None
    drop_bad_rows: Annotated[
        bool, Option("--drop-bad-rows", help="Drop totals, and rows with an invalid value.")
    ] = False
    keep_totals: Annotated[
        bool, Option("--keep-totals", help="Read rows that look like totals as data.")
    ] = False
    keep_negatives: Annotated[
        bool, Option("--keep-negatives", help="Read codes such as -999 or 999 as data.")
    ] = False

    def open_dataset(self, source: str, groups: str | None = None) -> Dataset:
        """Open ``source`` with these options. ``groups`` names a column of group labels."""
        from qlinreg.data.files import open_dataset

        return open_dataset(
            source,
            target=self.target,
            features=None if self.features is None else split_names(self.features),
            exclude=split_names(self.exclude or []),
            groups=groups,
            options=self.to_read_options(),
        )

    def to_read_options(self) -> ReadOptions:
        """Return the options that control parsing, with comma-separated lists split."""
        from qlinreg.data.files import ReadOptions

        options = {field.name: getattr(self, field.name) for field in fields(ReadOptions)}
        for name in ("categorical", "na_values"):
            options[name] = split_names(options[name] or [])
        return ReadOptions(**options)


@dataclass(frozen=True)
class ModelOptions:
    """The options that define the regression problem, for every method."""

    alpha: AlphaOption = 0.0
    rcond: Annotated[
        float | None, Option(help="Drop singular values below this fraction of the largest.")
    ] = None
    fit_intercept: InterceptOption = True


@dataclass(frozen=True)
class CircuitOptions:
    """The options that select the components and the size of a circuit."""

    evolution: Annotated[str | None, Option(help="exact (the default), lmr or walk.")] = None
    inversion: Annotated[
        str | None, Option(help="measured (the default), rotation or moments.")
    ] = None
    table: Annotated[
        str | None, Option(help="The filter function: calibrated (the default) or textbook.")
    ] = None
    clock_qubits: Annotated[
        int | None, Option(help="The size of the phase register; planned by default.")
    ] = None
    copies: Annotated[
        int | None, Option(help="The copies of rho per circuit, for lmr; planned by default.")
    ] = None
    degree: Annotated[
        int | None, Option(help="The degree of the QSVT polynomial; planned by default.")
    ] = None
    block_encoding: Annotated[
        str | None, Option(help="The block encoding for QSVT: auto (the default), binary or unary.")
    ] = None

    def to_method_parameters(self) -> MethodParameters:
        """Return the options that were set, as parameters of the methods qsvt and gate."""
        options = asdict(self)
        qsvt_options = {name: options.pop(name) for name in ("degree", "block_encoding")}
        return {"qsvt": _drop_none(qsvt_options), "gate": _drop_none(options)}


@dataclass(frozen=True)
class ExportOptions:
    """The options that write figures and tables to files."""

    export: Annotated[
        Path | None, Option(help="Also write each figure and table to this directory.")
    ] = None
    export_formats: Annotated[
        list[str] | None,
        Option(help="Comma-separated, from pdf, svg, png, csv and tex; by default all but png."),
    ] = None

    def resolve_formats(self) -> list[str]:
        """Return the file formats to write.

        Raises:
            ValueError: If a format is unknown, or there is no directory to write it to.
        """
        from qlinreg.comparison.export import DEFAULT_FORMATS, check_formats

        if self.export_formats and self.export is None:
            raise ValueError("--export-formats requires --export, the output directory.")
        return check_formats(split_names(self.export_formats or []) or DEFAULT_FORMATS)


@dataclass(frozen=True)
class PreflightOptions:
    """The options that select a device to plan and transpile for, with no job sent."""

    backend: Annotated[
        str | None, Option(help="Plan and transpile for fake_... or ibm_... No job is sent.")
    ] = None
    tile_count: TileCountOption = None
    force: Annotated[
        bool, Option("--force", help="Accept circuits that are forecast to be too noisy.")
    ] = False

    def to_parameters(self) -> dict[str, Any]:
        """Return the options as estimator parameters.

        With no device, the backend is ``"spectral"``, which computes outcomes in closed form.
        """
        return asdict(self) | {"backend": self.backend or "spectral"}


@dataclass(frozen=True)
class RunOptions:
    """The options that select the backend or sampler, and control iterative refinement."""

    backend: Annotated[
        str | None, Option(help="auto (the default), aer, spectral, pennylane, fake_... or ibm_...")
    ] = None
    shots: Annotated[
        int | None, Option(help="The shots per prediction; exact or planned by default.")
    ] = None
    tile_count: TileCountOption = None
    sampler: Annotated[
        str | None, Option(help="simulated (the default), pegasus, zephyr, chimera or dwave.")
    ] = None
    reads: Annotated[int | None, Option(help="The reads per sampler call.")] = None
    bits_per_weight: Annotated[
        int | None, Option(help="The QUBO's bits per weight in each round; planned by default.")
    ] = None
    subset_size: Annotated[
        int | None, Option(help="The number of features that best-subset selects.")
    ] = None
    l0_penalty: Annotated[
        float | None, Option(help="The cost that best-subset adds to the RSS per feature.")
    ] = None
    search_rounds: Annotated[
        int | None, Option(help="The sampler calls with which best-subset searches.")
    ] = None
    tol: Annotated[float | None, Option(help="The error tolerance.")] = None
    rounds: Annotated[
        int | None, Option(help="The number of refinement rounds; 1 disables refinement.")
    ] = None
    max_rounds: Annotated[int | None, Option(help="The maximum number of refinement rounds.")] = (
        None
    )
    max_device_seconds: MaxDeviceSecondsOption = None
    run_dir: Annotated[
        Path | None,
        Option(help="The directory that stores jobs; qlinreg-runs for paid jobs by default."),
    ] = None
    force: Annotated[
        bool, Option("--force", help="Run circuits that are forecast to be too noisy or too slow.")
    ] = False
    seed: Annotated[int, Option(min=0, help="The random seed.")] = 0

    def to_method_parameters(
        self, circuit_options: CircuitOptions, methods: list[str]
    ) -> MethodParameters:
        """Return the estimator parameters of the methods gate, qsvt, annealing and best-subset.

        Raises:
            ValueError: If an option that was set applies to none of ``methods``.
        """
        device_options = self._select_options("tile_count", "max_device_seconds")
        backend_options = self._select_options("backend", "shots")
        sampler_options = self._select_options("sampler")
        # With only one of --backend and --sampler, the other methods have no device to configure.
        if self.backend or not self.sampler:
            backend_options |= device_options
        if self.sampler or not self.backend:
            sampler_options |= device_options
        objective_options = self._select_options("subset_size", "l0_penalty")
        qubo_options = self._select_options("reads", "bits_per_weight")
        options_by_method = {
            method: options | backend_options
            for method, options in circuit_options.to_method_parameters().items()
        }
        options_by_method["annealing"] = sampler_options | qubo_options
        search_options = objective_options | self._select_options("search_rounds")
        options_by_method["best-subset"] = sampler_options | qubo_options | search_options
        baseline_options = {
            "forward-selection": objective_options,
            "greedy-sampler": qubo_options,
            "random-sampler": qubo_options,
        }
        check_options_apply(options_by_method | baseline_options, methods)
        if self.rounds is not None and "best-subset" in methods:
            rounds_option = self._select_options("rounds")
            check_options_apply(
                dict.fromkeys(("gate", "qsvt", "annealing"), rounds_option), methods
            )
        parameters = {}
        for method, options in options_by_method.items():
            options |= self._select_options("tol", "max_rounds", "run_dir")
            if method != "best-subset":
                options |= self._select_options("rounds")
            if method in ("gate", "qsvt"):
                options["force"] = self.force
            parameters[method] = {get_parameter_name(name): options[name] for name in options}
        return parameters

    def _select_options(self, *names: str) -> dict[str, Any]:
        """Return those of the options ``names`` that were set."""
        return _drop_none({name: getattr(self, name) for name in names})


def create_estimators(
    methods: list[str], parameters: MethodParameters, **options: Any
) -> dict[str, BaseEstimator]:
    """Call :func:`named_methods` with each method's ``parameters``, and with ``options``."""
    from qlinreg.comparison import named_methods

    arguments: dict[str, Any] = {name.replace("-", "_"): parameters[name] for name in parameters}
    return named_methods(methods, **arguments, **options)


def check_options_apply(options_by_method: MethodParameters, methods: list[str]) -> None:
    """Raise ``ValueError`` for an option that none of ``methods`` uses, instead of ignoring it."""
    for name in dict.fromkeys(name for options in options_by_method.values() for name in options):
        supporting_methods = sorted(
            method for method, options in options_by_method.items() if name in options
        )
        if set(supporting_methods).isdisjoint(methods):
            raise ValueError(
                f"--{name.replace('_', '-')} applies only to the method "
                f"{' or '.join(supporting_methods)}. Pass --method {supporting_methods[0]}."
            )


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap ``command`` so that Typer sees each field of a dataclass parameter as an option."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if is_dataclass(parameter.annotation)
    }

    @wraps(command)
    def run_command(**options: Any) -> None:
        for name, group in groups.items():
            values = {field.name: options.pop(field.name) for field in fields(group)}
            options[name] = group(**values)
        command(**options)

    expanded = [parameter for name, parameter in parameters.items() if name not in groups]
    for group in groups.values():
        expanded += inspect.signature(group).parameters.values()
    run_command.__signature__ = inspect.Signature(expanded)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in expanded}
    return run_command


def _drop_none(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def split_names(values: list[str]) -> list[str]:
    """Parse each value as a line of CSV, so that a name in double quotes may contain commas."""
    return [name.strip() for row in csv.reader(values, skipinitialspace=True) for name in row]
