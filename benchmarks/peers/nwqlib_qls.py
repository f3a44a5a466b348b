"""NWQLib's `QLS`, which plans a QSVT and runs it on Aer. It needs Python 3.12."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import nwqlib
from nwqlib.algorithms import QLS

from .encoded import EncodedSystem
from .problem import Candidate, LinearSystem, SimulationResult, count_resources

# NWQLib's default limits would reject all but the smallest workloads.
_LIMITS = ("max_degree", "max_qsp_evaluations", "max_work", "max_admission_steps")


def generate_dense_candidates(system: LinearSystem, tol: float) -> Iterator[Candidate]:
    return _generate_candidates(system, tol, "dense_dilation")


def generate_pauli_candidates(system: LinearSystem, tol: float) -> Iterator[Candidate]:
    return _generate_candidates(system.make_hermitian(), tol, "pauli_lcu")


def _generate_candidates(system: LinearSystem, tol: float, encoding: str) -> Iterator[Candidate]:
    """Yield tolerances from 10 * `tol` down to `tol`, since NWQLib's is a worst-case bound."""
    for epsilon in (factor * tol for factor in (10, 7, 5, 3, 2, 1)):
        yield Candidate(f"epsilon {epsilon:g}", partial(_run_circuit, system, epsilon, encoding))


def _run_circuit(system: LinearSystem, tol: float, encoding: str) -> SimulationResult:
    limits = dict.fromkeys(_LIMITS, 10**15)
    method = QLS(epsilon_inv=tol, block_encoding_implementation=encoding, **limits)
    plan = nwqlib.plan(nwqlib.LinearSystem(A=system.matrix, b=system.rhs), method=method)
    result = nwqlib.solve(plan)

    def count_plan_resources() -> tuple[int, int]:
        (circuit,) = nwqlib.prepare(plan).circuits
        circuit.data = [item for item in circuit.data if item.name != "save_statevector"]
        return count_resources(circuit)

    return SimulationResult(
        result.x * np.sqrt(result.physical_slice_mass) / np.linalg.norm(result.x),
        count_plan_resources,
    )


def solve_by_inverse(system: EncodedSystem, epsilon: float) -> tuple[int, np.ndarray]:
    return _run_encoded(system, epsilon)


def solve_by_shortcut(system: EncodedSystem, epsilon: float) -> tuple[int, np.ndarray]:
    """Run Dalzell's solver, which is given the solution's exact norm."""
    norm = float(np.linalg.norm(system.solution))
    return _run_encoded(
        system, epsilon, solver="shortcut_native_svp", encoded_solution_norm_estimate=norm
    )


def _run_encoded(system: EncodedSystem, epsilon: float, **options) -> tuple[int, np.ndarray]:
    """Solve on NWQLib's own unitary with the same block, on which alone the result depends."""
    method = QLS(
        epsilon_inv=epsilon,
        alpha=float(system.subnormalization),
        kappa=float(system.kappa),
        block_encoding_implementation="dense_dilation",
        **dict.fromkeys(_LIMITS, 10**15),
        **options,
    )
    state = nwqlib.StateVector(normalization="unit", global_phase="modulo_global_phase")
    problem = nwqlib.LinearSystem(A=system.matrix, b=system.rhs)
    plan = nwqlib.plan(problem, method=method, output=state)
    result = nwqlib.solve(plan)
    degree = len(plan.reconstruction.phase_solution) - 1
    # A step on the Hermitian dilation applies both the encoding and its inverse, each controlled.
    step_applications = 2 if plan.reconstruction.embedding == "hermitian_dilation" else 1
    return step_applications * degree, result.value * np.sqrt(result.physical_slice_mass)
