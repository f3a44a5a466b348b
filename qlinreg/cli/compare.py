"""The command ``qlinreg compare``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from qlinreg.cli.constraints import ConstraintOptions
from qlinreg.cli.flags import translate_message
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
    RepeatsOption,
    RunOptions,
    SourceArgument,
    create_estimators,
)
from qlinreg.cli.output import (
    EXIT_FAILURE,
    EXIT_USAGE_ERROR,
    check_export_directory,
    check_output_path,
    print_notes,
    print_tables,
)


def compare_methods(
    source: SourceArgument,
    file_options: FileOptions,
    model_options: ModelOptions,
    constraint_options: ConstraintOptions,
    circuit_options: CircuitOptions,
    run_options: RunOptions,
    export_options: ExportOptions,
    method: Annotated[
        list[str] | None,
        Option(
            help="The methods to run, comma-separated: gate, qsvt, annealing, gate-textbook, "
            "annealing-paper, best-subset, forward-selection, constant-table, "
            "random-sampler, greedy-sampler."
        ),
    ] = None,
    cv: CvOption = None,
    groups: GroupsOption = None,
    repeats: RepeatsOption = 1,
    jobs: JobsOption = None,
    report: Annotated[Path | None, Option(help="Also write an HTML report to this file.")] = None,
    as_json: JsonOption = False,
    dry_run: DryRunOption = False,
) -> None:
    """Compare the gate-model and annealing methods with the pseudo-inverse."""
    from qlinreg.comparison import compare
    from qlinreg.comparison.export import COMPARISON_PREFIX, export_comparison
    from qlinreg.comparison.methods import (
        CONTROL_METHODS,
        MAX_CONTROL_ROUNDS,
        REFERENCE_METHOD,
        get_default_methods,
    )
    from qlinreg.data.sources import load_or_reduce

    check_output_path(report, source)
    export_formats = export_options.resolve_formats()
    check_export_directory(export_options.export, COMPARISON_PREFIX, source)
    dataset = file_options.open_dataset(source, groups)
    X, y = dataset.load() if cv else load_or_reduce(dataset)
    is_streamed = y is None
    notes = list(dataset.notes)
    if is_streamed:
        notes.append("The rows were streamed, so gate-textbook cannot run.")
    constraints = constraint_options.to_parameters(dataset.features)
    if run_options.subset_size is not None or run_options.l0_penalty is not None:
        defaults = ["best-subset"]
    else:
        defaults = get_default_methods(
            is_streamed=is_streamed,
            has_rcond=bool(model_options.rcond),
            has_constraints=bool(constraints),
        )
    if not method and "qsvt" in defaults and (run_options.backend or "").startswith("ibm_"):
        # On a paid IBM device, run only one of the two gate-model methods unless the user asks for
        # both.
        defaults.remove("qsvt")
        notes.append(
            "Only the method gate runs on the device. To run QSVT, pass --method qsvt or gate,qsvt."
        )
    print_notes(notes)
    names = [name for value in method or defaults for name in value.split(",")]
    estimators = create_estimators(
        names,
        run_options.to_method_parameters(circuit_options, names),
        features=len(dataset.features),
        **asdict(model_options),
        **constraints,
    )
    # compare gives the controls the rounds of the other methods, if any of those runs.
    if dry_run or set(names) <= {REFERENCE_METHOD, *CONTROL_METHODS}:
        for name in estimators.keys() & CONTROL_METHODS:
            estimators[name].set_params(rounds=run_options.rounds or MAX_CONTROL_ROUNDS)
    if dry_run:
        quantum_estimators = {
            name: estimator
            for name, estimator in estimators.items()
            if hasattr(estimator, "resources")
        }
        raise Exit(print_dry_run(quantum_estimators, X, y, repeats=repeats, cv=cv, as_json=as_json))

    comparison = compare(
        X,
        y,
        methods=estimators,
        cv=cv,
        groups=dataset.load_groups(),
        repeats=repeats,
        random_state=run_options.seed,
        n_jobs=jobs,
        features=dataset.features,
        target=dataset.target,
    )
    fit_notes = [translate_message(note) for note in comparison.notes]
    # Write the files first: printing exits on a broken pipe.
    if export_options.export:
        export_comparison(comparison, export_options.export, export_formats)
    if report:
        from qlinreg.comparison.report import write_report

        write_report(
            comparison, report, data_notes=[f"Data: {source}", *notes], fit_notes=fit_notes
        )
    if as_json:
        print(json.dumps(comparison.to_dict() | {"notes": notes + comparison.notes}, indent=2))
    else:
        print_tables(comparison.build_tables().values(), fit_notes)
    if any(result.is_usage_error for result in comparison.results):
        raise Exit(EXIT_USAGE_ERROR)
    if any(result.failure for result in comparison.results):
        raise Exit(EXIT_FAILURE)
