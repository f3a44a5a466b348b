"""A reference simulation that uses only basis gates and an unmodified Aer simulator."""

from qiskit_aer import AerSimulator

from qlinreg.circuits import lower


def simulate_lowered_circuit(circuit):
    """Return the exact outcome probabilities of ``lower(circuit)``."""
    circuit = lower(circuit)
    qubit_by_clbit = {
        circuit.find_bit(item.clbits[0]).index: circuit.find_bit(item.qubits[0]).index
        for item in circuit.get_instructions("measure")
    }
    circuit.remove_final_measurements()
    circuit.save_probabilities([qubit_by_clbit[bit] for bit in sorted(qubit_by_clbit)])
    method = "density_matrix" if "reset" in circuit.count_ops() else "statevector"
    simulator = AerSimulator(method=method, fusion_enable=False)
    return simulator.run(circuit, shots=1).result().data()["probabilities"]
