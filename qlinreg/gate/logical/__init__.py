"""Fault-tolerant resource estimates from a problem's size and condition number, with no data."""

from qlinreg.gate.logical.estimate import LogicalResources, estimate_logical_resources

__all__ = ["LogicalResources", "estimate_logical_resources"]
