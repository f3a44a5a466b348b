"""One prediction on a noisy device: zero-noise extrapolation against qlinreg's rescaling."""

from qiskit.transpiler import generate_preset_pass_manager
from qiskit_ibm_runtime import Estimator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.datasets import load_iris

from qlinreg import PseudoinverseRegressor, QSVTRegressor

device = FakeManilaV2()
iris = load_iris().data
X = iris[:, [0, 2]]
y = iris[:, 3]
x = iris[:1, [0, 2]]
model = QSVTRegressor(backend=device, rounds=1, shots=20_000, random_state=0).fit(X, y)
circuit, observable = model.observable(x)
circuit = generate_preset_pass_manager(2, device, seed_transpiler=0).run(circuit)
pub = circuit, observable.apply_layout(circuit.layout)

values = {"least squares": PseudoinverseRegressor().fit(X, y).predict(x)[0]}
for name, level in [("unmitigated", 0), ("extrapolated", 2)]:
    options = {"resilience_level": level, "simulator": {"seed_simulator": 0}}
    job = Estimator(mode=device, options=options).run([pub], precision=0.01)
    values[name] = float(job.result()[0].data.evs)
# `estimate` measures the signal attenuation (damping), and rescales the prediction to correct it.
values["damping corrected"] = model.estimate(x).value[0]
for name, value in values.items():
    print(f"{name}: {value:.3f}")
