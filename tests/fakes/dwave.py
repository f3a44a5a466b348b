"""An offline D-Wave Leap service with small Zephyr QPUs and a hybrid solver."""

import base64
import hashlib
import json
import zlib
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from dwave.system.testing import MockDWaveSampler

from tests.fakes.transport import TOKEN, Service

ACCESS_SECONDS = 0.017
HYBRID_SECONDS = 2.99
MAX_RETAINED_PROBLEMS = 1000
RETENTION_PERIOD = timedelta(days=365)
# A reverse anneal whose anneal fraction s stays at or above this value flips no qubit.
FROZEN_ANNEAL_FRACTION = 0.9
TIMING_MODEL = {
    "version": "1.0.0",
    "typical_programming_time": 14_000,
    "default_programming_thermalization": 1_000,
    "default_annealing_time": 20,
    "readout_time_model": "pwl_linear",
    "readout_time_model_parameters": [0, 5_000, 20, 250],
    "qpu_delay_time_per_sample": 20,
    "default_readout_thermalization": 0,
    "decorrelation_max_nominal_anneal_time": 2_000,
    "decorrelation_time_range": [500, 10_000],
} | {
    f"reverse_annealing_{mode}_reinit_{stage}_time_delta": 0
    for mode in ("with", "without")
    for stage in ("prog", "delay")
}
ONLINE_STATUS = {"status": "ONLINE", "avg_load": 0.0, "description": ""}
HYBRID_SOLVER = ONLINE_STATUS | {
    "identity": {"name": "hybrid_bqm"},
    "properties": {
        "category": "hybrid",
        "version": "2.2",
        "supported_problem_types": ["bqm"],
        "parameters": {"time_limit": ""},
        "minimum_time_limit": [[1, 3.0], [1024, 3.0], [4096, 10.0]],
    },
}
NOT_FOUND = 404, {"error_code": 404, "error_msg": "it does not exist"}


@cache
def describe_qpu(name="Chip", graph_id="graph-1", broken_qubits=()):
    """Return the solver definition of a Zephyr-2 QPU."""
    mock = MockDWaveSampler(
        topology_type="zephyr", topology_shape=[2, 4], broken_nodes=broken_qubits
    )
    properties = json.loads(json.dumps(mock.properties, default=lambda array: array.tolist()))
    # The mock's own properties["parameters"] misspells fast_anneal.
    properties["parameters"] = dict.fromkeys(mock.parameters.keys() - {"label", "warnings"}, "")
    properties |= {"problem_timing_data": TIMING_MODEL, "category": "qpu"}
    properties["num_qubits"] = max(mock.nodelist) + 1
    identity = {"name": name, "version": {"graph_id": graph_id}}
    return ONLINE_STATUS | {"identity": identity, "properties": properties}


