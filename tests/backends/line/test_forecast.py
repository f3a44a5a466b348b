import numpy as np
import pytest
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qlinreg import SimulatedDevice
from qlinreg.backends import Experiment, resolve_backend
from qlinreg.backends.line.ideal import compute_ideal_probabilities
from tests.backends.helpers import run_circuit
from tests.backends.line.circuits import build_unary_circuit, compute_damping


@pytest.mark.parametrize(("feature_count", "degree", "noise"), [(4, 5, 1), (6, 9, 2)])
def test_forecasts_are_within_15_percent_of_the_simulation(feature_count, degree, noise):
    backend = resolve_backend(SimulatedDevice("fake_kingston", noise))
    circuits = [build_unary_circuit(feature_count, degree, sign=sign) for sign in (1, -1)]
    one_hot_values = 1 << np.arange(2 * feature_count + 1)
    noisy = [run_circuit(backend, circuit, 10**9).dense()[one_hot_values] for circuit in circuits]
    acceptance = np.sum(noisy) / 2
    damping = compute_damping(noisy, list(map(compute_ideal_probabilities, circuits)))
    experiment = Experiment.of(circuits[0])
    assert damping < acceptance < 0.8
    assert backend.forecast_acceptance(experiment) == pytest.approx(acceptance, rel=0.15)
    assert backend.estimate_acceptance(experiment) == pytest.approx(acceptance, rel=0.15)
    assert backend.signal(experiment) == pytest.approx(damping, rel=0.15)
    assert backend.estimate_signal(experiment) == pytest.approx(damping, rel=0.15)


def test_default_error_suppression_keeps_the_barriers_and_adds_no_gate():
    backend = resolve_backend(Sampler(FakeManilaV2()))
    pub = backend.transpiler.create_pub(Experiment.of(build_unary_circuit(2, 5)))
    assert backend.apply_client_passes(pub).count_ops() == pub.circuit.count_ops()


@pytest.mark.parametrize(
    "options", [{"twirling": {"enable_gates": True}}, {"dynamical_decoupling": {"enable": True}}]
)
def test_forecast_counts_the_errors_of_the_users_error_suppression(options):
    experiment = Experiment.of(build_unary_circuit(2, 5))
    plain = resolve_backend(Sampler(FakeManilaV2()))
    suppressed = resolve_backend(Sampler(FakeManilaV2(), options))
    assert suppressed.measure_routed_size(experiment).two_qubit_gates == 28
    assert suppressed.signal(experiment) < plain.signal(experiment)
    assert suppressed.forecast_acceptance(experiment) < plain.forecast_acceptance(experiment)
