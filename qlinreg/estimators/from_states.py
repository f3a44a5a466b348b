"""Predict from the user's circuits: states that they prepare, or a block encoding."""

from functools import partial
from typing import NamedTuple, cast

from qiskit.transpiler import PassManager

from qlinreg._utils.validation import check_count, check_flag, check_range
from qlinreg.backends import Backend, BackendLike, resolve_backend
from qlinreg.backends.resolve import resolve_tiles
from qlinreg.backends.spectral import SpectralBackend
from qlinreg.circuits import BlockEncoding, DataState
from qlinreg.circuits.circuit_encoding import prepare_system_state
from qlinreg.circuits.states import Amplitudes
from qlinreg.gate import Evolution, Inversion, Query
from qlinreg.gate.encodings.block import OperatorEncoding
from qlinreg.gate.encodings.circuits import CircuitEncoding
from qlinreg.gate.evolutions import EvolutionBuilder, resolve_evolution
from qlinreg.gate.from_states import (
    RangeTestFactory,
    StatePrediction,
    create_eigenvalue_test,
    create_queries,
    forecast_prediction,
    run_prediction,
)
from qlinreg.gate.inversions.factories import check_odd_degree, resolve_inversion
from qlinreg.gate.inversions.qsvt.inversion import QSVTInversion
from qlinreg.gate.planning.plan import Plan, PlanRequest
from qlinreg.gate.singular_value_bound import LowerBoundTest
from qlinreg.refinement import Stopping
from qlinreg.runs import RunDir, Seed, open_session


def predict_from_states(
    data: DataState,
    target: Amplitudes,
    query: Amplitudes,
    *,
    eigenvalues: tuple[float, float],
    evolution: str | Evolution | EvolutionBuilder = "lmr",
    inversion: str | Inversion = "moments",
    tol: float = 0.01,
    shots: int | None = None,
    tile_count: int | None = None,
    copies: int | None = None,
    clock_qubits: int | None = None,
    backend: BackendLike | None = "aer",
    pass_manager: PassManager | None = None,
    random_state: Seed = None,
    run_dir: RunDir = None,
    force: bool = False,
) -> StatePrediction:
    """Estimate ``x @ pinv(X) @ y`` from unit states by Schuld et al.'s algorithm.

    ``X`` is never formed as a matrix. So there is no residual for iterative refinement, and no
    known result against which to calibrate a device's signal attenuation. The result's ``bias``
    includes a bound on it.

    Args:
        data: The circuit that prepares the state whose amplitudes are the entries of ``X``, on a
            row register and a feature register. Rho is its reduced state on the feature register.
        target: A circuit for ``|y>`` on the row register, or its amplitudes.
        query: A circuit for ``|x>`` on the feature register, or its amplitudes.
        eigenvalues: The range ``(min, max)`` in which rho is inverted. Eigenvalues below it are
            attenuated. None may exceed ``max``: unless it is 1, extra circuits test that first.
        evolution: The Hamiltonian simulation of rho: ``"lmr"`` (density-matrix exponentiation),
            ``"walk"`` (qubitization) or a custom one, as in :class:`~qlinreg.SchuldRegressor`.
        inversion: How rho is inverted. ``"measured"`` and ``"rotation"`` use phase estimation, and
            then measure the phase register or rotate an ancilla. ``"moments"`` needs no phase
            register. Or a custom :class:`~qlinreg.gate.Inversion`.
        tol: The maximum relative bias at each eigenvalue in the range.
        shots: The shots for each of the real and imaginary parts. None gives exact probabilities
            on a noiseless simulator, and elsewhere the planner's maximum.
        tile_count: The instances of each circuit that run side by side on an IBM device, and divide
            its shots. None chooses it automatically.
        copies: The number of copies of rho in one ``"lmr"`` circuit. None plans it.
        clock_qubits: The size of the phase register. None plans it.
        backend: A backend's name or object, as in :class:`~qlinreg.SchuldRegressor`. None only
            plans the circuits and counts their gates, at any size, and runs nothing.
        pass_manager: Replaces the preset pass manager.
        random_state: The seed for a simulator's shots.
        run_dir: The directory that stores jobs, so that none is repeated. None stores only paid
            jobs, in ``qlinreg-runs``. False stores none.
        force: Run even if the forecast rejects the circuits, for example as too noisy or too slow.

    Returns:
        The complex ``value``, its ``stderr``, a bound on its ``bias``, the ``resources``, and the
        ``terms`` that were run.

    Raises:
        ValueError: If a register has the wrong size, a state's circuit contains a measurement,
            ``eigenvalues`` is impossible for rho, or the test finds an eigenvalue above ``max``.
        TooLargeError: If the circuits do not fit the backend.
        ConvergenceError: If no circuit size within the backend's limits meets ``tol``.

    Example:
        >>> from qiskit import QuantumCircuit
        >>> zero = QuantumCircuit(1)
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)  # X is the identity over sqrt(2)
        >>> data = DataState(bell, features=1)
        >>> prediction = predict_from_states(data, zero, zero, eigenvalues=(0.4, 1))
        >>> round(prediction.value.real, 1)
        1.4
    """
    check_range("tol", tol, 1e-12, 1, optional=False)
    factory = resolve_inversion(
        inversion, resolve_evolution(evolution, None, copies), "calibrated", clock_qubits
    )
    if not isinstance(data, DataState):
        raise ValueError(
            f"data must be a DataState(circuit, features=n), not {type(data).__name__}. For a "
            "circuit whose unitary contains the matrix, pass a circuits.BlockEncoding to "
            "predict_from_block_encoding."
        )
    options = _RunOptions(
        tol, shots, tile_count, backend, pass_manager, random_state, run_dir, force
    )
    queries = create_queries(target, query)
    unplanned = factory.create_inversion(CircuitEncoding(data, eigenvalues, queries[0]))
    return _predict(unplanned, queries, partial(create_eigenvalue_test, data), options, "states")


