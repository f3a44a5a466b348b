"""The commands ``qlinreg circuit`` and ``qlinreg qubo``."""

import json
import math
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from qlinreg._utils.filesystem import is_special_file
from qlinreg.cli.forecasts import describe_device_circuit
from qlinreg.cli.options import (
    AlphaOption,
    CircuitOptions,
    FileOptions,
    GateMethod,
    InterceptOption,
    ModelOptions,
    OutputOption,
    PreflightOptions,
    SourceArgument,
    check_options_apply,
)
from qlinreg.cli.output import check_output_path, open_output, print_notes

_FORMATS_BY_SUFFIX = {".qpy": "qpy", ".txt": "text"}


def write_circuit(
    source: SourceArgument,
    file_options: FileOptions,
    model_options: ModelOptions,
    circuit_options: CircuitOptions,
    preflight_options: PreflightOptions,
    x: Annotated[
        str | None, Option(help="The row to predict, comma-separated; by default DATA's first.")
    ] = None,
    method: Annotated[GateMethod, Option(help="The method whose circuit is written.")] = "gate",
    tol: Annotated[
        float, Option(help="The error tolerance that the circuit is planned for.")
    ] = 1e-3,
    file_format: Annotated[
        Literal["qasm3", "qpy", "text"] | None,
        Option("--format", help="By default inferred from the output's suffix, or else qasm3."),
    ] = None,
    output: OutputOption = None,
) -> None:
    """Write the circuits that predict one row, with the score of each outcome.

    With --backend, they are that device's ISA circuits, and their forecast is printed as a note.
    """
    from qlinreg.comparison import named_methods
    from qlinreg.data import reduce_data
    from qlinreg.gate.export import export_terms

    check_output_path(output, source)
    parameters: dict[str, Any] = circuit_options.to_method_parameters()
    check_options_apply(parameters, [method])
    dataset = file_options.open_dataset(source)
    reduction = reduce_data(dataset)
    print_notes(dataset.notes)
    row = _parse_numbers("--x", x) if x else next(X for X, _ in dataset if len(X))[0].tolist()
    estimator = named_methods([method], **parameters, **asdict(model_options))[method]
    estimator.set_params(rounds=1, tol=tol, **preflight_options.to_parameters())
    if preflight_options.backend:
        prediction = estimator.transpile_prediction(row, reduction)
        terms = prediction.terms
        isa_circuits = prediction.circuits
        resources = prediction.resources
        print_notes([describe_device_circuit(resources)])
    else:
        terms = estimator.fit(reduction).terms(row)
        isa_circuits = None
        resources = estimator.resources()
    if resources.error > tol:
        print_notes([f"The circuit's error is {resources.error:.2g}, which exceeds --tol {tol:g}."])
    metadata = {
        "error": resources.error,
        "given": resources.given,
        "features": dataset.features,
        "target": dataset.target,
        "x": row,
    }
    suffix = output.suffix.lower() if output else ""
    contents = export_terms(
        terms, file_format or _FORMATS_BY_SUFFIX.get(suffix, "qasm3"), metadata, isa_circuits
    )
    # An OpenQASM file holds one circuit, so a prediction that sums several circuits needs several
    # files.
    paths = [output] * len(contents)
    if output and len(contents) > 1:
        paths = [output.with_stem(f"{output.stem}-{index}") for index in range(len(contents))]
        print_notes([f"The prediction has {len(paths)} terms, written to {paths[0]} and so on."])
    for path in paths:
        check_output_path(path, source)
    for path, content in zip(paths, contents, strict=True):
        with open_output(path) as file:
            file.write(content)


def write_qubo(
    source: SourceArgument,
    file_options: FileOptions,
    precision: Annotated[
        str | None,
        Option(
            help="The precision vector, comma-separated; by default +-1 to +-1/32, standardised."
        ),
    ] = None,
    standardize: Annotated[
        bool, Option("--standardize", help="Apply --precision to standardised data.")
    ] = False,
    alpha: AlphaOption = 0.0,
    fit_intercept: InterceptOption = True,
    output: OutputOption = None,
) -> None:
    """Write the QUBO of Date and Potok, in dimod's format.

    The format is JSON for standard output or a .json file, and otherwise binary.
    """
    from qlinreg.annealing.encoding import check_precision, create_signed_precision
    from qlinreg.annealing.grid import Grid
    from qlinreg.comparison.methods import DEFAULT_PRECISION_BITS
    from qlinreg.data import Problem, reduce_data

    check_output_path(output, source)
    is_json = output is None or output.suffix.lower() == ".json"
    decoding_path = None
    if output and not is_json and not is_special_file(output):
        decoding_path = Path(f"{output}.json")
    check_output_path(decoding_path, source)
    if precision:
        precision_vector = check_precision(_parse_numbers("--precision", precision))
    else:
        precision_vector = create_signed_precision(DEFAULT_PRECISION_BITS)
    dataset = file_options.open_dataset(source)
    problem = Problem.from_data(reduce_data(dataset), alpha=alpha, fit_intercept=fit_intercept)
    print_notes(dataset.notes)
    grid = Grid(problem, precision_vector, alpha, fit_intercept, standardize or not precision)
    bqm = grid.build_bqm()
    decoding = {"features": dataset.features, "target": dataset.target, **grid.describe_decoding()}
    with open_output(output) as file:
        if is_json:
            file.write(_encode_json({**bqm.to_serializable(), "info": decoding}))
            return
        with bqm.to_file() as serialized_bqm:
            shutil.copyfileobj(serialized_bqm, file)
    if decoding_path:
        with open_output(decoding_path) as file:
            file.write(_encode_json(decoding))
        print_notes([f"{decoding_path} has the metadata that decodes a sample into weights."])


def _encode_json(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _parse_numbers(flag: str, text: str) -> list[float]:
    with suppress(ValueError):
        numbers = [float(part) for part in text.split(",")]
        if all(map(math.isfinite, numbers)):
            return numbers
    raise ValueError(f"{flag} must be comma-separated finite numbers, not {text!r}.")
