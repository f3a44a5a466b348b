"""Classification by Schuld and Petruccione's quantum ensemble."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import PassManager
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qlinreg._utils.validation import check_count, check_flag, check_not_masked
from qlinreg.backends import Backend, BackendLike, CircuitResources, Session, Task, resolve_backend
from qlinreg.backends.resolve import get_account_backend_name
from qlinreg.data.alignment import check_row_alignment
from qlinreg.data.arrays import Rows, check_new_rows, check_single_row, densify_within_limit
from qlinreg.estimators import serialization
from qlinreg.estimators.class_weights import ClassWeight, resolve_class_weights
from qlinreg.estimators.connection import Connection, get_open_session, open_connection
from qlinreg.estimators.scoring import AlignedScoreMixin
from qlinreg.gate.ensemble import Ensemble, FixedPoint
from qlinreg.runs import Journal, RunDir, Seed, journal_transaction

_DEFAULT_SHOTS = 4096
_DEFAULT_MODEL_QUBITS = 16
# More bits add gates, but no resolution at the default feature_bits.
_MAX_DEFAULT_WEIGHT_BITS = 4
_FORMAT2_WEIGHT_BITS = 3
_DEFAULTS_NAME = "plan-ensemble"
_SIZE_SUGGESTION = "use fewer rows or features."


@dataclass(frozen=True)
class Votes:
    """The result of the quantum ensemble classifier's weighted vote on each input row.

    Attributes:
        probability: The fraction of the accepted (postselected) shots that voted for
            ``classes_[1]``, of shape (rows,).
        stderr: Its standard error from shot noise; infinite if no shot was accepted.
        acceptance: The fraction of all shots that were accepted.
        backend: The name of the backend that ran the circuits.
    """

    probability: np.ndarray
    stderr: np.ndarray
    acceptance: np.ndarray
    backend: str


@dataclass(frozen=True)
class EnsembleResources(CircuitResources):
    """The size of the largest circuit for any row, and the cost of predicting the given rows."""

    models: int
    shots: int | None
    circuits: int
    jobs: int | None = None
    device_seconds: float | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class QuantumEnsembleClassifier(AlignedScoreMixin, ClassifierMixin, BaseEstimator):
    """A quantum ensemble of all linear classifiers whose weights have a given number of bits.

    Each classifier's vote is weighted by its training accuracy. Nothing is trained: ``fit`` encodes
    the rows, and each prediction runs one circuit.

    Args:
        weight_bits: The qubits for each weight and for the intercept. None uses 4, or fewer if that
            would give more than ``2**16`` models.
        feature_bits: The fixed-point precision of a standardised feature, in bits.
        sharpness: A model of accuracy ``a`` has the weight ``sin(pi a / 2)**(2 * sharpness)``.
        class_weight: The weight of each class's rows in a model's accuracy. ``"balanced"``
            gives both classes the same total, None weights all rows equally, and a dict maps
            labels to weights.
        backend: A name such as ``"auto"``, ``"aer"``, ``"fake_..."`` or ``"ibm_..."``, or any other
            backend that :class:`~qlinreg.SchuldRegressor` takes. ``"spectral"`` runs no circuit,
            and enumerates the models, up to ``2**24``.
        pass_manager: Replaces Qiskit's preset pass manager. It receives the circuit in basis gates.
        shots: The shots per row. None gives exact probabilities on a noiseless simulator, and
            4,096 elsewhere.
        random_state: The seed for a simulator's shots.
        run_dir: The directory that stores jobs, so that none is repeated. None stores only paid
            jobs, in ``qlinreg-runs``. False stores none.
        force: Run even if the circuits are forecast to give only noise, to take over an hour to
            simulate, or to exceed the account's quota.

    Attributes:
        classes_: The two labels.
        n_models_: The number of models in the ensemble.
    """

    weight_bits: int | None = None
    feature_bits: int = 4
    sharpness: int = 1
    class_weight: ClassWeight = "balanced"
    backend: BackendLike = "auto"
    pass_manager: PassManager | None = None
    shots: int | None = None
    random_state: Seed = None
    run_dir: RunDir = None
    force: bool = False

    __sklearn_clone__ = serialization.clone_sharing_devices

    def __getstate__(self) -> dict[str, object]:
        return serialization.get_state_without_token(self, "backend", get_account_backend_name)

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        """Standardise the training rows, and store them as fixed-point numbers. No circuit runs.

        Args:
            X: The features, of shape (rows, features).
            y: One of two labels for each row, of shape (rows,).

        Returns:
            The fitted estimator.

        Raises:
            ValueError: If the data or a parameter is invalid, or there are not two classes.
        """
        weight_bits = check_count("weight_bits", self.weight_bits, 1, 16)
        feature_bits = check_count("feature_bits", self.feature_bits, 2, 16, optional=False)
        sharpness = check_count("sharpness", self.sharpness, 1, 12, optional=False)
        shots = check_count("shots", self.shots)
        check_flag("force", self.force)
        check_not_masked(X=X, y=y)
        check_row_alignment(X=X, y=y)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        X = densify_within_limit(X, _SIZE_SUGGESTION)
        check_classification_targets(y)
        classes, class_indices = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(classes)} class(es). "
                "Use SchuldClassifier for more than two."
            )
        scaler = StandardScaler().fit(X)
        self._encoding = FixedPoint(scaler.mean_, scaler.scale_, feature_bits)
        class_weights = resolve_class_weights(self.class_weight, classes, classes[class_indices])
        rows = self._encoding.encode_rows(X)
        labels = 2 * class_indices - 1
        connection = Connection()
        backend, session = self._open_connection(connection, rows, labels)
        self._defaults = _choose_defaults(X.shape[1], backend, session.journal)
        self._ensemble = Ensemble(
            rows,
            labels,
            self._encoding.max_row,
            weight_bits or self._defaults["weight_bits"],
            sharpness,
            (class_weights[0], class_weights[1]),
        )
        self._connection = connection
        self._shots = shots or self._defaults["shots"]
        self.classes_ = classes
        self.n_models_ = 2**self._ensemble.model_qubits
        return self

    def vote(self, X: Rows) -> Votes:
        """Run one circuit per row of ``X``, to measure the ensemble's weighted vote on its class.

        Args:
            X: The features, of shape (rows, features).

        Returns:
            Each row's fraction of votes for ``classes_[1]``, with its standard error.

        Raises:
            TooLargeError: If the ensemble has too many models for the backend.
            DeviceError: If the device is unreachable or cannot run the circuits, or a job fails.
        """
        queries = self._encode_rows(X)
        experiments = self._ensemble.create_experiments(queries)
        tasks = [Task(experiment, self._shots) for experiment in experiments]
        backend, session = self._get_session()
        # If some of these jobs were already submitted, skip the checks of whether the circuits can
        # run. A device that has since been recalibrated might fail them, and block the results.
        force = self.force or backend.has_started(tasks, session)
        backend = self._select_backend(len(tasks), force=force)
        if not force:
            backend.check_simulation_time(
                self._ensemble.largest_experiment, len(tasks), self._shots
            )
        session.journal.save_data(_DEFAULTS_NAME, self._defaults)
        with journal_transaction(session.journal):
            results = backend.run(tasks, session)
            # The last two outcomes are those in which postselection succeeded: the votes for
            # classes_[1] and for classes_[0].
            accepted_votes = np.array([outcomes.dense()[-2:] for outcomes in results])
        acceptance = accepted_votes.sum(axis=1)
        probability = np.full(len(queries), 0.5)
        np.divide(accepted_votes[:, 0], acceptance, out=probability, where=acceptance > 0)
        # Remove rounding error, so that a tie is exactly 0.5 on every backend.
        probability = probability.round(13)
        stderr = np.zeros(len(queries))
        if self._shots:
            accepted_shots = acceptance * self._shots
            # Laplace smoothing keeps the error above zero when a few shots are unanimous.
            smoothed = (probability * accepted_shots + 1) / (accepted_shots + 2)
            with np.errstate(divide="ignore"):
                stderr = np.sqrt(smoothed * (1 - smoothed) / accepted_shots)
        return Votes(probability, stderr, acceptance, backend.name)

    def predict_proba(self, X: Rows) -> np.ndarray:
        """Return the weighted fraction of votes for each class. It is not calibrated.

        Args:
            X: The features, of shape (rows, features).

        Returns:
            The fractions, of shape (rows, 2), with the columns in the order of ``classes_``.
        """
        probability = self.vote(X).probability
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Rows) -> np.ndarray:
        """Predict, for each row, the label that wins the ensemble's accuracy-weighted vote.

        Args:
            X: The features, of shape (rows, features).

        Returns:
            The labels, of shape (rows,).
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def circuit(self, x: ArrayLike) -> QuantumCircuit:
        """Build the measured circuit that classifies one row.

        Args:
            x: One row, of shape (features,) or (1, features).

        Returns:
            A circuit whose classical bit 0 is the predicted class, with 0 for ``classes_[1]``.
            Postselect on all other bits being 1.
        """
        query = self._encode_rows(check_single_row(x))[0]
        return self._ensemble.build_circuit(query)

    def resources(self, X: Rows | None = None) -> EnsembleResources:
        """Return the size of one row's circuit and, given ``X``, the cost of predicting ``X``.

        Args:
            X: None, or the rows to predict, of shape (rows, features).

        Returns:
            The largest circuit's size and, given rows, their jobs and device time.

        Raises:
            TooLargeError: If the ensemble has too many models for the backend.
        """
        check_is_fitted(self, "classes_")
        largest = self._ensemble.largest_experiment
        resources = EnsembleResources(
            **asdict(largest.size), models=self.n_models_, shots=self._shots, circuits=1
        )
        if X is None:
            return resources
        circuit_count = len(self._encode_rows(X))
        backend = self._select_backend(circuit_count, force=self.force)
        job_count, seconds = self._forecast_jobs(backend, circuit_count)
        size = asdict(backend.measure_routed_size(largest) or largest.size)
        return replace(
            resources, **size, circuits=circuit_count, jobs=job_count, device_seconds=seconds
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def _encode_rows(self, X: Rows) -> np.ndarray:
        check_is_fitted(self, "classes_")
        return self._encoding.encode_rows(
            densify_within_limit(check_new_rows(self, X), _SIZE_SUGGESTION)
        )

    def _get_session(self) -> tuple[Backend, Session]:
        """Return the backend and the session, which holds the RNG and the cache of job results.

        Reconnect first if the estimator was unpickled, its ``backend`` parameter has changed, or
        the service was unreachable.
        """
        return get_open_session(self._connection, self.backend) or self._open_connection(
            self._connection, self._ensemble.rows, self._ensemble.labels
        )

    def _open_connection(
        self, connection: Connection, rows: np.ndarray, labels: np.ndarray
    ) -> tuple[Backend, Session]:
        backend = resolve_backend(self.backend, self.pass_manager)
        return open_connection(
            connection, self.backend, backend, self.run_dir, self.random_state, [rows, labels]
        )

    def _select_backend(self, circuit_count: int, *, force: bool) -> Backend:
        """Check that ``circuit_count`` circuits can run, and return the backend that runs them."""
        largest = self._ensemble.largest_experiment
        backend = self._get_session()[0].settle(largest, circuit_count, self._shots, force=force)
        if not backend.executes:
            self._ensemble.check_closed_form()
        if backend.paid and not force:
            backend.check_quota(self._forecast_jobs(backend, circuit_count)[1])
        return backend

    def _forecast_jobs(self, backend: Backend, circuit_count: int) -> tuple[int, float | None]:
        """Return the job count and the device seconds for ``circuit_count`` circuits."""
        largest = self._ensemble.largest_experiment
        jobs = backend.jobs([Task(largest, self._shots)] * circuit_count)
        shots = backend.count_shots(jobs, largest)
        return len(jobs), backend.device_seconds(largest, len(jobs), shots)


def _choose_defaults(feature_count: int, backend: Backend, journal: Journal) -> dict[str, Any]:
    """Return the default ``weight_bits`` (qubits per classifier weight) and ``shots``.

    If ``journal``, the on-disk cache of jobs, holds an earlier run, return that run's defaults, so
    that its jobs can be reused.
    """
    if stored := journal.load_data(_DEFAULTS_NAME):
        return stored
    bits = int(np.clip(_DEFAULT_MODEL_QUBITS // (feature_count + 1), 1, _MAX_DEFAULT_WEIGHT_BITS))
    shots = None if backend.exact else _DEFAULT_SHOTS
    if journal.list_planless_job_keys():
        return {"weight_bits": min(bits, _FORMAT2_WEIGHT_BITS), "shots": shots}
    return {"weight_bits": bits, "shots": backend.resolve_shots(None) or shots}
