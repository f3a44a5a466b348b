"""A quantum ensemble of linear classifiers: all models in superposition, weighted by accuracy.

A model has one weight for each entry of a row, on ``weight_bits`` qubits each, lowest first. The
integer ``u`` on those qubits encodes the weight ``2 u - (2**weight_bits - 1)``, an odd number.
Rows are integers with an odd sum, so that ``theta . x`` is nonzero for every model ``theta``.
"""

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ClassicalRegister, QuantumCircuit, QuantumRegister

from qlinreg._utils.validation import check_count
from qlinreg.circuits.phase_estimation import InverseFourierGate


def model_superposition(weights: int, weight_bits: int) -> QuantumCircuit:
    """Build the uniform superposition of all linear models with ``weights`` integer weights.

    Args:
        weights: The number of weights in a model, including its intercept.
        weight_bits: The number of qubits per weight.

    Returns:
        A circuit on the model register, in which the qubits of each weight are contiguous.

    Raises:
        ValueError: If a size is not a positive integer.
    """
    weights = check_count("weights", weights, optional=False)
    weight_bits = check_count("weight_bits", weight_bits, optional=False)
    circuit = QuantumCircuit(QuantumRegister(weights * weight_bits, "model"), name="models")
    circuit.h(circuit.qubits)
    return circuit


def linear_classifier(
    row: ArrayLike, weight_bits: int, score_qubits: int | None = None
) -> QuantumCircuit:
    """Build the map ``|theta>|0> -> |theta>|(theta . row - 1) / 2>`` from a Fourier adder.

    ``theta`` is the weight vector of a linear classifier, and the integer written is its score. The
    score is in two's complement, so the last qubit is 1 where the classifier predicts -1. Qubit
    order: the model register (``theta``), then the score register.

    Args:
        row: Integers of shape (weights,), with an odd sum.
        weight_bits: The number of qubits per weight.
        score_qubits: The score register's size. None selects the minimum that cannot overflow.

    Returns:
        An unmeasured circuit.

    Raises:
        ValueError: If a row is not integers with an odd sum, or a register is too small.
    """
    rows = check_rows(np.asarray(row)[None])
    circuit = _create_classifier_circuit(rows, weight_bits, score_qubits)
    score = circuit.qregs[1]
    circuit.h(score)
    _append_adder(circuit, _compute_score_terms(rows[0], weight_bits))
    circuit.append(InverseFourierGate(len(score)), score)
    return circuit


def accuracy_rotation(
    rows: ArrayLike,
    labels: ArrayLike,
    weight_bits: int,
    score_qubits: int | None = None,
    *,
    sharpness: int = 1,
    class_weights: tuple[float, float] = (1.0, 1.0),
) -> QuantumCircuit:
    """Build a circuit that rotates ancillas by ``RY(pi a)``, for a model's training accuracy ``a``.

    All ``sharpness`` of these accuracy qubits are then 1 with probability
    ``sin(pi a / 2)**(2 * sharpness)``. Qubit order: the model register (a linear classifier's
    weights), the score register (which holds ``weights @ row`` for one row at a time, and starts
    and ends in ``|0>``), then the accuracy qubits.

    Args:
        rows: Integers of shape (rows, weights), with an odd sum in each row.
        labels: +1 or -1, of shape (rows,).
        weight_bits: The number of qubits per weight.
        score_qubits: The score register's size. None selects the minimum that cannot overflow.
        sharpness: The number of accuracy qubits.
        class_weights: How much a row labelled -1 and a row labelled +1 each count in the accuracy.

    Returns:
        An unmeasured circuit.

    Raises:
        ValueError: If a row is not integers with an odd sum, or a register is too small.
    """
    sharpness = check_count("sharpness", sharpness, optional=False)
    distinct_rows, positive_counts, negative_counts = tally_rows(rows, labels)
    negative_weights = class_weights[0] * negative_counts
    positive_weights = class_weights[1] * positive_counts
    circuit = _create_classifier_circuit(distinct_rows, weight_bits, score_qubits)
    score = circuit.qregs[1]
    accuracy = QuantumRegister(sharpness, "accuracy")
    circuit.add_register(accuracy)
    angle_per_row = np.pi / (positive_weights.sum() + negative_weights.sum())
    inverse_fourier = InverseFourierGate(len(score))
    fourier = inverse_fourier.inverse()

    circuit.h(score)
    # Start from the accuracy of always predicting +1, and correct it for each prediction of -1.
    circuit.ry(angle_per_row * positive_weights.sum(), accuracy)
    previous_terms = np.zeros(len(circuit.qregs[0]) + 1, dtype=int)
    for row, correction in zip(distinct_rows, negative_weights - positive_weights, strict=True):
        if correction:
            terms = _compute_score_terms(row, weight_bits)
            # One adder both uncomputes the previous row's dot product with the model's weights and
            # computes this row's.
            _append_adder(circuit, terms - previous_terms)
            previous_terms = terms
            circuit.append(inverse_fourier, score, copy=False)
            circuit.cry(angle_per_row * correction, score[-1], accuracy)
            circuit.append(fourier, score, copy=False)
    _append_adder(circuit, -previous_terms)
    circuit.h(score)
    return circuit


