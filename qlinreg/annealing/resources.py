"""The forecast or measured resources of an annealing fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from qlinreg.annealing.sampler import QuboSampler
from qlinreg.history import Round


@dataclass(frozen=True)
class AnnealingResources:
    """The size of each QUBO, and the work of the whole fit.

    Attributes:
        backend: The sampler's name.
        variables: The number of binary variables in one QUBO.
        physical_qubits: The number of qubits in the chains of all tiles, or None without an
            embedding.
        longest_chain: The number of qubits in the longest chain, or None without an embedding.
        reads: The number of reads per call.
        calls: The number of calls that were submitted or, before a fit, its maximum.
        device_seconds: The time that the service reported for those calls, or else a forecast.
            None for a sampler with no timing model.
        replayed: The number of calls that were loaded from the run directory, at no cost.
        tile_count: The number of QUBOs that each call samples side by side.
        bits_per_weight: The number of binary variables that encode each weight.
    """

    backend: str
    variables: int
    physical_qubits: int | None
    longest_chain: int | None
    reads: int
    calls: int
    device_seconds: float | None
    replayed: int = 0
    tile_count: int = 1
    bits_per_weight: int | None = None

    @classmethod
    def forecast(
        cls, sampler: QuboSampler, model_count: int, bits_per_weight: int | None = None
    ) -> Self:
        """Forecast the resources of a fit, without submitting anything.

        Args:
            sampler: The fit's sampler.
            model_count: The number of models that are sampled, one after the other.
            bits_per_weight: The number of binary variables that encode each weight.

        Returns:
            The resources that sampling ``model_count`` models would use.
        """
        adapter = sampler.get_adapter()
        call_seconds = adapter.call_seconds
        call_count = model_count * adapter.calls_per_model
        chain_lengths = [len(chain) for chain in adapter.chains or []]
        return cls(
            backend=sampler.solver.name,
            variables=sampler.shape.variable_count,
            physical_qubits=sum(chain_lengths) or None,
            longest_chain=max(chain_lengths, default=None),
            reads=sampler.shape.num_reads,
            calls=call_count,
            device_seconds=None if call_seconds is None else call_count * call_seconds,
            tile_count=sampler.shape.tile_count,
            bits_per_weight=bits_per_weight,
        )

    @classmethod
    def spent(
        cls, sampler: QuboSampler, rounds: Sequence[Round], bits_per_weight: int | None = None
    ) -> Self:
        """Sum the sampler calls and the device time that a completed fit recorded.

        Using the recorded costs means that a fit loaded from cached results needs no connection.

        Args:
            sampler: The fit's sampler.
            rounds: The record of each refinement iteration.
            bits_per_weight: The number of binary variables that encode each weight.

        Returns:
            The resources that the fit used.
        """
        if not rounds:
            return cls.forecast(sampler, 0, bits_per_weight)
        costs = [record.cost for record in rounds]
        devices = (record.outcomes.info.get("device") or sampler.solver.name for record in rounds)
        device_seconds = [cost["device_seconds"] for cost in costs if "device_seconds" in cost]
        largest = max(reversed(costs), key=lambda cost: cost["variables"])
        return cls(
            backend=", ".join(dict.fromkeys(devices)),
            variables=int(largest["variables"]),
            physical_qubits=int(largest.get("physical_qubits", 0)) or None,
            longest_chain=int(largest.get("longest_chain", 0)) or None,
            reads=sampler.shape.num_reads,
            calls=int(sum(cost["calls"] for cost in costs)),
            device_seconds=sum(device_seconds) if device_seconds else None,
            replayed=int(sum(cost["replayed"] for cost in costs)),
            tile_count=int(largest["tile_count"]),
            bits_per_weight=bits_per_weight,
        )


def sum_resources(parts: Sequence[AnnealingResources]) -> AnnealingResources:
    """Sum the sampler calls and times of all ``parts``, and keep the size of the largest QUBO."""
    backends = (name for part in parts for name in part.backend.split(", "))
    seconds = [part.device_seconds for part in parts if part.device_seconds is not None]
    return replace(
        max(reversed(parts), key=lambda part: part.variables),
        backend=", ".join(dict.fromkeys(backends)),
        calls=sum(part.calls for part in parts),
        replayed=sum(part.replayed for part in parts),
        device_seconds=sum(seconds) if seconds else None,
    )
