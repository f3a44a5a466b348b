"""Transpilation with the user's pass manager."""

import pytest
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import PassManager, generate_preset_pass_manager

from qlinreg import QSVTRegressor, SchuldRegressor
from tests.backends.helpers import IRIS, X, y


def test_fit_runs_the_custom_pass_manager_once():
    device = GenericBackendV2(7, seed=0)
    manager = generate_preset_pass_manager(1, device)
    inputs = []
    run_passes = manager.run
    manager.run = lambda circuit: inputs.append(circuit) or run_passes(circuit)
    model = SchuldRegressor(
        backend=device, pass_manager=manager, rounds=3, shots=100, clock_qubits=3
    )
    results = [outcomes for record in model.fit(X, y).history_ for outcomes in record.outcomes]
    assert len(inputs) == len({id(outcomes.compiled) for outcomes in results}) == 1
    assert len({tuple(outcomes.angles) for outcomes in results}) == len(results) > 3


def test_pass_manager_that_leaves_unsupported_gates_is_rejected():
    model = QSVTRegressor(backend="fake_manila", pass_manager=PassManager([]), rounds=1)
    with pytest.raises(ValueError, match=r"pass_manager left a '(u|cx)' instruction"):
        model.fit(*IRIS)