def ensemble_vote(
    row: ArrayLike, weight_bits: int, score_qubits: int | None = None, *, sharpness: int = 1
) -> QuantumCircuit:
    """Build a circuit that classifies ``row``, and measures the class and the accuracy qubits.

    The accuracy qubits are ancillas that :func:`accuracy_rotation` has rotated by each model's
    training accuracy. Postselect the shots on all of them being 1. Bit 0 is 1 for the class -1.
    Qubit order: the model register (a linear classifier's weights), the score register (their dot
    product with ``row``), then the accuracy qubits.

    Args:
        row: Integers of shape (weights,), with an odd sum.
        weight_bits: The number of qubits per weight.
        score_qubits: The score register's size. None selects the minimum that cannot overflow.
        sharpness: The number of accuracy qubits.

    Returns:
        A circuit measured into ``1 + sharpness`` bits.

    Raises:
        ValueError: If a row is not integers with an odd sum, or a register is too small.
    """
    sharpness = check_count("sharpness", sharpness, optional=False)
    circuit = linear_classifier(row, weight_bits, score_qubits)
    circuit.add_register(QuantumRegister(sharpness, "accuracy"))
    circuit.add_register(ClassicalRegister(1 + sharpness, "meas"))
    circuit.measure(circuit.qubits[-1 - sharpness :], circuit.clbits)
    return circuit


def ensemble_circuit(
    rows: ArrayLike,
    labels: ArrayLike,
    row: ArrayLike,
    weight_bits: int,
    *,
    sharpness: int = 1,
    class_weights: tuple[float, float] = (1.0, 1.0),
) -> QuantumCircuit:
    """Build a measured circuit that classifies ``row`` by a superposition of linear classifiers.

    Each shot samples one classifier. Postselection on ancillas, the accuracy qubits, favours the
    classifiers that are more accurate on ``rows`` and ``labels``.

    Args:
        rows: Integers of shape (rows, weights), with an odd sum in each row.
        labels: +1 or -1, of shape (rows,).
        row: The row to classify, of shape (weights,).
        weight_bits: The number of qubits per weight.
        sharpness: The number of accuracy qubits.
        class_weights: How much a row labelled -1 and a row labelled +1 each count in the accuracy.

    Returns:
        A circuit on the classifier's weights, their dot product with a row, and the accuracy
        qubits. Bit 0 is 1 for the class -1. Keep the shots in which the other ``sharpness`` bits
        are all 1.

    Raises:
        ValueError: If a row is not integers with an odd sum, or a register is too small.
    """
    all_rows = check_rows(np.vstack([rows, row]))
    score_qubits = count_score_qubits(all_rows, weight_bits)
    weighting = accuracy_rotation(
        rows, labels, weight_bits, score_qubits, sharpness=sharpness, class_weights=class_weights
    )
    return compose_ensemble(weighting, all_rows[-1], weight_bits)


