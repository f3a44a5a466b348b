"""The circuit that prepares the solution of a linear system as a state."""
