"""The state that the jobs of one run share, and the choice of its directory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from qlinreg.runs import format1
from qlinreg.runs.jobs import Device, JobUsage
from qlinreg.runs.journal import Journal
from qlinreg.runs.keys import compute_digest
from qlinreg.runs.store import RunStore

type Seed = int | np.random.Generator | np.random.RandomState | None
type RunDir = str | os.PathLike[str] | bool | None

DEFAULT_RUN_DIR = "qlinreg-runs"


@dataclass
class Session:
    """The state that persists from one job of a fit to the next.

    Attributes:
        rng: Generates the seed of each job.
        journal: Caches each job's result on disk, if the fit has a directory for that.
        receipts: For each circuit job so far, its device time and whether it was loaded from the
            cache, paired with its total shot count.
    """

    rng: np.random.Generator = field(default_factory=np.random.default_rng)
    journal: Journal = field(default_factory=Journal)
    receipts: list[tuple[JobUsage, int]] = field(default_factory=list)


def open_session(run_dir: RunDir, seed: Seed, device: Device, data: Sequence[object]) -> Session:
    """Create the random generator and the on-disk cache of job results for one fit.

    The cache is a directory whose name is a hash of ``seed``, ``device`` and ``data``. All other
    settings affect only the names of the job files in it. A fit with a new tolerance or more
    iterations therefore reuses the jobs that it shares with an earlier fit.

    Args:
        run_dir: The parent of that directory. True means ``DEFAULT_RUN_DIR``, False stores nothing,
            and None means True on a paid device and False on any other.
        seed: The estimator's ``random_state``.
        device: The backend or the annealing solver.
        data: The arrays and numbers that identify the training data.

    Returns:
        A session with no jobs yet. No directory is created until a job is stored.

    Raises:
        ValueError: If ``run_dir`` or ``seed`` is invalid.
        DeviceError: If the device is unreachable, and the fit has no cached results.
    """
    if not isinstance(run_dir, str | os.PathLike | bool | None):
        raise ValueError(f"run_dir must be a path, None or False, not {run_dir!r}.")
    rng = create_generator(seed)
    store = None
    if run_dir is not False and (run_dir is not None or device.paid):
        seed_key: object = seed
        if isinstance(seed, np.random.Generator | np.random.RandomState):
            seed_key = rng.bit_generator.seed_seq
            if seed_key is None:
                # This generator has no seed sequence, so its state is hashed into the directory's
                # name. Draw from a new generator, so that the state is unchanged and a retry finds
                # the same directory.
                seed_key = rng.bit_generator.state
                rng = create_generator(int(compute_digest([seed_key, *data]), 16))
        parent = Path(DEFAULT_RUN_DIR if run_dir is None or run_dir is True else run_dir)
        store = RunStore(_select_directory(parent.expanduser().absolute(), seed_key, device, data))
    if device.outage and not (store and store.path.exists()):
        raise device.outage
    return Session(rng, Journal(store))


def create_generator(random_state: Seed) -> np.random.Generator:
    """Return NumPy's generator for ``random_state``, or raise ValueError if it is invalid."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "random_state must be None, a non-negative integer or a NumPy generator, "
            f"not {random_state!r}."
        ) from error


def _select_directory(parent: Path, seed: object, device: Device, data: Sequence[object]) -> Path:
    """Return the directory in ``parent`` that caches the jobs for this seed, device and data.

    If only a directory with the naming scheme of qlinreg 0.1.0 exists, return that one. If none
    exists, return the path for a new one.
    """
    path = parent / f"run-{compute_digest([seed, device.identity(), *data])}"
    if path.exists():
        return path
    return format1.find_directory(parent, seed, device, data) or path
