"""Clone and pickle estimators that hold a backend or a sampler."""

from collections.abc import Callable

from sklearn.base import BaseEstimator

_DEVICE_PARAMETERS = ("backend", "pass_manager", "sampler")


def clone_sharing_devices[E: BaseEstimator](estimator: E) -> E:
    """Clone ``estimator``, but share its backend, pass manager or sampler with the clone.

    These hold connections, threads and API tokens, so they must not be deep-copied. Assign this
    function to a class's ``__sklearn_clone__``.
    """
    parameters = estimator.get_params(deep=False)
    devices = {name: parameters[name] for name in _DEVICE_PARAMETERS if name in parameters}
    # Run scikit-learn's own clone, which also copies metadata requests and callbacks, on a shallow
    # copy in which the shared parameters are None. Build that copy directly, because copy.copy
    # would call __getstate__, which inspects the backend or sampler.
    template = object.__new__(type(estimator))
    vars(template).update(vars(estimator) | dict.fromkeys(devices))
    return BaseEstimator.__sklearn_clone__(template).set_params(**devices)


def get_state_without_token(
    estimator: BaseEstimator, parameter: str, get_device_name: Callable[..., str | None]
) -> dict[str, object]:
    """Return the state to pickle, without the API token that a connected device holds.

    Args:
        estimator: The estimator to pickle.
        parameter: The name of the parameter that holds the device.
        get_device_name: Returns the name that resolves to the device again, to be pickled in its
            place, or None if the device itself can be pickled.
    """
    state = dict(BaseEstimator.__getstate__(estimator))
    state[parameter] = get_device_name(state[parameter]) or state[parameter]
    return state
