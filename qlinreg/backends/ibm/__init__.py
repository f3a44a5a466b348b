"""IBM Quantum's devices and their offline snapshots.

Keep this file free of imports: ``simulated_device`` must load without ``qiskit_ibm_runtime``.
"""
