"""Inversion by phase estimation and a weight for each of its outcomes."""
