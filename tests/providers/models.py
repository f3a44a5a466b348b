"""Small models and training data for fits on the services of ``tests.fakes``."""

from pathlib import Path

from qlinreg import AnnealingRegressor, SchuldRegressor
from tests.problems import create_regression_data

X, y = create_regression_data(3, 12, 2, condition=1.3)


def create_gate_model(backend="ibm_manila", **options):
    defaults = {"shots": 64, "clock_qubits": 2, "rounds": 2, "force": True}
    return SchuldRegressor(backend=backend, **defaults | options)


def create_annealing_model(sampler="dwave", **options):
    return AnnealingRegressor(sampler=sampler, **{"rounds": 2, "num_reads": 3} | options)


def list_run_files(pattern):
    """List the files that match the glob ``pattern`` in every run of the default directory."""
    return sorted(Path("qlinreg-runs").glob(f"*/{pattern}"))