def predict_from_block_encoding(
    encoding: BlockEncoding,
    target: Amplitudes,
    query: Amplitudes,
    *,
    singular_values: tuple[float, float],
    tol: float = 0.01,
    degree: int | None = None,
    check_bound: bool = True,
    correct_damping: bool = True,
    shots: int | None = None,
    tile_count: int | None = None,
    backend: BackendLike | None = "aer",
    pass_manager: PassManager | None = None,
    random_state: Seed = None,
    run_dir: RunDir = None,
    force: bool = False,
) -> StatePrediction:
    """Estimate ``conj(query) @ pinv(A) @ target`` for unit states by QSVT of a block encoding.

    ``A`` is never formed as a matrix, so there is no residual for iterative refinement.

    Args:
        encoding: The circuit that encodes ``A``.
        target: A circuit for the right-hand side on the system qubits, or its amplitudes.
        query: A circuit for the state to overlap the solution with, or its amplitudes.
        singular_values: Bounds ``(min, max)`` on the nonzero singular values of ``A`` itself, not
            of the block. The inverse is accurate from ``min`` up to the subnormalisation, so a
            ``max`` that is too low does no harm.
        tol: The maximum relative bias at each singular value in that range.
        degree: The odd degree of the polynomial, which is the number of applications of the block
            encoding in each circuit. None takes the lowest that meets ``tol``.
        check_bound: On a noiseless simulator, first run a circuit of twice the degree, which tests
            that ``target`` has no part on a nonzero singular value below ``min``. Without the test,
            such parts are attenuated.
        correct_damping: On a backend with errors, also run the circuit followed by its inverse, and
            divide the result by the signal attenuation that this measures.
        shots: The shots for each of the real and imaginary parts. None gives exact probabilities
            on a noiseless simulator, and elsewhere the planner's maximum.
        tile_count: The instances of each circuit that run side by side on an IBM device, and divide
            its shots. None chooses it automatically.
        backend: A backend's name or object, as in :class:`~qlinreg.SchuldRegressor`, except
            ``"spectral"``. None only plans the circuits and counts their gates, at any size.
        pass_manager: Replaces the preset pass manager.
        random_state: The seed for a simulator's shots.
        run_dir: The directory that stores jobs, so that none is repeated. None stores only paid
            jobs, in ``qlinreg-runs``. False stores none.
        force: Run even if the forecast rejects the circuits, for example as too noisy or too slow.

    Returns:
        The complex ``value``, its ``stderr``, a bound on its ``bias``, the ``resources``, and the
        ``terms`` that were run.

    Raises:
        ValueError: If a state has the wrong size or contains a measurement, ``singular_values`` is
            impossible for ``encoding``, or the test finds a singular value below ``min``.
        TooLargeError: If the circuits do not fit the backend.
        ConvergenceError: If ``tol`` needs a degree above 20,001 on a backend that runs circuits.

    Example:
        >>> from qiskit import QuantumCircuit
        >>> circuit = QuantumCircuit(2)  # A = I + Z / 3
        >>> _ = circuit.ry(1.0472, 1), circuit.cz(1, 0), circuit.ry(-1.0472, 1)
        >>> encoding = BlockEncoding(circuit, num_system_qubits=1, subnormalization=4 / 3)
        >>> bounds = (2 / 3, 4 / 3)
        >>> result = predict_from_block_encoding(encoding, [0, 1], [0, 1], singular_values=bounds)
        >>> round(result.value.real, 1)
        1.5
    """
    check_range("tol", tol, 1e-12, 1, optional=False)
    check_flag("check_bound", check_bound)
    check_flag("correct_damping", correct_damping)
    if not isinstance(encoding, BlockEncoding):
        raise ValueError(
            "encoding must be a circuits.BlockEncoding(circuit, num_system_qubits=..., "
            f"subnormalization=...), not {type(encoding).__name__}. For an array, use "
            "solve_linear_system."
        )
    options = _RunOptions(
        tol, shots, tile_count, backend, pass_manager, random_state, run_dir, force, correct_damping
    )
    queries = create_queries(
        prepare_system_state(encoding, target, "target"),
        prepare_system_state(encoding, query, "query"),
    )
    operator = OperatorEncoding(encoding, singular_values, queries[0])

    def create_test(plan: Plan, tiled_backend: Backend, _tests_bound: bool) -> LowerBoundTest:
        polynomial = cast(QSVTInversion, plan.inversion).polynomial
        return LowerBoundTest(operator, polynomial, tiled_backend, plan.shots, check_bound)

    unplanned = QSVTInversion.from_operator(operator, check_odd_degree(degree))
    return _predict(unplanned, queries, create_test, options, "block encoding")


