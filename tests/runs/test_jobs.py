"""The stored form of a job's record."""

from qlinreg.runs import JobRecord


def test_job_record_has_fixed_json_keys():
    data = {"token": "t", "id": "job0", "context": [1], "failure_count": 1, "bisected": True}
    data["charged_seconds"] = 3.0
    record = JobRecord("t", "job0", [1], failure_count=1, bisected=True, charged_seconds=3.0)
    assert record.to_json() == data
    assert JobRecord.from_json(data) == record
