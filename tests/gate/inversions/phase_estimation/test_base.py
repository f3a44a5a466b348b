"""The closed form and the reported resources match the lowered circuit on Aer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlinreg import SchuldRegressor
from qlinreg.backends import Session, Task, resolve_backend
from qlinreg.circuits import lower
from qlinreg.gate import Query
from qlinreg.gate.svd import simulate_mean_weights
from tests.problems import create_regression_data, seeds
from tests.simulation import simulate_lowered_circuit


@pytest.mark.parametrize("evolution", ["exact", "lmr", "walk"])
@pytest.mark.parametrize("inversion", ["measured", "rotation"])
@pytest.mark.parametrize("table", ["calibrated", "textbook"])
@settings(max_examples=6)
@given(seeds, st.integers(1, 4), st.integers(1, 4), st.integers(2, 4), st.booleans())
def test_closed_form_and_resources_match_lowered_circuit(
    evolution, inversion, table, seed, rows, columns, clock_qubits, reduce_rows
):
    copies = None
    if evolution == "lmr":  # It needs a density-matrix simulation, which limits the qubits.
        rows = min(rows, 2)
        clock_qubits = 2 if columns > 2 else min(clock_qubits, 3)
        copies = 2 + seed % 3
    X, y = create_regression_data(seed, rows, columns)
    model = SchuldRegressor(
        evolution=evolution,
        inversion=inversion,
        table=table,
        clock_qubits=clock_qubits,
        copies=copies,
        reduce_rows=reduce_rows,
        rounds=1,
        fit_intercept=False,
        backend="spectral",
    ).fit(X, y)
    inversion = model.fitted_targets_[0].fit.plan.inversion
    encoding = inversion.encoding
    rng = np.random.default_rng(seed)
    row = rng.normal(size=columns)
    measures_features = inversion.readout(noisy=False).measures_features
    if measures_features:  # The eigenbasis encoding cannot represent the null space.
        row = encoding.svd.right @ row @ encoding.svd.right
    query = Query(row, rng.normal(size=len(encoding.data)))
    term_lists = [inversion.terms(query)]
    if measures_features:
        term_lists.append(inversion.split_terms(query))
    for (term,) in term_lists:
        expected = simulate_lowered_circuit(term.circuit)
        np.testing.assert_allclose(term.experiment.closed_form(), expected, atol=1e-9)
        (outcomes,) = resolve_backend("aer").run([Task(term.experiment, None)], Session())
        np.testing.assert_allclose(outcomes.dense(), expected, atol=1e-9)
        mean = encoding.compute_scale(query) * term.means(outcomes, len(encoding.eigenvalues)).sum()
        weights = simulate_mean_weights(encoding.svd, inversion.gain, query.target)
        assert mean == pytest.approx(row @ weights, abs=1e-9)

    resources = model.resources()
    circuit = lower(model.circuit(X[0]))
    assert resources.qubits == circuit.num_qubits
    assert resources.two_qubit_gates == circuit.count_ops()["cx"]
    assert resources.depth == circuit.depth(lambda item: len(item.qubits) == 2)
    assert resources.copies == (copies or 0)


@pytest.mark.parametrize("options", [{"clock_qubits": 4}, {"evolution": "lmr", "copies": 5000}])
def test_spectral_backend_reproduces_bias_of_circuit(options):
    X, y = create_regression_data(0, 20, 2, condition=5)
    spectral, aer = (
        SchuldRegressor(backend=backend, rounds=1, **options).fit(X, y)
        for backend in ("spectral", "aer")
    )
    assert (spectral.executed_, aer.executed_) == (False, True)
    assert spectral.error_ > 1e-2
    np.testing.assert_allclose(spectral.coef_, aer.coef_, rtol=1e-9)
    np.testing.assert_allclose(
        *(model.history_[0].outcomes[0].dense() for model in (spectral, aer)), atol=1e-9
    )