class _RunOptions(NamedTuple):
    """The parameters that both predictions have in common, as the user passed them."""

    tol: float
    shots: int | None
    tile_count: int | None
    backend: BackendLike | None
    pass_manager: PassManager | None
    random_state: Seed
    run_dir: RunDir
    force: bool
    correct_damping: bool = False


def _predict(
    inversion: Inversion,
    queries: tuple[Query, Query],
    create_test: RangeTestFactory,
    options: _RunOptions,
    run_name: str,
) -> StatePrediction:
    """Plan the prediction, and run it unless the backend is None.

    ``run_name`` is hashed into the name of the run's directory.
    """
    backend: Backend = SpectralBackend()
    if options.backend is not None:
        backend = resolve_backend(options.backend, options.pass_manager, closed_form=False)
    request = PlanRequest(
        inversion=inversion,
        backend=resolve_tiles(backend, options.tile_count),
        stopping=Stopping(tol=options.tol, stop_at=options.tol, rounds=1, max_rounds=1),
        shots=check_count("shots", options.shots) or (None if backend.exact else "auto"),
        workload=None,
    )
    if options.backend is None:
        return forecast_prediction(request, queries)
    session = open_session(options.run_dir, options.random_state, backend, [run_name])
    return run_prediction(
        request,
        queries,
        create_test,
        session,
        force=options.force,
        correct_damping=options.correct_damping,
    )
