"""Fit a CSV file within the 10 minutes of IBM's Open Plan, after a rehearsal on a snapshot.

    python examples/open_plan.py                        # rehearse on four diabetes features
    python examples/open_plan.py data.csv               # rehearse on your file
    python examples/open_plan.py data.csv ibm_kingston  # rehearse, and then spend QPU time

The target is the file's last column.
"""

import sys

from sklearn.datasets import load_diabetes

from qlinreg import PseudoinverseRegressor, QSVTRegressor
from qlinreg.data.files import open_dataset

# The budget can be exceeded by the error of one round's forecast, so it is below 600 s.
MAX_DEVICE_SECONDS = 540
TOL = 1e-4


def write_sample_file(path="diabetes.csv"):
    frame = load_diabetes(as_frame=True).frame
    frame[["age", "sex", "bmi", "bp", "target"]].to_csv(path, index=False)
    return path


def fit_on_backend(X, y, backend):
    """Print the forecast, run the fit, and print its rounds."""
    model = QSVTRegressor(
        backend=backend, max_device_seconds=MAX_DEVICE_SECONDS, tol=TOL, random_state=0
    )
    forecast = model.resources(X, y)  # This makes the fit's checks, and sends no job.
    print(
        f"{backend}: {forecast.block_encoding} encoding of degree {forecast.degree}, in "
        f"{forecast.tile_count} tile(s) of {forecast.qubits} qubits and "
        f"{forecast.two_qubit_gates} two-qubit gates. Forecast: {forecast.rounds} rounds in "
        f"{forecast.device_seconds:.0f} s, damping {forecast.forecast_damping:.2f}."
    )
    model.fit(X, y)
    for number, record in enumerate(model.history_, start=1):
        print(f"  round {number}: error {record.error:.1e}")
    print(f"  raw error {model.raw_error_:.2g}; {model.resources().device_seconds:.0f} s used now")
    return model


def run_open_plan(path=None, device=None):
    """Rehearse on the snapshot of ``device``, and then fit on ``device`` if one is given."""
    X, y = open_dataset(path or write_sample_file()).load()
    snapshot = device.replace("ibm_", "fake_") if device else "fake_kingston"
    model = fit_on_backend(X, y, snapshot)
    if device:
        if model.error_ > TOL:
            sys.exit(f"The rehearsal missed tol={TOL:g}, so no job was sent. Use fewer features.")
        model = fit_on_backend(X, y, device)
    print("quantum weights:  ", model.coef_)
    print("classical weights:", PseudoinverseRegressor().fit(X, y).coef_)
    return model


if __name__ == "__main__":
    run_open_plan(*sys.argv[1:])
