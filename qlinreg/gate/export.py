"""Export circuits as OpenQASM 3, QPY or text, with the metadata that decodes their counts."""

import io
import json
from collections.abc import Sequence
from typing import Any

from qiskit import qasm3, qpy
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.validation import check_choice
from qlinreg.circuits import count_gates, lower
from qlinreg.circuits.lowering import check_gate_limit
from qlinreg.gate import Term

MAX_EXPORTED_GATES = 250_000
# The values of the metadata key "recipe", for one term and for several.
DECODING_FORMULA = "prediction = mean over the shots of scores[int(bits, 2)]"
SUM_DECODING_FORMULA = (
    "prediction = sum over the terms of the mean over their shots of scores[int(bits, 2)]"
)
TILES_FORMULA = ", where each classical register is a tile, whose bits are one shot"


def export_terms(
    terms: Sequence[Term],
    file_format: str,
    metadata: dict[str, Any],
    isa_circuits: Sequence[QuantumCircuit] | None = None,
) -> list[bytes]:
    """Serialise the circuits of one prediction.

    Args:
        terms: The circuits, each with a value (score) for every measurement outcome. The prediction
            is the sum of the circuits' mean values.
        file_format: ``"qasm3"``, ``"qpy"`` or ``"text"``.
        metadata: Stored with each circuit, beside its scores and the decoding formula.
        isa_circuits: A transpiled circuit for each of ``terms``, to write in place of the original.

    Returns:
        File contents: one per term for OpenQASM 3, and otherwise one for all terms.

    Raises:
        TooLargeError: If the terms exceed ``MAX_EXPORTED_GATES`` two-qubit gates in total. A text
            drawing has no limit.
    """
    circuits = isa_circuits or _decompose_circuits([term.circuit for term in terms], file_format)
    decodings = []
    for index, term in enumerate(terms):
        decoding = {**metadata, "recipe": DECODING_FORMULA, "scores": term.serialize_scores()}
        if len(terms) > 1:
            decoding |= {
                "recipe": SUM_DECODING_FORMULA,
                "term": index,
                "terms": len(terms),
                "share": term.share,
            }
        if circuits[index].num_clbits > term.circuit.num_clbits:
            decoding["recipe"] += TILES_FORMULA
        decodings.append(decoding)
    if file_format == "qpy":
        return [_serialize_qpy(circuits, decodings)]
    contents = [
        _serialize_text(circuit, file_format, decoding)
        for circuit, decoding in zip(circuits, decodings, strict=True)
    ]
    return contents if file_format == "qasm3" else [b"".join(contents)]


def export_circuit(
    circuit: QuantumCircuit, file_format: str, decoding: dict[str, Any] | None = None
) -> bytes:
    """Serialise one circuit, decomposed to basis gates unless it is drawn as text.

    Args:
        circuit: The circuit to export.
        file_format: ``"qasm3"``, ``"qpy"`` or ``"text"``.
        decoding: Stored as the circuit's metadata in QPY, and otherwise as a final JSON comment.

    Returns:
        The file's content.

    Raises:
        TooLargeError: If the circuit exceeds ``MAX_EXPORTED_GATES`` two-qubit gates. A text drawing
            has no limit.
    """
    check_choice("format", file_format, ["qasm3", "qpy", "text"])
    (decomposed,) = _decompose_circuits([circuit], file_format)
    if file_format == "qpy":
        return _serialize_qpy([decomposed], [decoding or {}])
    return _serialize_text(decomposed, file_format, decoding)


def _decompose_circuits(circuits: list[QuantumCircuit], file_format: str) -> list[QuantumCircuit]:
    """Check the total gate count and decompose ``circuits``, unless they are to be drawn."""
    if file_format == "text":
        return circuits
    gate_count = sum(count_gates(circuit).two_qubit_gates for circuit in circuits)
    check_gate_limit(gate_count, MAX_EXPORTED_GATES)
    return [lower(circuit) for circuit in circuits]


def _serialize_text(
    circuit: QuantumCircuit, file_format: str, decoding: dict[str, Any] | None
) -> bytes:
    comment = f"// {json.dumps(decoding)}\n" if decoding else ""
    if file_format == "text":
        lines = str(circuit.draw("text", fold=120)).splitlines()
        return ("".join(f"{line.rstrip()}\n" for line in lines) + comment).encode()
    return (qasm3.dumps(circuit) + comment).encode()


def _serialize_qpy(
    circuits: Sequence[QuantumCircuit], decodings: Sequence[dict[str, Any]]
) -> bytes:
    for circuit, decoding in zip(circuits, decodings, strict=True):
        circuit.metadata = decoding
    buffer = io.BytesIO()
    qpy.dump(list(circuits), buffer)
    return buffer.getvalue()