def compose_ensemble(
    weighting: QuantumCircuit, row: np.ndarray, weight_bits: int
) -> QuantumCircuit:
    """Build the measured circuit in which a superposition of linear classifiers votes on ``row``.

    It prepares all classifiers, applies ``weighting`` (from :func:`accuracy_rotation`) to rotate
    ancillas by their training accuracy, and measures the predicted class and those ancillas.
    """
    model, score, accuracy = weighting.qregs
    vote = ensemble_vote(row, weight_bits, len(score), sharpness=len(accuracy))
    circuit = vote.copy_empty_like("ensemble")
    circuit.compose(model_superposition(len(row), weight_bits), range(len(model)), inplace=True)
    circuit.compose(weighting, inplace=True, copy=False)
    circuit.compose(vote, inplace=True, copy=False)
    return circuit


def count_score_qubits(rows: np.ndarray, weight_bits: int) -> int:
    """Return the minimum qubits that hold ``(weights @ row - 1) / 2`` as a signed integer.

    They suffice for any of ``rows``, and any weights of magnitude up to ``2**weight_bits - 1``.
    """
    return ((2 ** int(weight_bits) - 1) * int(np.abs(rows).sum(axis=1).max())).bit_length()


def _compute_score_terms(row: np.ndarray, weight_bits: int) -> np.ndarray:
    """Write ``(weights @ row - 1) / 2`` as a linear function of the bits that encode ``weights``.

    Each weight is ``2 u - (2**weight_bits - 1)`` for an unsigned integer ``u``. The result holds
    the coefficient of each bit of each ``u``, followed by the constant term.
    """
    constant = -((2**weight_bits - 1) * row.sum() + 1) // 2
    return np.append(np.outer(row, 2 ** np.arange(weight_bits)), constant)


def tally_rows(rows: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct rows, and for each the number of +1 labels and of -1 labels."""
    array = check_rows(rows)
    signs = np.asarray(labels)
    if signs.shape != array.shape[:1] or not np.isin(signs, [-1, 1]).all():
        raise ValueError(f"labels must be +1 or -1 for each of the {len(array)} rows.")
    # Equivalent to np.unique(axis=0), which is many times slower.
    order = np.lexsort(array.T[::-1])
    array = array[order]
    signs = signs[order]
    is_first = np.append(True, (array[1:] != array[:-1]).any(axis=1))
    distinct_rows = array[is_first]
    row_indices = is_first.cumsum() - 1
    positive_counts = np.bincount(row_indices[signs == 1], minlength=len(distinct_rows))
    negative_counts = np.bincount(row_indices[signs == -1], minlength=len(distinct_rows))
    return distinct_rows, positive_counts, negative_counts


def check_rows(rows: ArrayLike) -> np.ndarray:
    """Return ``rows`` as a 2-D ``int64`` array, after checking that every row has an odd sum."""
    array = np.asarray(rows)
    if array.ndim != 2 or array.dtype.kind not in "iu" or not (array.sum(axis=1) % 2).all():
        raise ValueError("Each row must be a list of integers with an odd sum.")
    return array.astype(np.int64)


def _create_classifier_circuit(
    rows: np.ndarray, weight_bits: int, score_qubits: int | None
) -> QuantumCircuit:
    """Create an empty circuit with registers for a classifier's weights and for its output.

    The output, or score, is ``(weights @ row - 1) / 2``, and must fit for any of ``rows``.
    """
    weight_bits = check_count("weight_bits", weight_bits, optional=False)
    min_score_qubits = count_score_qubits(rows, weight_bits)
    score_qubits = check_count("score_qubits", score_qubits, min_score_qubits)
    model = QuantumRegister(rows.shape[1] * weight_bits, "model")
    return QuantumCircuit(model, QuantumRegister(score_qubits or min_score_qubits, "score"))


def _append_adder(circuit: QuantumCircuit, terms: np.ndarray) -> None:
    """Append a Fourier adder whose controls are register 0 and whose target is register 1.

    It adds ``terms[-1]``, and also ``terms[k]`` if control qubit ``k`` is 1. The target is in the
    Fourier basis: for the value ``score``, its qubit ``i`` holds the phase ``pi * score / 2**i``.
    """
    model, score = circuit.qregs[:2]
    for index, target in enumerate(score):
        *angles, constant = (terms % 2 ** (index + 1) * (np.pi / 2**index)).tolist()
        circuit.p(constant, target)
        for control, angle in zip(model, angles, strict=True):
            if angle:
                circuit.cp(angle, control, target)
