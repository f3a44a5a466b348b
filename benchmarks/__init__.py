"""Benchmarks of qlinreg and of other libraries on the same workloads. See docs/benchmarks.md."""
