"""Outcomes of any number of bits."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from qlinreg import TooLargeError
from qlinreg.backends import Experiment, Outcomes, Task, resolve_backend
from qlinreg.runs import open_session

WIDE_VALUE = 2**99 + 1
WIDE_STRING = f"{WIDE_VALUE:b}"


@pytest.mark.parametrize(("bits", "dtype"), [(63, np.int64), (64, object), (100, object)])
@pytest.mark.parametrize("format_key", [int, hex, "{:b}".format])
def test_from_counts_is_exact_at_any_width(bits, dtype, format_key):
    largest = 2**bits - 1
    outcomes = Outcomes.from_counts({format_key(largest): 3, format_key(largest - 1): 1}, bits)
    assert outcomes.values.dtype == dtype
    assert outcomes.values.tolist() == [largest, largest - 1]
    assert outcomes.counts == {"1" * bits: 3, "1" * (bits - 1) + "0": 1}


def test_pooled_with_sums_wide_counts():
    first = Outcomes.from_counts({WIDE_VALUE: 2, np.int64(0): 1}, 100)
    pooled = first.pooled_with(Outcomes.from_counts({WIDE_VALUE: 4}, 100))
    assert pooled.counts == {WIDE_STRING: 6, "0" * 100: 1}
    assert [type(value) for value in pooled.values] == [int, int]


def test_dense_rejects_too_many_bits():
    with pytest.raises(TooLargeError, match="bits=100 exceeds the maximum of 32"):
        Outcomes.from_counts({WIDE_VALUE: 1}, 100).dense()


@pytest.mark.parametrize(
    "backend", [SamplerV2(seed=0), AerSimulator(method="matrix_product_state")]
)
def test_wide_outcomes_are_sampled_stored_and_replayed(backend):
    circuit = QuantumCircuit(2, 100)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.measure([0, 1], [0, 99])
    backend = resolve_backend(backend)
    tasks = [Task(Experiment.of(circuit), 50)]
    (sampled,) = backend.run(tasks, open_session("runs", 0, backend, []))
    session = open_session("runs", 0, backend, [])
    (replayed,) = backend.run(tasks, session)
    assert session.journal.replayed_count == 1
    assert sampled.values.tolist() == replayed.values.tolist() == [0, WIDE_VALUE]
    assert sampled.counts == replayed.counts


@pytest.mark.parametrize("shots", [None, 1000])
def test_from_sparse_probabilities_equals_from_probabilities(shots):
    probabilities = np.array([0.5, 0, 0.2, -1e-17, 0, 0, 0.3, 0])
    expected = Outcomes.from_probabilities(probabilities, shots, np.random.default_rng(0))
    actual = Outcomes.from_sparse_probabilities(
        np.arange(8), probabilities, 3, shots, np.random.default_rng(0)
    )
    assert actual.counts == expected.counts
    assert actual.values.dtype == np.int64


def test_from_sparse_probabilities_draws_wide_values():
    outcomes = Outcomes.from_sparse_probabilities(
        [1, 2**70, WIDE_VALUE], [0.25, 0, 0.75], 100, 10_000, np.random.default_rng(0)
    )
    assert outcomes.values.tolist() == [1, WIDE_VALUE]
    assert outcomes.counts[WIDE_STRING] == pytest.approx(7500, abs=200)


@pytest.mark.parametrize(
    ("values", "probabilities", "message"),
    [
        ([0, 1], [1.0], r"shape \(2,\)"),
        ([0, 1], [0, 0], "one positive entry"),
        ([0, 1], [1, np.nan], "finite"),
        ([0, 4], [0.5, 0.5], "for bits=2"),
        ([-1, 1], [0.5, 0.5], "for bits=2"),
        ([1, 1], [0.5, 0.5], "distinct"),
    ],
)
def test_from_sparse_probabilities_rejects_invalid_input(values, probabilities, message):
    with pytest.raises(ValueError, match=message):
        Outcomes.from_sparse_probabilities(values, probabilities, 2, None)
