"""Inversion by a weighted sum of Hadamard tests, with no phase register."""
