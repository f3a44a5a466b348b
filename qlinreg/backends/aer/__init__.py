"""Backends that simulate circuits on Qiskit Aer, with or without noise."""
