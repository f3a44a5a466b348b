"""The approximate simulator of unary circuits, against two references, and its run time."""

from functools import partial, reduce
from time import process_time

import numpy as np
from qiskit.circuit import QuantumCircuit

from benchmarks.common import load_workload, print_table
from benchmarks.gaussian_trajectories import GaussianCircuit, PauliErrors
from qlinreg import QSVTRegressor, SimulatedDevice
from qlinreg.backends import Outcomes, resolve_backend
from qlinreg.backends.aer.noise_models import READOUT
from qlinreg.backends.aer.noisy import DeviceNoise
from qlinreg.backends.aer.tile_errors import TileErrors
from qlinreg.backends.aer.weight_blocks import compute_weight_distribution
from qlinreg.backends.line.ideal import compute_ideal_probabilities
from qlinreg.backends.scheduling import find_active_qubits
from qlinreg.backends.tiles.circuit import restrict_circuit
from qlinreg.backends.transpiling_backend import TranspilingBackend
from qlinreg.runs import Job

_LOW_DAMPING = 0.05
_BATCH_COUNT = 8
_SHOTS = 10**12


class ReferenceBackend(TranspilingBackend):
    """Runs transpiled circuits through ``simulate``, and records their one-hot probabilities.

    Args:
        device: The ``SimulatedDevice``.
        simulate: Maps a circuit, the target and the physical qubits to the one-hot probabilities.
    """

    def __init__(self, device, simulate):
        super().__init__(device.name, target=device.target)
        self._simulate = simulate
        self.experiments = []
        self.probabilities = []

    def submit(self, tasks, seed):
        return Job(lambda: list(map(self._run_task, tasks)))

    def _run_task(self, task):
        circuit = self.transpiler.create_pub(task.experiment).bind_angles()
        qubits = sorted(circuit.find_bit(qubit).index for qubit in find_active_qubits(circuit))
        one_hot = self._simulate(restrict_circuit(circuit, qubits), self.target, qubits)
        self.experiments.append(task.experiment)
        self.probabilities.append(one_hot)
        values = [0, *(1 << bit for bit in range(len(qubits)))]
        return Outcomes.from_sparse_probabilities(
            values, [1 - one_hot.sum(), *one_hot], len(qubits), task.shots, np.random.default_rng(0)
        )


def simulate_weight_blocks(circuit, target, qubits, *, twirl=False):
    errors = TileErrors(target, np.array([qubits]))
    errors = PauliErrors(errors) if twirl else errors
    _, (probabilities,) = compute_weight_distribution(circuit, errors)
    return probabilities[1 : circuit.num_qubits + 1]


def simulate_density_matrix(circuit, target, physical_qubits):
    noise = DeviceNoise(target, physical_qubits)
    measurements = sorted(
        (circuit.find_bit(item.clbits[0]).index, circuit.find_bit(item.qubits[0]).index)
        for item in circuit.get_instructions("measure")
    )
    qubits = [qubit for _, qubit in measurements]
    unmeasured = QuantumCircuit(circuit.qubits)
    for item in noise.add_idle_errors(circuit).data:
        if item.name not in ("measure", "barrier", "delay"):
            unmeasured.append(item)
    unmeasured.save_probabilities(qubits)
    result = noise.simulator.run(unmeasured, method="density_matrix", shots=1).result()
    readout = reduce(
        np.kron, [noise.errors.get_matrix(READOUT, (qubit,)) for qubit in qubits[::-1]]
    )
    return readout[1 << np.arange(len(qubits))] @ result.data()["probabilities"]


def simulate_trajectories(circuit, target, qubits, *, trajectory_count, seed):
    gaussian = GaussianCircuit(circuit, PauliErrors(TileErrors(target, np.array([qubits]))))
    return gaussian.sample_probabilities(trajectory_count, np.random.default_rng(seed))


def compute_scaled_error(model, X, y):
    """Return the predictions' relative error after a line search, for a standardised ``X``."""
    expected = X @ np.linalg.lstsq(X, y)[0]
    actual = X @ model.coef_
    cosine = actual @ expected / np.linalg.norm(actual) / np.linalg.norm(expected)
    return np.sqrt(max(1 - cosine**2, 0.0))


