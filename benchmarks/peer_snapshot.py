"""Other libraries' block encodings against qlinreg's, with the same noise and refinement."""

import subprocess
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from benchmarks.common import load_workload, print_table
from benchmarks.peers.hadamard_test import build_fable_encoding, build_pauli_encoding
from benchmarks.peers.noisy_fit import PeerSolver, generate_polynomials
from benchmarks.peers.runner import describe_failure
from benchmarks.peers.worker import SYSTEM_BUILDERS
from benchmarks.unary import (
    ENCODINGS,
    format_totals,
    format_workload,
    measure_fits,
    run_steepest_descent,
)
from qlinreg.backends import resolve_backend
from qlinreg.data import Problem

FABLE = "PennyLane, FABLE"
PAULI = "Qrisp, Pauli"
ENCODING_BUILDERS = {FABLE: build_fable_encoding, PAULI: build_pauli_encoding}
# Qrisp's encodings of wine-6 exceed _MAX_QUBITS in both forms.
PEERS_BY_WORKLOAD = {"iris-2": (FABLE, PAULI), "diabetes-4": (FABLE, PAULI), "wine-6": (FABLE,)}
# Each further qubit multiplies the time of the noisy simulation by four.
_MAX_QUBITS = 10
# A circuit is a candidate if at least this fraction of its shots is forecast to have no error.
_MIN_SIGNAL = 0.02
_PILOT_SEED = 1000
_PILOT_ROUNDS = 6
# A circuit runs on every seed if its pilot needs at most this multiple of the best one's rounds.
_MAX_ROUND_RATIO = 1.5
_MAX_ROUNDS = 200


@dataclass(frozen=True)
class Conditions:
    """The settings of the comparison. ``forms`` and ``degrees`` are the peers' search space."""

    snapshot: str = "fake_kingston"
    shots: int = 32_768
    seed_count: int = 11
    tol: float = 1e-4
    forms: tuple[str, ...] = tuple(SYSTEM_BUILDERS)
    degrees: range = range(1, 20, 2)


class PeerSummary(NamedTuple):
    """The table cells of one peer circuit. The errors and rounds are medians over the seeds."""

    circuit: str
    two_qubit_gates: int
    raw_error: float
    searched_error: float
    round_count: int
    device_seconds: int


def generate_solver_groups(peer, problem, backend, conditions):
    """Yield, for each form and degree that can be simulated, a circuit for each polynomial."""
    for form in conditions.forms:
        encoding = ENCODING_BUILDERS[peer](SYSTEM_BUILDERS[form](problem.matrix, problem.target))
        if encoding.qubits > _MAX_QUBITS:
            continue
        for degree in conditions.degrees:
            solvers = [
                PeerSolver(problem, form, encoding, polynomial, backend, conditions.shots)
                for polynomial in generate_polynomials(encoding, degree)
            ]
            if backend.signal(solvers[0].experiment) < _MIN_SIGNAL:
                break
            yield solvers


def run_pilot(solver, tol):
    """Return the rounds to ``tol``, as a real number, at the convergence rate of a short fit."""
    history = solver.run_refinement(_PILOT_SEED, tol, _PILOT_ROUNDS)
    return len(history) * np.log(tol) / np.log(history[-1].error)


def measure_solver(solver, conditions):
    """Check the circuit without noise, fit once for each seed, and return a ``PeerSummary``."""
    solver.verify_circuit()
    histories = [
        solver.run_refinement(seed, conditions.tol, _MAX_ROUNDS)
        for seed in range(conditions.seed_count)
    ]
    round_count = int(np.median(list(map(len, histories))))
    return PeerSummary(
        f"{solver.form}, degree {solver.polynomial.degree}",
        solver.backend.measure_routed_size(solver.experiment).two_qubit_gates,
        float(np.median([history[0].raw_error for history in histories])),
        float(np.median([history[0].searched_error for history in histories])),
        round_count,
        round(solver.forecast_seconds(round_count)),
    )


def measure_peer(peer, problem, backend, conditions):
    """Return the summaries of the peer's best circuits, by increasing gate count.

    They are the Pareto front of gates and rounds, and the circuit with the best first round. This
    selection uses the reported seeds, which favours the peer.
    """
    pilots = [
        min(((run_pilot(solver, conditions.tol), solver) for solver in group), key=itemgetter(0))
        for group in generate_solver_groups(peer, problem, backend, conditions)
    ]
    max_rounds = _MAX_ROUND_RATIO * min(rounds for rounds, _ in pilots)
    summaries = [
        measure_solver(solver, conditions) for rounds, solver in pilots if rounds <= max_rounds
    ]
    min_error = min(summary.searched_error for summary in summaries)
    selected = []
    for summary in sorted(summaries, key=attrgetter("two_qubit_gates", "round_count")):
        has_fewer_rounds = all(summary.round_count < other.round_count for other in selected)
        if has_fewer_rounds or summary.searched_error == min_error:
            selected.append(summary)
    return selected


def benchmark_peer_snapshot(settings):
    """Print the errors, rounds and costs of qlinreg's and the peers' QSVT on one snapshot."""
    smoke_conditions = Conditions("fake_manila", 1000, 1, 0.3, ("triangular",), range(1, 2))
    conditions = settings.select_size(Conditions(), smoke_conditions)
    backend = resolve_backend(conditions.snapshot)

    def measure_rows(name, peers):
        X, y = load_workload(name)
        title = format_workload(name, X)
        for encoding in ENCODINGS:
            summary = measure_fits(
                X, y, encoding, backend, conditions.shots, conditions.seed_count, conditions.tol
            )
            cells = summary.two_qubit_gates, summary.raw_error, summary.searched_error
            circuit = f"degree {summary.degree}"
            yield title, f"qlinreg, {encoding}", circuit, *cells, *format_totals(summary)
        for peer in peers:
            try:
                for summary in measure_peer(peer, Problem.from_data(X, y), backend, conditions):
                    yield title, peer, *summary
            except FileNotFoundError as error:
                yield title, peer, f"skipped: {error}", *[None] * 5
            except subprocess.SubprocessError as error:
                yield title, peer, describe_failure(error, "in its environment"), *[None] * 5
        control = run_steepest_descent(X, y)
        error = control.history_[0].searched_error
        yield title, "steepest descent", "none", None, None, error, control.n_iter_, None

    workloads = settings.select_size(PEERS_BY_WORKLOAD, {"iris-2": (FABLE,)})
    header = ["workload (condition)", "method", "circuit", "CZ after routing", "raw error"]
    header += ["first round", "rounds to 1e-4", "device seconds"]
    rows = (row for name, peers in workloads.items() for row in measure_rows(name, peers))
    print_table(f"Peers on `{conditions.snapshot}`", header, rows)
