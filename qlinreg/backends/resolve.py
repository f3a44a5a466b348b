"""Convert an estimator's ``backend`` parameter to a :class:`Backend`."""

from qiskit.primitives import BackendSamplerV2, BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit.transpiler import PassManager, Target
from qiskit_aer import AerSimulator

from qlinreg._utils.imports import import_extra, is_from_module
from qlinreg._utils.validation import check_choice, check_count
from qlinreg.backends.aer.ideal import AerBackend
from qlinreg.backends.aer.noise_models import summarize_noise_model
from qlinreg.backends.aer.noisy import NoisyAerBackend
from qlinreg.backends.auto import AutoBackend
from qlinreg.backends.base import Backend
from qlinreg.backends.error_rates import get_rep_delay
from qlinreg.backends.ibm.simulated_device import SimulatedDevice
from qlinreg.backends.provider import ProviderBackend, is_local_simulator
from qlinreg.backends.sampler import SamplerBackend
from qlinreg.backends.spectral import SpectralBackend

type BackendLike = str | BackendV2 | BaseSamplerV2 | SimulatedDevice | Backend
"""A backend's name, or a Qiskit object. A PennyLane device is also accepted."""


def resolve_backend(
    backend: BackendLike, pass_manager: PassManager | None = None, *, closed_form: bool = True
) -> Backend:
    """Convert a name, ``BackendV2``, ``BaseSamplerV2`` or PennyLane device to a ``Backend``.

    Args:
        backend: Any value of an estimator's ``backend`` parameter.
        pass_manager: Replaces the preset pass manager. It receives circuits in basis gates.
        closed_form: Whether ``"auto"`` may compute outcomes in closed form if Aer would be slow.

    Returns:
        The backend. It caches its transpiled circuits, so several fits can usefully share it.

    Raises:
        ValueError: If the name is unknown, or the backend does not accept a pass manager.
        MissingExtraError: If the backend needs an extra that is not installed.
    """
    if isinstance(backend, Backend):
        return backend
    if isinstance(backend, SimulatedDevice):
        from qlinreg.backends.ibm.client import load_snapshot

        return _create_snapshot_backend(backend, load_snapshot(backend.snapshot), pass_manager)
    if isinstance(backend, BackendV2):
        return _resolve_device(backend, pass_manager)
    if isinstance(backend, BaseSamplerV2):
        return _resolve_sampler(backend, pass_manager)
    if isinstance(backend, str) and backend.startswith(("fake_", "ibm_")):
        import_extra("qiskit_ibm_runtime", "ibm")
        from qlinreg.backends.ibm.client import load_snapshot
        from qlinreg.backends.ibm.runtime import connect_by_name

        if backend.startswith("ibm_"):
            return connect_by_name(backend, pass_manager)
        return _resolve_device(load_snapshot(backend), pass_manager)
    if not is_from_module(backend, "pennylane"):
        other_choices = "'fake_...', 'ibm_...', a BackendV2, a BaseSamplerV2 or a PennyLane device"
        check_choice("backend", backend, ["auto", "aer", "spectral", "pennylane"], other_choices)
    if backend in ("auto", "aer") and pass_manager is not None:
        return NoisyAerBackend(AerSimulator(), "aer", pass_manager=pass_manager)
    if pass_manager is not None:
        raise ValueError(
            f"pass_manager needs a backend that runs Qiskit circuits, not backend={backend!r}. "
            "Set pass_manager=None, or use backend='aer'."
        )
    if backend == "spectral":
        return SpectralBackend()
    if backend == "auto" and closed_form:
        return AutoBackend()
    if backend in ("auto", "aer"):
        return AerBackend()
    from qlinreg.backends.pennylane import PennyLaneBackend

    return PennyLaneBackend(None if isinstance(backend, str) else backend)


