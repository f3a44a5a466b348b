"""A fake IBM Quantum service, with a device for each calibration snapshot in its client."""

import copy
import json
import zlib
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import qiskit_ibm_runtime
from ibm_cloud_sdk_core import IAMTokenManager
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import models
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.accounts import AccountManager
from qiskit_ibm_runtime.accounts.account import Account
from qiskit_ibm_runtime.api import client_parameters
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models.simulator import SimulatorOptions
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

from tests.fakes.transport import TOKEN, Service

URL = "https://quantum.invalid"
INSTANCE = "crn:v1:bluemix:public:quantum-computing:us-east:a/account:instance::"
SNAPSHOTS = Path(qiskit_ibm_runtime.__file__).parent / "fake_provider" / "backends"
CHARGE_SECONDS = 3
MAX_JOBS_PER_MINUTE = 5
TIME_LIMIT_CODE = 1305


class IBMService(Service):
    """The Qiskit Runtime API. Each entry of ``jobs`` has a ``record`` and a ``result``.

    Attributes:
        error_scale: Multiplies the gate errors of every device, to simulate a recalibration.
        execute: Returns a program's bits: :func:`sample_random_bits`, or :func:`simulate_program`
            in a test that checks the results.
        fractional: Whether every device has ``rx`` and ``rzz``, with lower errors than its other
            gates.
        usage: The response body for the instance's quota usage.
        clock: The simulated time in seconds, which only ``time.sleep`` advances.
    """

    def __init__(self):
        super().__init__()
        self.error_scale = 1.0
        self.execute = sample_random_bits
        self.usage = {}
        self.fractional = False
        self.clock = 0.0
        self._submission_times = []

    @classmethod
    def start(cls, monkeypatch):
        account = Account.create_account("ibm_quantum_platform", TOKEN, URL, INSTANCE)
        instance = {"crn": INSTANCE, "name": "a", "plan": "open", "tags": [], "pricing_type": ""}
        monkeypatch.setenv("IAM_URL", URL)
        monkeypatch.setenv("USAGE_DATA_OPT_OUT", "True")  # Otherwise each request walks the stack.
        monkeypatch.setattr(AccountManager, "get", lambda *_, **__: account)
        monkeypatch.setattr(Account, "list_instances", lambda _: [instance])
        monkeypatch.setattr(IAMTokenManager, "get_token", lambda _: TOKEN)
        monkeypatch.setattr(client_parameters, "default_runtime_url_resolver", lambda *_: URL)
        service = cls()
        monkeypatch.setattr(
            "qlinreg.backends.ibm.client.time", SimpleNamespace(sleep=service._advance_clock)
        )
        return service.patch_transport(monkeypatch)

    def _advance_clock(self, seconds):
        self.clock += seconds

    def handle_request(self, request, path):
        match request.method, *path:
            case "GET", "backends":
                return 200, {"devices": [{"name": f"ibm_{s.name}"} for s in SNAPSHOTS.iterdir()]}
            case "GET", "backends", _, "status":
                return 200, {"state": True, "status": "active", "length_queue": 0}
            case "GET", "backends", name, part:
                return 200, _load_snapshot(name, part, self.error_scale, self.fractional)
            case "GET", "instances", "usage":
                return 200, self.usage
            case "POST", "sessions":
                return 200, {"id": f"session{self.requests.count('POST sessions')}"}
            case "PATCH", "sessions", _:
                return 204, ""
            case "POST", "jobs" if self._count_recent_submissions() >= MAX_JOBS_PER_MINUTE:
                return 429, {"errors": [{"message": "too many requests"}]}
            case "POST", "jobs":
                return 200, self._accept_job(json.loads(request.body))
            case "GET", "jobs":
                tags = set(parse_qs(urlsplit(request.url).query)["tags"])
                records = [job["record"] for job in self.jobs.values()]
                matches = [record for record in records if tags <= set(record["tags"] or [])]
                return 200, {"jobs": matches, "count": len(matches)}
            case "GET", "jobs", job_id, *_ if job_id not in self.jobs:
                return 404, {"errors": [{"message": "no such job"}]}
            case "GET", "jobs", job_id:
                return 200, self.jobs[job_id]["record"]
            case "GET", "jobs", job_id, "results":
                return 200, self.jobs[job_id]["result"]
            case "GET", "jobs", _, "metrics":
                usage = {"status": "complete", "qpu_charge_time_seconds": CHARGE_SECONDS}
                return 200, {"usage": usage}
        raise AssertionError(f"no route for {request.method} {request.url}")

    def fail_job(self, job_id, reason, code=None):
        """End a job without a result. The service reports a time limit as a cancellation."""
        status = "Cancelled" if code == TIME_LIMIT_CODE else "Failed"
        state = {"status": status, "reason": reason, "reason_code": code}
        self.jobs[job_id]["record"]["state"] = state

    def _count_recent_submissions(self):
        return sum(time > self.clock - 60 for time in self._submission_times)

    def _accept_job(self, job):
        self.submitted.append(job)
        self._submission_times.append(self.clock)
        record = {
            "id": f"job{len(self.jobs)}",
            "backend": job["backend"],
            "tags": job.get("tags"),
            "program": {"id": job["program_id"]},
            "state": {"status": "Completed"},
        }
        self.jobs[record["id"]] = {"record": record, "result": self._create_result(job)}
        return record

    def _create_result(self, job):
        quantum_program = job["params"]["quantum_program"]
        items = [
            models.QuantumProgramResultItemModel(
                results={
                    name: CompressedTensorModel.from_numpy(np.asarray(bits))
                    for name, bits in item.items()
                },
                metadata=models.ItemMetadataModel(),
            )
            for item in self.execute(decode_program(job))
        ]
        return models.QuantumProgramResultModel(
            data=items,
            metadata=models.MetadataModel(chunk_timing=[]),
            passthrough_data=quantum_program["passthrough_data"],
            semantic_role=quantum_program["semantic_role"],
        ).model_dump_json()


