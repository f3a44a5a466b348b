"""Linear regression by Schuld, Sinayskiy and Petruccione's algorithm."""

from typing import Any, Self

from qlinreg.estimators.gate_base import GateRegressor
from qlinreg.estimators.parameters import SchuldParameters
from qlinreg.gate.evolutions import resolve_evolution
from qlinreg.gate.inversions.factories import InversionFactory, resolve_inversion


class SchuldRegressor(SchuldParameters, GateRegressor):
    """Least squares from the outcomes of phase-estimation circuits.

    The circuits invert the eigenvalues ``lambda`` of rho, the unit-trace Gram matrix of the scaled
    features. The "clock" is the phase register of quantum phase estimation.

    Args:
        evolution: The Hamiltonian simulation of rho: ``"exact"``, ``"lmr"`` (density-matrix
            exponentiation), ``"walk"`` (qubitization), an :class:`~qlinreg.gate.Evolution`, or a
            function ``(X, time, controls)`` that returns the evolution's circuit.
        inversion: ``"measured"`` measures the clock, and weights each shot by ``table``.
            ``"rotation"`` rotates a flag qubit, as in Schuld et al. ``"moments"`` needs no clock,
            and far fewer copies of rho. Or a custom :class:`~qlinreg.gate.Inversion`.
        table: The filter function that is applied to the clock's outcomes: ``"calibrated"``,
            ``"textbook"`` for Schuld et al.'s ``1 / lambda``, or a function of the eigenvalue.
        state_preparation: A custom function that returns a circuit for given amplitudes.
        reduce_rows: False encodes the original rows, as in Schuld et al., which takes more qubits.
        backend: ``"auto"``, ``"aer"``, ``"spectral"``, ``"pennylane"``, ``"fake_..."``,
            ``"ibm_..."``, a ``BackendV2``, a ``BaseSamplerV2`` or a PennyLane device.
        pass_manager: Replaces the preset pass manager. It receives the circuit in basis gates.
        shots: The shots per prediction. ``"auto"`` plans them. None gives exact probabilities on
            a noiseless simulator, and means ``"auto"`` elsewhere.
        tile_count: The instances of each circuit that run side by side on disjoint qubits of an IBM
            device or a snapshot. They divide ``shots`` among them, and so the device time. None
            plans it, and 1 turns it off. Other backends, and a ``pass_manager``, have one tile.
        clock_qubits: The size of the clock, including its idle qubit. None plans it.
        copies: The number of copies of rho in one ``"lmr"`` circuit, or in the longest one with
            ``inversion="moments"``. None plans it.
        correct_damping: On a noisy backend, also run calibration circuits with known results.
            Divide by the signal attenuation that they measure, and base the intervals of
            ``estimate`` on their remaining error.
        rounds: The number of rounds of iterative refinement. 1 returns the circuits' raw solution.
        tol: The relative error at which to stop. None refines until only rounding error remains,
            or to 1e-3 with shots.
        max_rounds: The maximum number of rounds if ``rounds`` is None. The default is 100, or 30
            on a paid device, or 1,000 with ``max_device_seconds``.
        max_device_seconds: The QPU time that one ``fit`` may spend, over all rounds and targets.
            Unset sizes, shots and rounds are planned for the least time that reaches ``tol``, or
            else for the least error. The fit warns and stops before a round that would exceed it.
            It does not limit ``estimate``.
        alpha: The ridge penalty, as in scikit-learn's ``Ridge``: a number, or one for each target.
        rcond: Discard singular values of the scaled data below this fraction of the largest.
        fit_intercept: Whether to fit an intercept.
        random_state: The seed for a simulator's shots.
        run_dir: The directory that stores jobs, so that none is repeated. None stores only paid
            jobs, in ``qlinreg-runs``. False stores none.
        force: Run even if the forecast rejects the fit, for example for too weak a signal.

    Attributes:
        coef_: The weights, of shape (features,) or (targets, features), in the data's units.
        error_: The relative error of the training predictions against the pseudo-inverse's.
        raw_error_: The same error for the first round's solution, before any refinement.
        history_: One :class:`~qlinreg.history.Round` for each of the ``n_iter_`` rounds.
        backend_: The name of the backend that ran the fit.
        executed_: True if circuits were executed, and False if their outcomes were computed in
            closed form.
        given_: The circuits' input model: ``"eigenvectors"``, ``"entries"`` or ``"copies"``.
        estimators_: With several targets, a fitted regressor for each, with its circuits.

    Example:
        >>> model = SchuldRegressor().fit([[1, 0], [0, 1], [1, 1]], [1, -2, -1])
        >>> model.coef_.round(6), model.backend_
        (array([ 1., -2.]), 'aer')
    """

    @classmethod
    def textbook(cls, **changes: Any) -> Self:
        """Create a regressor that runs Schuld et al.'s algorithm as published.

        It encodes the original rows, and uses density-matrix exponentiation. An ancilla is rotated
        by ``1 / eigenvalue``, as in HHL. There is no iterative refinement, and ``tol=0.01``.

        Args:
            changes: Parameters that override these settings, or any other default.

        Returns:
            An unfitted regressor.
        """
        parameters: dict[str, Any] = {
            "evolution": "lmr",
            "inversion": "rotation",
            "table": "textbook",
            "reduce_rows": False,
            "rounds": 1,
            "tol": 0.01,
        }
        return cls(**parameters | changes)

    def _resolve_inversion(self) -> InversionFactory:
        return resolve_schuld_inversion(self)


def resolve_schuld_inversion(parameters: SchuldParameters) -> InversionFactory:
    """Validate the Hamiltonian simulation and matrix inversion options in ``parameters``.

    Return a factory that, given the data, creates the circuits that invert its Gram matrix.
    """
    evolution = resolve_evolution(
        parameters.evolution, parameters.state_preparation, parameters.copies
    )
    return resolve_inversion(
        parameters.inversion, evolution, parameters.table, parameters.clock_qubits
    )
