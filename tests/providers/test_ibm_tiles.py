"""Tiled jobs through Qiskit Runtime's real client, against the fake IBM service."""

from functools import partial

import numpy as np
import pytest
from qiskit_ibm_runtime import QiskitRuntimeService, Sampler
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qlinreg import QSVTRegressor, ReplayWarning
from qlinreg.backends import Experiment, Task
from qlinreg.backends.ibm import batching
from qlinreg.backends.tiles.packing import TilePacker
from tests.backends.helpers import list_measured_qubits
from tests.compatibility.format2.programs import predict_entangled_state
from tests.fakes.ibm import count_shots, decode_program, sample_random_bits, simulate_program
from tests.fakes.transport import drop_request
from tests.providers.models import X, y

# The fake service returns random bits by default.
pytestmark = pytest.mark.filterwarnings("ignore::qlinreg.NoSignalWarning")

create_model = partial(
    QSVTRegressor, backend="ibm_guadalupe", block_encoding="binary", degree=3, rounds=1, shots=384
)


@pytest.mark.parametrize(("encoding", "tile_count"), [("binary", 3), ("unary", 2)])
def test_tiled_job_is_valid_isa_and_solves_the_problem(ibm, encoding, tile_count):
    ibm.execute = simulate_program
    device = QiskitRuntimeService().backend("ibm_guadalupe")
    options = {"dynamical_decoupling": {"enable": False}, "twirling": {"num_randomizations": 2}}
    model = create_model(backend=Sampler(device, options), block_encoding=encoding, shots=6000).fit(
        X, y
    )
    (item,) = decode_program(ibm.submitted[0]).items
    validate_isa_circuits([item.circuit], device.target)
    assert len(list_measured_qubits(item.circuit)) == model.resources().tile_count == tile_count
    assert model.resources().total_shots == tile_count * count_shots(ibm.submitted[0]) == 3 * 6000
    assert model.raw_error_ < 0.1


def test_counts_are_pooled_over_tiles_and_separated_by_circuit(ibm):
    def return_tile_and_row_indices(program):
        """Give the value ``2 * tile + row`` in every shot."""
        for bits in sample_random_bits(program):
            for tile in range(3):
                array = bits[f"qlinreg_tile{tile}"]  # (randomisations, rows, shots, bits)
                for row in range(3):
                    array[:, row] = (2 * tile + row) >> np.arange(3) & 1
            yield bits

    ibm.execute = return_tile_and_row_indices
    counts = [outcomes.counts for outcomes in create_model().fit(X, y).history_[0].outcomes]
    assert counts == [{f"{2 * tile + row:03b}": 128 for tile in range(3)} for row in range(3)]


def fit_and_estimate(**options):
    model = create_model(**options).fit(X, y)
    return [model.resources().tile_count, *model.coef_, *model.estimate(X[:1]).value]


def predict_with_tiles():
    return predict_entangled_state(evolution="walk", tol=0.4)


@pytest.mark.parametrize("program", [fit_and_estimate, predict_with_tiles])
def test_tiled_run_replays_if_fewer_tiles_fit_and_during_an_outage(ibm, monkeypatch, program):
    expected = program()
    assert [len(decode_program(job).items[0].circuit.cregs) > 1 for job in ibm.submitted] == [
        True
    ] * 2
    monkeypatch.setattr(TilePacker, "select_tiles", lambda *_, **__: np.zeros(1, dtype=int))
    for interceptor in (ibm.interceptor, drop_request):
        ibm.interceptor = interceptor
        with pytest.warns(ReplayWarning):
            assert program()[-2:] == expected[-2:]
    assert len(ibm.submitted) == 2


def test_resumed_run_keeps_its_shots_if_fewer_tiles_fit(ibm, monkeypatch):
    create_model().fit(X, y)
    monkeypatch.setattr(TilePacker, "select_tiles", lambda *_, **__: np.zeros(1, dtype=int))
    with pytest.warns(ReplayWarning):
        model = create_model(rounds=2).fit(X, y)
    assert [record.outcomes[0].shots for record in model.history_] == [384, 384]
    assert [count_shots(job) for job in ibm.submitted] == [3 * 128, 384]


def test_default_continues_a_run_with_one_tile_and_another_count_starts_a_new_one(ibm):
    create_model(tile_count=1).fit(X, y)
    with pytest.warns(ReplayWarning):
        assert create_model().fit(X, y).resources().tile_count == 1
    assert create_model(tile_count=2).fit(X, y).resources().tile_count == 2
    assert [count_shots(job) for job in ibm.submitted] == [3 * 384, 3 * 192]


def test_twirling_options_that_fix_the_executions_give_shots_per_tile(ibm):
    twirling = {"num_randomizations": 2, "shots_per_randomization": 50, "enable_measure": True}
    sampler = Sampler(QiskitRuntimeService().backend("ibm_guadalupe"), {"twirling": twirling})
    model = create_model(backend=sampler).fit(X, y)
    assert model.resources().shots == model.history_[0].outcomes[0].shots == 3 * 100


def test_job_limits_count_executions_and_the_gates_of_all_tiles():
    shots = [9_000_000] * 4
    assert [len(batching.create_equal_shot_batches(shots, n)) for n in (1, 2, 4)] == [4, 2, 1]
    circuit = QSVTRegressor(degree=1001, rounds=1, backend="spectral").fit(X, y).circuit(X[0])
    tasks = [Task(Experiment.of(circuit), 1)] * 2
    max_count = batching.MAX_PAYLOAD_BYTES // (
        2 * 25_000 * tasks[0].experiment.size.two_qubit_gates
    )
    split = partial(batching.split_by_payload_size, [(0, 1), (1, 1)], tasks)
    assert (len(split(max_count)), len(split(max_count + 1))) == (1, 2)
