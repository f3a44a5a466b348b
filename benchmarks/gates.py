"""Two-qubit gate counts of qlinreg and of other libraries, grouped by input model."""

import numpy as np

from benchmarks.common import WORKLOADS, compute_error, format_ratio, load_workload, print_table
from benchmarks.peers import PEERS, PeerResult, run_peer
from qlinreg import QSVTRegressor, SchuldRegressor

TOL = 1e-3
MODELS_BY_INPUT = {
    "eigenvectors": {"qlinreg, exact evolution": SchuldRegressor()},
    "entries": {
        "qlinreg, QSVT": QSVTRegressor(),
        "qlinreg, walk": SchuldRegressor(evolution="walk"),
    },
}


def measure_circuit(model, X, y):
    """Fit ``model`` in one round, and return its circuit's cost in the peers' format."""
    model = model.set_params(rounds=1, tol=TOL, backend="spectral", random_state=0).fit(X, y)
    resources = model.resources()
    shots = 10**12
    estimate = model.estimate(X[:: max(1, len(X) // 100)], shots=shots)
    # Scale the shots to a standard error of 1% of the predictions' standard deviation.
    required_shots = shots * np.mean(estimate.stderr**2) / (0.01 * np.std(model.predict(X))) ** 2
    note = (
        f"degree {resources.degree:,}"
        if resources.degree
        else f"{resources.clock_qubits} clock qubits"
    )
    return PeerResult(
        note,
        resources.two_qubit_gates,
        resources.qubits,
        required_shots,
        compute_error(model, X, y),
    )


def benchmark_gate_counts(settings):
    """Print the smallest circuit with which each method predicts within ``TOL``."""
    names = settings.select_size([*WORKLOADS, "wine-8"], ["diabetes-4"])
    if settings.data_directory:
        names.append(settings.data_directory / "clean/housing.csv")

    forms = ("triangular", "normal")[: settings.select_size(None, 1)]

    def measure_rows(given):
        peers = [peer for peer in PEERS if peer.given == given][: settings.select_size(None, 1)]
        for name in names:
            X, y = load_workload(name)
            results = {
                label: measure_circuit(model, X, y)
                for label, model in MODELS_BY_INPUT[given].items()
            }
            reference_count = next(iter(results.values())).two_qubit_gates
            results |= {
                peer.name: run_peer(peer, X, y - y.mean(), TOL, forms=forms) for peer in peers
            }
            title = f"{getattr(name, 'stem', name)} ({np.linalg.cond(X):.1f})"
            for label, result in results.items():
                count = result.two_qubit_gates
                metrics = (
                    count,
                    count and format_ratio(count, reference_count),
                    result.qubits,
                    result.shots,
                )
                yield title, label, *metrics, result.note

    header = ["workload (condition)", "method", "CX", "over ours", "qubits", "shots to 1%", "note"]
    for given in reversed(MODELS_BY_INPUT):
        print_table(f"Two-qubit gates within 1e-3, given {given}", header, measure_rows(given))
