"""Least squares solved with other quantum libraries, for comparison.

Each library (a peer) is run on the normal equations and on the triangular factor, and its solution
is read from the statevector. It is given the range of the singular values, and the optimal scale
and sign, at no cost. Its cost is the two-qubit gate count of its smallest circuit that predicts
within a tolerance, without amplitude amplification.

`encoded.py` compares their solvers on one given block encoding instead.

NWQLib's worker imports this package under Python 3.12, so it must use no newer language feature.
"""

from .runner import PEERS, Peer, PeerResult, run_peer

__all__ = ["PEERS", "Peer", "PeerResult", "run_peer"]
