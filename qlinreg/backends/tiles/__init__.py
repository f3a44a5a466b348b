"""Tiles: instances of one circuit that run side by side on disjoint qubits of a device."""
