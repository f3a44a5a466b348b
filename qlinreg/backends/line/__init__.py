"""Layout, synthesis and forecasts of Givens circuits, which run on a line of qubits."""
