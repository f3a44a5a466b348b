"""Shorten the start and the exit of the ``qlinreg`` process, which dominate a small command.

These settings affect the whole interpreter, so they apply only if the command owns the process.
"""

import atexit
import gc
import importlib
import importlib.util
import sys
from types import ModuleType

# Imports allocate up to a million objects that are never freed, so scanning them is wasted time.
_FIRST_COLLECTION_THRESHOLD = 1_500_000
_LATER_COLLECTION_THRESHOLD = 50_000
# SciPy's array API layer imports all of NumPy's submodules, but does not use these.
_UNUSED_NUMPY_MODULES = ("testing", "f2py")


def configure_garbage_collection() -> None:
    """Collect no garbage during the imports, or at exit, when the system frees all memory."""

    def lower_threshold(*_: object) -> None:
        gc.set_threshold(_LATER_COLLECTION_THRESHOLD)

    gc.set_threshold(_FIRST_COLLECTION_THRESHOLD)
    gc.callbacks.append(lower_threshold)
    atexit.register(gc.freeze)


def defer_unused_imports() -> None:
    """Keep dependencies from importing large modules that no command uses."""
    numpy = importlib.import_module("numpy")
    for name in _UNUSED_NUMPY_MODULES:
        spec = importlib.util.find_spec(f"numpy.{name}")
        if spec and spec.loader and spec.name not in sys.modules:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = importlib.util.module_from_spec(spec)
            sys.modules[spec.name] = module
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
    # nlft_qsp imports two plot functions, and with them matplotlib.pyplot.
    placeholder = ModuleType("nlft_qsp.plot")
    vars(placeholder).update(plot_chebyshev=None, plot_fourier=None)
    sys.modules.setdefault(placeholder.__name__, placeholder)