class LeapService(Service):
    """Leap's solver API. ``jobs`` maps a problem id to its status record and its answer.

    Attributes:
        solvers: The definitions of the solvers that are online.
    """

    def __init__(self):
        super().__init__()
        self.solvers = [describe_qpu(), HYBRID_SOLVER]
        self._uploads = []

    @classmethod
    def start(cls, monkeypatch):
        config_path = Path("dwave.conf").absolute()
        config_path.write_text("[defaults]\ncache_enabled = false\n")
        monkeypatch.setenv("DWAVE_CONFIG_FILE", str(config_path))
        monkeypatch.setenv("DWAVE_API_TOKEN", TOKEN)
        for api in ("API", "METADATA_API", "LEAP_API"):
            monkeypatch.setenv(f"DWAVE_{api}_ENDPOINT", "https://leap.invalid/")
        return cls().patch_transport(monkeypatch)

    def get_media_type(self, method, path):
        subtypes = {
            "solvers": ["", "solver-definition-list", "solver-definition"],
            "problems": ["problems", "problem"],
        }
        if path[0] not in subtypes:
            return "application/json"
        return f"application/vnd.dwave.sapi.{subtypes[path[0]][len(path) - 1]}+json; version=3.0.0"

    def handle_request(self, request, path):
        query = {key: values[0] for key, values in parse_qs(urlsplit(request.url).query).items()}
        retained = self._get_retained_statuses()
        match request.method, *path:
            case "GET", "solvers", "remote":
                return 200, self.solvers
            case "GET", "solvers", "remote", name:
                solvers = {solver["identity"]["name"]: solver for solver in self.solvers}
                return (200, solvers[name]) if name in solvers else NOT_FOUND
            case "GET", "problems" if "id" in query:
                statuses = [retained.get(problem_id) for problem_id in query["id"].split(",")]
                return (200, statuses) if all(statuses) else NOT_FOUND
            case "GET", "problems":
                statuses = list(retained.values())
                if "label" in query:
                    statuses = [status for status in statuses if status["label"] == query["label"]]
                return 200, statuses[: int(query.get("max_results", MAX_RETAINED_PROBLEMS))]
            case "GET", "problems", problem_id:
                if problem_id not in retained:
                    return NOT_FOUND
                return 200, retained[problem_id] | self.jobs[problem_id]
            case "POST", "problems":
                problems = json.loads(zlib.decompress(request.body))
                return 200, [self._accept_problem(problem) for problem in problems]
            case _, "bqm", "multipart", *upload_path:
                return 200, self._handle_upload(request, upload_path)
        raise AssertionError(f"no reply for {request.method} {request.url}")

    def fail_job(self, problem_id, reason):
        self.jobs[problem_id] |= {"status": "FAILED", "error_message": reason}

    def add_unrelated_problems(self, count, age=timedelta()):
        """Record ``count`` problems that another program submitted ``age`` ago."""
        for _ in range(count):
            problem = {"type": "ising", "solver": self.solvers[0]["identity"]}
            self._store_problem(problem, None, datetime.now(UTC) - age)

    def decode_bqm(self, problem):
        """Return a submitted QPU problem as a model on physical qubits."""
        properties = self._get_properties(problem)
        fields = np.frombuffer(base64.b64decode(problem["data"]["lin"]))
        couplings = np.frombuffer(base64.b64decode(problem["data"]["quad"]))
        linear = {
            qubit: field
            for qubit, field in zip(properties["qubits"], fields, strict=True)
            if not np.isnan(field)
        }
        couplers = [tuple(pair) for pair in properties["couplers"] if set(pair) <= linear.keys()]
        vartype = "SPIN" if problem["type"] == "ising" else "BINARY"
        return dimod.BQM(linear, dict(zip(couplers, couplings, strict=True)), 0, vartype)

    def _get_properties(self, problem):
        (solver,) = (solver for solver in self.solvers if solver["identity"] == problem["solver"])
        return solver["properties"]

    def _get_status(self, problem_id):
        status = {key: value for key, value in self.jobs[problem_id].items() if key != "answer"}
        # The problems in the fixtures of released runs have no submission time.
        return {"submitted_on": datetime.now(UTC).isoformat()} | status

    def _get_retained_statuses(self):
        """Return the status of each problem that Leap still stores, by id and newest first."""
        statuses = [self._get_status(problem_id) for problem_id in list(self.jobs)]
        statuses.sort(key=lambda status: status["submitted_on"], reverse=True)
        cutoff = datetime.now(UTC) - RETENTION_PERIOD
        return {
            status["id"]: status
            for status in statuses[:MAX_RETAINED_PROBLEMS]
            if datetime.fromisoformat(status["submitted_on"]) > cutoff
        }

    def _accept_problem(self, problem):
        if error := self._validate_problem(problem):
            return {"error_code": 400, "error_msg": error}
        self.submitted.append(problem)
        solve = self._run_hybrid_solver if problem["type"] == "bqm" else self._run_qpu
        problem_id = self._store_problem(problem, solve(problem), datetime.now(UTC))
        return self._get_status(problem_id) | {"status": "PENDING"}

    def _store_problem(self, problem, answer, submitted_on):
        problem_id = f"p{len(self.jobs)}"
        self.jobs[problem_id] = {key: problem.get(key) for key in ("type", "solver", "label")} | {
            "id": problem_id,
            "status": "COMPLETED",
            "submitted_on": submitted_on.isoformat(),
            "answer": answer,
        }
        return problem_id

    def _validate_problem(self, problem):
        """Return the reason why Leap rejects ``problem``, or None."""
        if problem["solver"] not in [solver["identity"] for solver in self.solvers]:
            return "unknown solver or working graph"
        if problem["type"] == "bqm":
            return None
        fields, couplings, _ = self.decode_bqm(problem).to_ising()
        if problem["params"].get("fast_anneal") and any(fields.values()):
            return "fast_anneal requires h = 0"
        if problem["params"].get("auto_scale", True):
            return None
        coupling_sums = [
            sum(coupling for coupler, coupling in couplings.items() if qubit in coupler)
            for qubit in fields
        ]
        properties = self._get_properties(problem)
        for name, values in [
            ("h_range", fields.values()),
            ("extended_j_range", couplings.values()),
            ("per_qubit_coupling_range", coupling_sums),
        ]:
            lower, upper = properties.get(name, (-np.inf, np.inf))
            if not all(lower <= value <= upper for value in values):
                return f"a value is outside {name}"
        return None

    def _run_qpu(self, problem):
        parameters = problem["params"]
        bqm = self.decode_bqm(problem)
        read_count = parameters.get("num_reads", 1)
        schedule = parameters.get("anneal_schedule", [[0, 0]])
        if min(fraction for _, fraction in schedule) >= FROZEN_ANNEAL_FRACTION:
            state = {qubit: parameters["initial_state"][qubit] for qubit in bqm.variables}
            samples = dimod.SampleSet.from_samples_bqm([state] * read_count, bqm)
        else:
            samples = SimulatedAnnealingSampler().sample(
                bqm, num_reads=read_count, num_sweeps=100, seed=0
            )
        answer = {
            "format": "qp",
            "num_variables": max(samples.variables) + 1,
            "active_variables": encode_array(list(samples.variables), "<i4"),
            "timing": {"qpu_access_time": ACCESS_SECONDS * 1e6},
        }
        default_mode = "raw" if "initial_state" in parameters else "histogram"
        if parameters.get("answer_mode", default_mode) == "histogram":
            samples = samples.aggregate()
            answer["num_occurrences"] = encode_array(samples.record.num_occurrences, "<i4")
        return answer | {
            "energies": encode_array(samples.record.energy, "<f8"),
            "solutions": encode_array(np.packbits(samples.record.sample > 0, axis=1), "u1"),
        }

    def _run_hybrid_solver(self, problem):
        bqm = dimod.BQM.from_file(self._uploads[int(problem["data"]["data"])])
        optimum = dimod.ExactSolver().sample(bqm).truncate(1)
        optimum.info["charge_time"] = HYBRID_SECONDS * 1e6
        return {"format": "bq", "data": optimum.to_serializable()}

    def _handle_upload(self, request, path):
        match path:
            case []:
                self._uploads.append(b"")
                return {"id": str(len(self._uploads) - 1)}
            case upload_id, "part", _:
                self._uploads[int(upload_id)] = request.body.read()
            case upload_id, "status":
                data = self._uploads[int(upload_id)]
                part = {"part_number": 1, "checksum": hashlib.md5(data).hexdigest()}
                return {"status": "UPLOAD_IN_PROGRESS", "parts": [part] if data else []}
        return {}


def encode_array(array, dtype):
    return base64.b64encode(np.asarray(array, dtype).tobytes()).decode()
