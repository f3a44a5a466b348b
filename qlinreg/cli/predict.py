"""The command ``qlinreg predict``."""

from dataclasses import asdict, replace
from itertools import compress
from typing import Annotated

from typer import Argument, Option

from qlinreg.cli.constraints import ConstraintOptions
from qlinreg.cli.forecasts import print_forecasts
from qlinreg.cli.options import (
    CircuitOptions,
    DryRunOption,
    FileOptions,
    ModelOptions,
    OutputOption,
    QuantumMethod,
    RunOptions,
    SourceArgument,
    create_estimators,
)
from qlinreg.cli.output import check_output_path, open_output, print_notes


def write_predictions(
    source: SourceArgument,
    new_source: Annotated[
        str, Argument(metavar="NEW", help="The rows to predict. Columns are matched by name.")
    ],
    file_options: FileOptions,
    model_options: ModelOptions,
    constraint_options: ConstraintOptions,
    circuit_options: CircuitOptions,
    run_options: RunOptions,
    method: Annotated[QuantumMethod, Option(help="The method to fit.")] = "gate",
    new_sheet: Annotated[str | None, Option(help="The sheet to read if NEW is a workbook.")] = None,
    output: OutputOption = None,
    dry_run: DryRunOption = False,
) -> None:
    """Fit DATA, and write predictions for NEW as CSV.

    With shots, each row is predicted by its own circuits, with a standard error and a 95% interval.
    With --max-device-seconds, the predictions come from the fitted weights instead.
    """
    import pyarrow
    import pyarrow.csv

    from qlinreg.data import reduce_data

    check_output_path(output, source, new_source)
    parameters = run_options.to_method_parameters(circuit_options, [method])
    dataset = file_options.open_dataset(source)
    constraints = constraint_options.to_parameters(dataset.features)
    estimator = create_estimators([method], parameters, **asdict(model_options), **constraints)[
        method
    ]
    reduction = reduce_data(dataset)
    read_options = replace(file_options, skip_rows=None, sheet=new_sheet).to_read_options()
    new_rows = dataset.new_rows(new_source, read_options)
    # Read every row now, so that an invalid one raises before any job is submitted.
    row_count = sum(len(row_numbers) for row_numbers, _ in new_rows)
    print_notes(dataset.notes + new_rows.notes)

    estimator.set_params(random_state=run_options.seed)
    # --max-device-seconds covers only the fit, so with it no further circuits are run, and the
    # predictions come from the fitted weights.
    runs_circuit_per_row = (
        method in ("gate", "qsvt")
        and run_options.max_device_seconds is None
        and estimator.takes_shots()
    )
    if runs_circuit_per_row:
        # Prediction circuits do not use the fitted weights, so skip refinement by default.
        estimator.set_params(rounds=run_options.rounds or 1)
    if dry_run:
        forecasts = {"the fit": estimator.resources(reduction)}
        if runs_circuit_per_row:
            forecasts[f"predictions ({row_count:,})"] = estimator.estimate_resources(
                row_count, reduction
            )
        print_forecasts(f"Resources of the method {method}", forecasts, as_json=False)
        return
    estimator.fit(reduction)

    backend_names = {estimator.backend_}
    with open_output(output) as file:
        if runs_circuit_per_row:
            file.write(b"row,prediction,stderr,lower,upper\n")
        else:
            file.write(b"row,prediction\n")
        for row_numbers, X in new_rows:
            if runs_circuit_per_row:
                estimate = estimator.estimate(X)
                columns = {"prediction": estimate.value, "stderr": estimate.stderr}
                columns["lower"], columns["upper"] = estimate.interval()
                backend_names.add(estimate.backend)
            else:
                columns = {"prediction": estimator.predict(X)}
            table = pyarrow.table({"row": row_numbers, **columns})
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
    note = f"Ran on {' and '.join(sorted(backend_names))}"
    if input_model := estimator.figures().get("given"):
        note += f", with gates compiled from {input_model}"
    if method == "best-subset":
        selected = ", ".join(compress(dataset.features, estimator.support_)) or "no feature"
        note += f": selected {selected}, with a training RSS of {estimator.rss_:.6g}."
    else:
        note += f": error {estimator.error_:.2g}, raw error {estimator.raw_error_:.2g}."
    print_notes([note])
