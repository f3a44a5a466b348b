import pytest
import rustworkx
from qiskit.transpiler import InstructionProperties

from qlinreg import SimulatedDevice
from qlinreg.backends.line.forecast import GateCounts, LineErrorModel
from qlinreg.backends.line.layers import GivensLayers
from qlinreg.backends.line.search import find_best_line
from tests.backends.line.circuits import build_unary_circuit

COUNTS = GateCounts.from_layers(GivensLayers.from_circuit(build_unary_circuit(3, 5)))


def list_lines(target, length):
    graph = target.build_coupling_map().graph
    paths = rustworkx.all_pairs_all_simple_paths(graph, min_depth=length, cutoff=length)
    return [tuple(path) for ends in paths.values() for group in ends.values() for path in group]


@pytest.mark.parametrize("excluded", [(), (1, 12)])
def test_find_best_line_matches_an_exhaustive_search(excluded):
    target = SimulatedDevice("fake_guadalupe").target
    model = LineErrorModel(target)
    lines = [line for line in list_lines(target, 7) if not set(line) & set(excluded)]
    expected = min(lines, key=lambda line: sum(model.count_errors(COUNTS, line)))
    assert find_best_line(model, COUNTS, excluded) == expected


def test_find_best_line_avoids_a_faulty_coupler_and_a_reference_with_a_short_t2():
    target = SimulatedDevice("fake_guadalupe").target
    line = find_best_line(LineErrorModel(target), COUNTS)
    target.qubit_properties = [
        type(qubit)(qubit.t1, qubit.t2 / 20 if index == line[0] else qubit.t2)
        for index, qubit in enumerate(target.qubit_properties)
    ]
    line_with_short_t2 = find_best_line(LineErrorModel(target), COUNTS)
    assert line_with_short_t2[0] != line[0]
    pair = line_with_short_t2[2:4]
    for qubits in (pair, pair[::-1]):
        target.update_instruction_properties("cx", qubits, InstructionProperties(error=1.0))
    assert not set(pair) <= set(find_best_line(LineErrorModel(target), COUNTS))


def test_find_best_line_returns_none_if_the_excluded_qubits_split_the_device():
    model = LineErrorModel(SimulatedDevice("fake_guadalupe").target)
    assert find_best_line(model, COUNTS, excluded=(1, 7, 8, 12, 14)) is None
