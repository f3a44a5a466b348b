"""Ocean's ``chain_break_method`` option, for models that change from call to call."""

from collections.abc import Callable, Sequence
from typing import Any

import dimod
import numpy as np

type Chains = list[list[int]]
"""The physical qubits of each variable, indexed by variable."""
type ChainBreakMethod = Callable[..., Any] | Sequence[ChainBreakMethod] | None


def check_chain_break_method(method: object) -> None:
    """Raise ValueError unless ``method`` is None, a callable or a non-empty list of callables.

    Ocean calls its ``chain_break_method`` only after the QPU has run and been paid for, so an
    invalid value must be rejected before submission.
    """
    methods = method if isinstance(method, Sequence) else [method]
    if method is not None and not (methods and all(map(callable, methods))):
        raise ValueError(
            "chain_break_method must be a method from dwave.embedding.chain_breaks, such as "
            f"majority_vote or MinimizeEnergy, or a list of them, not {method!r}."
        )


def bind_chain_break_method(
    method: ChainBreakMethod, bqm: dimod.BinaryQuadraticModel
) -> ChainBreakMethod:
    """Return ``method`` in the form that Ocean's ``unembed_sampleset`` calls for ``bqm``.

    ``MinimizeEnergy`` must be constructed from the model and its embedding, which the user does
    not have. Both the class and an instance are therefore replaced by a function that constructs
    it for ``bqm``. Other methods are returned unchanged.
    """
    from dwave.embedding.chain_breaks import MinimizeEnergy

    if isinstance(method, Sequence):
        return [bind_chain_break_method(element, bqm) for element in method]
    method_class = method if isinstance(method, type) else type(method)
    if not issubclass(method_class, MinimizeEnergy):
        return method

    def minimize_energy(
        samples: dimod.SampleSet, chains: Sequence[Sequence[int]]
    ) -> tuple[np.ndarray, np.ndarray]:
        # MinimizeEnergy sets unresolved variables to 0, which is neutral only for spins.
        ising = bqm.change_vartype(dimod.SPIN, inplace=False)
        resolve_chains = method_class(ising, dict(zip(bqm.variables, chains, strict=True)))
        spins, indices = resolve_chains(samples.change_vartype(dimod.SPIN, inplace=False), chains)
        return (spins if samples.vartype is dimod.SPIN else (spins + 1) // 2), indices

    return minimize_energy