def decode_program(job):
    decode = QUANTUM_PROGRAM_PARAMS_CONVERTERS["v2.0"].decoder
    return decode(models.ParamsModel.model_validate(job["params"]))[0]


def count_shots(job):
    """Return the shots that a submitted job executes, over its circuits and randomisations."""
    program = decode_program(job)
    return program.shots * sum(item.size() for item in program.items)


def get_job_options(job):
    return job["params"]["quantum_program"]["passthrough_data"]["post_processor"]["options"]


def sample_random_bits(program):
    """Yield random bits for each item of ``program``, seeded by its index and its angles."""
    for index, item in enumerate(program.items):
        twirled = hasattr(item, "samplex")
        angles = (
            item.samplex_arguments.get("parameter_values") if twirled else item.circuit_arguments
        )
        rng = np.random.default_rng(
            [index, zlib.crc32(np.round(angles if angles is not None else 0, 6).tobytes())]
        )
        bits = {
            register.name: rng.random((*item.shape, program.shots, register.size)) < 0.5
            for register in item.circuit.cregs
        }
        flips = {
            f"measurement_flips.{name}": np.zeros_like(register_bits[..., :1, :])
            for name, register_bits in bits.items()
        }
        yield bits | flips if twirled else bits


def simulate_program(program):
    """Simulate without noise. Use a small device: dynamical decoupling acts on every qubit."""
    for item in program.items:
        if hasattr(item, "samplex"):
            item.samplex.finalize()
    return run_quantum_program(AerSimulator(), program, SimulatorOptions(seed_simulator=0))


@cache
def _load_snapshot(name, part, error_scale, fractional):
    pattern = "conf_*.json" if part == "configuration" else "props_*.json"
    (file,) = (SNAPSHOTS / name.removeprefix("ibm_")).glob(pattern)
    snapshot = json.loads(file.read_text()) | {"backend_name": name}
    for gate in snapshot["gates"] if part == "properties" else ():
        for parameter in gate["parameters"]:
            if parameter["name"] == "gate_error" and parameter["value"] < 1:
                parameter["value"] *= error_scale
    if fractional:
        _add_fractional_gates(snapshot)
    return json.dumps(snapshot)


def _add_fractional_gates(snapshot):
    """Add ``rx`` and ``rzz`` as copies of ``sx`` and ``cx``, with half of their error."""
    fractional_names = {"sx": "rx", "cx": "rzz"}
    for key in {"basis_gates", "supported_instructions"} & snapshot.keys():
        snapshot[key] += fractional_names.values()
    for gate in copy.deepcopy(snapshot["gates"]):
        if gate["name"] in fractional_names:  # Only a configuration's gates have these names.
            snapshot["gates"].append(
                gate | {"name": fractional_names[gate["name"]], "parameters": ["theta"]}
            )
        elif gate.get("gate") in fractional_names:
            gate["parameters"][0]["value"] /= 2
            snapshot["gates"].append(gate | {"gate": fractional_names[gate["gate"]]})
