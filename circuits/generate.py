"""Write the gallery: each builder's circuit for a 2 x 2 problem, as OpenQASM 3 and as a drawing."""

from pathlib import Path

import numpy as np

from qlinreg import QSVTRegressor, SchuldRegressor, circuits
from qlinreg.gate import Clock, calibrated_table, inverse_polynomial
from qlinreg.gate.export import DECODING_FORMULA, export_circuit

X = np.array([[2.0, 0.5], [-0.5, 1.5]])
y = np.array([1.0, -2.0])
x = np.array([-1.0, 2.0])


def build_gallery():
    """Return ``(name, circuit, decoding)`` for each entry. ``decoding`` is metadata or None."""
    clock = Clock.for_data(X, controls=2)
    exact = circuits.exact_evolution(X, clock.time, 2)
    table = calibrated_table(clock)
    lmr = circuits.lmr_evolution(X, clock.time, 2, copies=3)
    rows = [[2, 1], [-2, 1]]
    labels = [1, -1]
    qsvt = circuits.qsvt(X, y, x, inverse_polynomial(0.6, 0.8, error=0.1).phases)
    circuits_by_name = {
        "state_preparation": circuits.prepare_state(circuits.prediction_state(X, y, x)).decompose(),
        "lmr_evolution": circuits.lmr_evolution(X, 0.3, 1, copies=1).decompose().decompose("lmr"),
        "exact_evolution": exact,
        "walk_evolution": circuits.walk_evolution(X, 1).decompose().decompose("walk"),
        "phase_estimation": circuits.phase_estimation(exact, 2),
        "eigenvalue_inversion": circuits.eigenvalue_inversion([0, 1, 1 / 2, 1 / 3]).decompose(),
        "interference_readout": circuits.interference_readout(others=1),
        "inverted_state": circuits.inverted_state(X, exact, 2, table),
        "prediction_lmr": circuits.prediction_circuit(X, y, x, lmr, 2, table=table),
        "block_encoding": circuits.block_encoding(X).decompose(),
        "qsvt": qsvt.decompose("qsvt"),
        "unary_encoding": circuits.build_unary_encoding(X),
        "model_superposition": circuits.model_superposition(2, 1),
        "linear_classifier": circuits.linear_classifier([2, 1], 1),
        "accuracy_rotation": circuits.accuracy_rotation(rows, labels, 1),
        "ensemble_vote": circuits.ensemble_vote([2, 1], 1),
        "ensemble": circuits.ensemble_circuit(rows, labels, [2, 1], 1),
    }
    model = SchuldRegressor(rounds=1, tol=1e-2, fit_intercept=False).fit(X, y)
    decoding = {"recipe": DECODING_FORMULA, "scores": model.scores(x).round(9).tolist()}
    unary = QSVTRegressor(block_encoding="unary", degree=3, rounds=1, fit_intercept=False).fit(X, y)
    (term,) = unary.terms(x)
    unary_scores = {key: round(score, 9) for key, score in term.serialize_scores().items()}
    return [
        *((*item, None) for item in circuits_by_name.items()),
        ("prediction", model.circuit(x), decoding),
        ("unary_qsvt", term.circuit, {"recipe": DECODING_FORMULA, "scores": unary_scores}),
    ]


if __name__ == "__main__":
    for name, circuit, decoding in build_gallery():
        stem = Path(__file__).with_name(name)
        stem.with_suffix(".qasm").write_bytes(export_circuit(circuit, "qasm3", decoding))
        stem.with_suffix(".txt").write_bytes(export_circuit(circuit, "text"))
