"""The encoding of a matrix that is given only as a block of a circuit. It is never formed."""

from qiskit.circuit import QuantumCircuit

from qlinreg.circuits import BlockEncoding
from qlinreg.circuits.circuit_encoding import check_singular_values
from qlinreg.circuits.projector_qsvt import HadamardTestBuilder
from qlinreg.gate.encodings.base import Encoding, Query
from qlinreg.gate.encodings.circuits import create_spectrum_grid


class OperatorEncoding(Encoding):
    """A user's block encoding of ``A``, with a target and a row that are also circuits.

    ``eigenvalues`` is a grid for those of ``A^H A``. It reaches the square of the subnormalisation,
    whatever the user's upper bound, since nothing else is certain to bound them.
    """

    data: BlockEncoding
    given = "block encoding"
    bounds_parameter = "singular_values"
    is_standard = False
    is_real = False
    knows_spectrum = False

    def __init__(
        self, data: BlockEncoding, singular_values: tuple[float, float], query: Query
    ) -> None:
        lower, _ = check_singular_values(singular_values, data.subnormalization)
        self.data = data
        self.any_query = query
        self.feature_qubits = data.num_system_qubits
        self.row_qubits = data.num_ancillas + 1  # The last one selects the sign of the phases.
        self.singular_values = create_spectrum_grid(lower, data.subnormalization)
        self.eigenvalues = self.singular_values**2
        self.builder = HadamardTestBuilder(data)

    def preparation(self, query: Query) -> QuantumCircuit:
        """Build the Hadamard test's branches: the inverse encoding of the target, and the row."""
        return self.builder.prepare_branches(query.target, query.row)
