import io
import json
import re
from pathlib import Path

import dimod
import numpy as np
import pytest
from qiskit import qasm3, qpy
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

import qlinreg
from tests.cli.problem import COEF, INTERCEPT, X, y
from tests.simulation import simulate_lowered_circuit

pytestmark = pytest.mark.usefixtures("csv_files")


def get_score(decoding, bits):
    """Look up an outcome in dense or sparse scores, as the manual describes."""
    scores = decoding["scores"]
    if isinstance(scores, list):
        return scores[int(bits, 2)]
    return scores.get(str(int(bits, 2)), scores["default"])


def test_circuit_notes_an_error_above_the_tolerance(run_cli):
    output = run_cli("circuit iris-2 --clock-qubits 3 -o -")
    assert output.out.startswith("OPENQASM")
    assert re.search(r"error is 0\.[1-9]", output.err)


def test_circuit_writes_nothing_above_the_gate_limit(run_cli):
    run_cli("circuit iris-2 --evolution lmr --copies 50000 -o long.qasm", exit_code=1)
    assert not Path("long.qasm").exists()


@pytest.mark.parametrize(
    ("suffix", "method"),
    [("qasm", "gate"), ("qpy", "gate"), ("qasm", "qsvt"), ("qasm", "qsvt --block-encoding unary")],
)
def test_circuit_metadata_decodes_counts_to_the_prediction(run_cli, suffix, method):
    run_cli(f"circuit train.csv --target price --method {method} --x 1,-2 -o c.{suffix}")
    if suffix == "qpy":
        (circuit,) = qpy.load(io.BytesIO(Path("c.qpy").read_bytes()))
        decoding = circuit.metadata
    else:
        circuit = qasm3.load("c.qasm")
        decoding = json.loads(Path("c.qasm").read_text().splitlines()[-1][3:])
    counts = AerSimulator(seed_simulator=0).run(circuit, shots=100_000).result().get_counts()
    scores = [get_score(decoding, bits) for bits in counts]
    mean = np.average(scores, weights=list(counts.values()))
    assert mean == pytest.approx(COEF @ [1, -2] + INTERCEPT, abs=0.05)
    assert decoding["given"] == {"gate": "eigenvectors", "qsvt": "entries"}[method.split()[0]]
    assert "clock_0" in run_cli("circuit iris-2 --format text").out


def test_circuit_exports_every_term(run_cli):
    command = "circuit train.csv --target price --x 1,-2 --evolution lmr --inversion moments"
    run_cli(f"{command} --tol 0.05 -o c.qpy")
    run_cli(f"{command} --tol 0.05 -o c.qasm")
    circuits = qpy.load(io.BytesIO(Path("c.qpy").read_bytes()))
    assert len(circuits) == circuits[0].metadata["terms"] == len(list(Path().glob("c-*.qasm"))) > 1
    prediction = sum(
        simulate_lowered_circuit(circuit) @ circuit.metadata["scores"] for circuit in circuits
    )
    assert prediction == pytest.approx(COEF @ [1, -2] + INTERCEPT, rel=0.1)


@pytest.mark.parametrize("options", ["", "--precision -1,0.25,0.5"])
def test_qubo_metadata_decodes_samples_to_weights(run_cli, options):
    run_cli(f"qubo train.csv --target price -o model.bqm {options}")
    bqm = dimod.BQM.from_file(Path("model.bqm").read_bytes())
    decoding = json.loads(Path("model.bqm.json").read_text())
    samples = dimod.RandomSampler().sample(bqm, seed=0)
    weights = qlinreg.decode_weights(samples, decoding["precision"]) * decoding["units"]
    predictions = (
        decoding["y_centre"] + weights @ np.column_stack([X - decoding["x_centre"], np.ones(30)]).T
    )
    unit = decoding["units"][-1]
    np.testing.assert_allclose(
        samples.record.energy, np.sum((predictions - y) ** 2, axis=1) / unit**2
    )
    serialized_bqm = json.loads(run_cli(f"qubo train.csv --target price {options}").out)
    assert dimod.BQM.from_serializable(serialized_bqm) == bqm


@pytest.mark.parametrize("block_encoding", ["binary", "unary"])
def test_circuit_with_a_backend_writes_isa_tiles_that_decode(run_cli, block_encoding):
    command = (
        f"circuit train.csv --target price --x 1,-2 --method qsvt --degree 5 "
        f"--block-encoding {block_encoding} --backend fake_guadalupe --tile-count 2"
    )
    assert "in each of 2 tiles; physical qubits" in run_cli(f"{command} -o c.qpy").err
    (circuit,) = qpy.load(io.BytesIO(Path("c.qpy").read_bytes()))
    validate_isa_circuits([circuit], qlinreg.SimulatedDevice("fake_guadalupe").target)
    assert "each classical register is a tile" in circuit.metadata["recipe"]
    counts = AerSimulator(seed_simulator=0).run(circuit, shots=20_000).result().get_counts()
    for tile_index in range(2):
        scores = [get_score(circuit.metadata, bits.split()[tile_index]) for bits in counts]
        mean = np.average(scores, weights=list(counts.values()))
        assert mean == pytest.approx(COEF @ [1, -2] + INTERCEPT, rel=0.15)
    assert "measure" in run_cli(command).out
