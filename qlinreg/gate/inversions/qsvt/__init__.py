"""Inversion by the quantum singular value transformation (QSVT)."""