def resolve_tiles(backend: Backend, tile_count: int | None) -> Backend:
    """Validate ``tile_count``, and return ``backend`` configured with it.

    ``tile_count`` is the maximum number of copies of a circuit that run in parallel on disjoint
    qubits of the device. With None, the number is chosen for each circuit.
    """
    count = check_count("tile_count", tile_count)
    if count and count > 1 and not backend.supports_tiles:
        raise ValueError(
            f"tile_count={count} exceeds the maximum of 1 on {backend.name}: running parallel "
            "copies of a circuit needs an IBM device or a snapshot of one, and no pass_manager. "
            "Set tile_count=None."
        )
    return backend.with_tiles(count)


def get_account_backend_name(backend: BackendLike) -> str | None:
    """Return the name of the IBM device that ``backend`` reaches through an account, or None."""
    device: BackendV2 = backend
    if isinstance(backend, BaseSamplerV2):
        device = getattr(backend, "backend", None)
        device = device() if callable(device) else device
    return device.name if is_from_module(device, "qiskit_ibm_runtime.ibm_backend") else None


def _resolve_device(device: BackendV2, pass_manager: PassManager | None) -> Backend:
    if is_from_module(device, "qiskit_ibm_runtime.ibm_backend"):
        from qlinreg.backends.ibm.runtime import create_device_backend

        return create_device_backend(device, pass_manager)
    if is_from_module(device, "qiskit_ibm_runtime.fake_provider"):
        return _create_snapshot_backend(device, device, pass_manager)
    if not isinstance(device, AerSimulator):
        return _resolve_sampler(BackendSamplerV2(backend=device), pass_manager)
    noise = summarize_noise_model(device.options.noise_model)
    target = _get_target(device)
    is_exact_method = device.options.method in ("automatic", "statevector", "density_matrix")
    if is_exact_method and not (noise or target or pass_manager):
        return AerBackend(device)
    name = device.name
    if device.options.noise_model and target is None:
        name += " with noise"
    return NoisyAerBackend(
        device,
        name,
        target=target,
        noise=noise,
        pass_manager=pass_manager,
        rep_delay=get_rep_delay(device),
    )


def _create_snapshot_backend(
    device: BackendV2 | SimulatedDevice, snapshot: BackendV2, pass_manager: PassManager | None
) -> Backend:
    return NoisyAerBackend(
        None,
        device.name,
        target=device.target,
        pass_manager=pass_manager,
        rep_delay=get_rep_delay(snapshot),
    )


def _resolve_sampler(sampler: BaseSamplerV2, pass_manager: PassManager | None) -> Backend:
    if is_from_module(sampler, "qiskit_ibm_runtime"):
        from qlinreg.backends.ibm.runtime import RuntimeBackend

        device = sampler.backend()
        noise_model = device.options.noise_model if isinstance(device, AerSimulator) else None
        noise = summarize_noise_model(noise_model)
        return RuntimeBackend(sampler, pass_manager, target=_get_target(device), noise=noise)
    # Aer's sampler has no public accessor for its simulator, which is needed because the
    # simulator's noise model determines the basis gates.
    device = getattr(sampler, "backend", None) or getattr(sampler, "_backend", None)
    if not isinstance(device, BackendV2):
        return SamplerBackend(sampler, type(sampler).__name__, pass_manager=pass_manager)
    run_options = getattr(getattr(sampler, "options", None), "run_options", None) or {}
    noise_model = run_options.get("noise_model") or getattr(device.options, "noise_model", None)
    paid = not is_local_simulator(device)
    is_provider = paid and isinstance(sampler, BackendSamplerV2)
    backend_class = ProviderBackend if is_provider else SamplerBackend
    return backend_class(
        sampler,
        f"{type(sampler).__name__} on {device.name}",
        paid=paid,
        rep_delay=get_rep_delay(device),
        target=_get_target(device),
        # On a remote provider's device, the noise_model option is not an Aer NoiseModel.
        noise=None if paid else summarize_noise_model(noise_model),
        pass_manager=pass_manager,
    )


def _get_target(device: BackendV2) -> Target | None:
    """Return the target to transpile for, or None for an Aer simulator with no coupling map.

    Such a simulator's target lists every gate, and most of them would have no error.
    """
    return None if isinstance(device, AerSimulator) and not device.coupling_map else device.target
