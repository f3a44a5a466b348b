"""The examples, the circuit gallery and the code in the docs run and give the expected results."""

import doctest
import json
import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.quantum_info import DensityMatrix
from qiskit_aer import AerSimulator

from qlinreg.circuits import lower

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GALLERY = runpy.run_path(ROOT / "circuits/generate.py")
ENTRIES = {name: circuit for name, circuit, _ in GALLERY["build_gallery"]()}


def run_example(name):
    return runpy.run_path(ROOT / "examples" / f"{name}.py")


def test_by_hand_example_approximates_the_pseudoinverse():
    namespace = run_example("by_hand")
    assert namespace["prediction"] == pytest.approx(namespace["expected"], rel=0.12)
    assert namespace["uninverted"] != pytest.approx(namespace["expected"], rel=0.35)


def test_quantum_pca_example_finds_the_largest_eigenvalue():
    namespace = run_example("quantum_pca")
    assert namespace["largest"] == pytest.approx(namespace["expected"], abs=0.05)


def test_quantum_kernel_example_predicts_the_function():
    namespace = run_example("quantum_kernel")
    assert namespace["prediction"] == pytest.approx(namespace["expected"], abs=0.01)
    assert namespace["expected"] == pytest.approx(np.cos(2 * namespace["new_point"] + 1) + 0.5)


def test_recycled_clock_example_has_a_small_raw_error():
    assert run_example("recycled_clock")["model"].raw_error_ < 1e-3


def test_amplitude_estimation_example_needs_fewer_calls_than_shots():
    namespace = run_example("amplitude_estimation")
    assert namespace["prediction"] == pytest.approx(
        namespace["model"].predict(namespace["X"][:1])[0], abs=0.3
    )
    assert namespace["shots"] > 10 * namespace["circuit_calls"]


def test_trotter_example_improves_with_the_step_count():
    namespace = run_example("own_trotter")
    assert (
        namespace["raw_errors"][1] > 3 * namespace["raw_errors"][2] > 9 * namespace["raw_errors"][4]
    )
    assert namespace["model"].error_ < 1e-10


def test_table_one_example_recovers_the_weights():
    assert run_example("table_one")["recovered"] >= 99


def test_kernel_regression_example_outperforms_a_linear_fit():
    result = run_example("kernel_regression")["result"]
    assert result.summary.r2[["gate", "annealing"]].min() > 0.95 > 0.3 > result.summary.r2.iloc[0]
    assert result.disagreement.loc["gate", "annealing"] < 1e-8


def test_decision_boundaries_example_is_accurate_and_saves_a_figure():
    assert min(run_example("decision_boundaries")["accuracy"].values()) >= 0.9
    assert Path("decision_boundaries.png").stat().st_size > 10_000


def test_convergence_example_needs_fewer_rounds_than_a_random_sampler():
    rounds = run_example("convergence")["result"].summary.rounds
    assert rounds["gate"] < rounds["annealing"] < rounds["random-sampler"]


def simulate_final_state(circuit):
    circuit = circuit.remove_final_measurements(inplace=False)
    circuit.save_density_matrix()
    result = AerSimulator(method="density_matrix").run(circuit, shots=1).result()
    return DensityMatrix(result.data()["density_matrix"])


@pytest.mark.parametrize("name", ENTRIES)
def test_gallery_file_matches_its_builder(name):
    loaded = qasm3.load(ROOT / f"circuits/{name}.qasm")
    built = lower(ENTRIES[name])
    assert loaded.count_ops().keys() == built.count_ops().keys()
    if name == "prediction":
        # Compare only the prediction: the full state depends on the signs that LAPACK chooses.
        text = (ROOT / "circuits/prediction.qasm").read_text()
        scores = json.loads(text.splitlines()[-1].removeprefix("// "))["scores"]
        counts = AerSimulator(seed_simulator=0).run(loaded, shots=50_000).result().get_counts()
        mean = np.average([scores[int(bits, 2)] for bits in counts], weights=list(counts.values()))
        X, y, x = (GALLERY[key] for key in "Xyx")
        assert mean == pytest.approx(x @ np.linalg.solve(X, y), rel=0.03)
        return
    # Rotate every qubit first, because a controlled circuit acts trivially on |0>.
    for circuit in (loaded, built):
        rotations = circuit.copy_empty_like()
        rotations.ry(1.0, range(circuit.num_qubits))
        circuit.compose(rotations, front=True, inplace=True)
    assert simulate_final_state(loaded) == simulate_final_state(built)


def test_gallery_contains_only_generated_files():
    for suffix in ("qasm", "txt"):
        assert {path.stem for path in ROOT.glob(f"circuits/*.{suffix}")} == set(ENTRIES)


def extract_python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), flags=re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_python_blocks(page)], ids=lambda page: page.name
)
def test_documentation_code_blocks_run(page):
    namespace = {}
    for block in extract_python_blocks(page):
        assert not re.search(r"[\"']ibm_|[\"']dwave[\"':]", block), (
            "the block would contact a provider"
        )
        exec(block, namespace)


def test_tutorial_noisy_fit_matches_the_reference():
    namespace = {}
    for cell in json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert namespace["noisy"].coef_ == pytest.approx(namespace["reference"].coef_, rel=0.05)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "circuits/README.md"], ids=lambda page: page.name)
def test_documentation_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("qlinreg/**/*.py"))
    if ">>>" in path.read_text()
]


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples_pass(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert failed == 0 < attempted
