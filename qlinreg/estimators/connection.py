"""The backend and session that a gate-model estimator keeps between calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from qlinreg.backends import Backend, BackendLike, Session
from qlinreg.runs import RunDir, Seed, open_session


@dataclass
class Connection:
    """A resolved backend and one run's session on it. A pickle or copy of it is disconnected.

    Attributes:
        requested_backend: The estimator's ``backend`` parameter when it was opened.
        backend: The backend that this resolved to, or None while disconnected.
        session: The run's random generator and journal, or None while disconnected.
    """

    requested_backend: BackendLike | None = None
    backend: Backend | None = None
    session: Session | None = None

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()


def get_open_session(
    connection: Connection, requested_backend: BackendLike
) -> tuple[Backend, Session] | None:
    """Return the connection's backend and session, or None if it must be opened again.

    It must be opened again after unpickling, after a service outage, and if ``requested_backend``
    is not the object that it was opened with.
    """
    if connection.backend is None or connection.session is None:
        return None
    if connection.requested_backend is not requested_backend or connection.backend.outage:
        return None
    return connection.backend, connection.session


def open_connection(
    connection: Connection,
    requested_backend: BackendLike,
    backend: Backend,
    run_dir: RunDir,
    seed: Seed,
    data: Sequence[object],
) -> tuple[Backend, Session]:
    """Open a session on ``backend``, store both in ``connection``, and return them.

    The session has a random generator from ``seed``, and a journal of jobs in ``run_dir``. ``data``
    and ``seed`` identify the run, so that the same inputs find its stored jobs.
    """
    session = open_session(run_dir, seed, backend, data)
    connection.requested_backend = requested_backend
    connection.backend = backend
    connection.session = session
    return backend, session