def measure_first_round(device, simulate, data, degree):
    """Return the acceptance, the damping and the first round's error, and the two forecasts."""
    backend = ReferenceBackend(device, simulate)
    model = QSVTRegressor(block_encoding="unary", degree=degree, backend=backend, shots=_SHOTS)
    model.set_params(rounds=1, correct_damping=False, tile_count=1, force=True).fit(*data)
    ideal = np.subtract(
        *(compute_ideal_probabilities(item.circuit) for item in backend.experiments)
    )
    damping = np.subtract(*backend.probabilities) @ ideal / (ideal @ ideal)
    experiment = backend.experiments[0]
    forecasts = (backend.forecast_acceptance(experiment), backend.signal(experiment))
    acceptance = np.sum(backend.probabilities) / 2
    return (acceptance, damping, compute_scaled_error(model, *data)), forecasts


def compare_with_aer(feature_count, target_damping):
    X, y = load_workload("diabetes")
    data = (X[:, :feature_count], y)
    noise = 1.0
    for _ in range(5):
        device = SimulatedDevice("fake_kingston", round(noise, 1))
        approximate, forecasts = measure_first_round(device, simulate_weight_blocks, data, 5)
        if target_damping is None:
            break
        noise = device.noise * np.log(target_damping) / np.log(approximate[1])
    aer, _ = measure_first_round(device, simulate_density_matrix, data, 5)
    cells = (f"{first:.4f} / {second:.4f}" for first, second in zip(approximate, aer, strict=True))
    return feature_count, f"{device.noise:g}x", *cells, "{:.3f}, {:.3f}".format(*forecasts)


def compare_with_trajectories(workload, degree, trajectory_count):
    measure = partial(measure_first_round, data=load_workload(workload), degree=degree)
    device = SimulatedDevice("fake_boston")
    approximate, forecasts = measure(device, simulate_weight_blocks)
    yield "approximate simulator", "the snapshot's", *(f"{value:.4f}" for value in approximate)
    yield "forecast", "the snapshot's", *(f"{value:.4f}" for value in forecasts), ""
    twirled, _ = measure(device, partial(simulate_weight_blocks, twirl=True))
    yield "approximate simulator", "Pauli", *(f"{value:.4f}" for value in twirled)
    samples = []

    def record_sample(*arguments, seed):
        samples.append(
            simulate_trajectories(*arguments, trajectory_count=trajectory_count, seed=seed)
        )
        return samples[-1]

    batches = [
        measure(device, partial(record_sample, seed=seed))[0] for seed in range(_BATCH_COUNT)
    ]
    standard_errors = np.std(batches, axis=0, ddof=1) / np.sqrt(_BATCH_COUNT)
    # Pool the batches before fitting, because sampling noise raises each batch's first-round error.
    means = iter(np.reshape(samples, (_BATCH_COUNT, 2, -1)).mean(axis=0))
    pooled, _ = measure(device, lambda *_: next(means))
    statistics = zip(pooled, standard_errors, strict=True)
    cells = (f"{mean:.4f} ± {error:.4f}" for mean, error in statistics)
    yield "Gaussian trajectories", "Pauli", *cells


def time_rounds(workload, degree):
    """Return the tiles, the seconds of a new one-round fit, and the seconds of a later round."""
    X, y = load_workload(workload)
    model = QSVTRegressor(block_encoding="unary", degree=degree, shots=100_000, random_state=0)
    seconds = []
    for rounds in (1, 3):
        backend = resolve_backend("fake_boston")
        start_time = process_time()
        model.set_params(backend=backend, rounds=rounds).fit(X, y)
        seconds.append(process_time() - start_time)
    return workload, degree, model.resources().tile_count, seconds[0], (seconds[1] - seconds[0]) / 2


def benchmark_unary_simulator(settings):
    """Print the comparisons with Aer and with Gaussian trajectories, and the time of a round."""
    metrics = ["acceptance", "damping", "first-round error"]
    cases = [(count, damping) for count in range(2, 6) for damping in (None, _LOW_DAMPING)]
    print_table(
        "Unary simulator / Aer's density matrix",
        ["features", "noise", *metrics, "forecast acceptance, damping"],
        (compare_with_aer(*case) for case in settings.select_size(cases, cases[:1])),
    )
    if settings.smoke:
        return
    rows = compare_with_trajectories("diabetes", 19, 15_000)
    print_table(
        "Unary simulator and Gaussian trajectories", ["simulator", "errors", *metrics], rows
    )
    header = ["workload", "degree", "tiles", "seconds of a one-round fit", "of each later round"]
    print_table("Time of the unary simulator", header, [time_rounds("diabetes", 19)])
