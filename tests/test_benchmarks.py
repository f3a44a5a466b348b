import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_smoke_benchmarks_run_and_match_the_documented_gate_counts():
    command = [sys.executable, "-m", "benchmarks", "--smoke"]
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    assert all(table.count("\n|") >= 3 for table in output.split("\n### ")[1:])
    counts = re.findall(r"^\| diabetes-4 \S+ \| ([^|]+) \| ([\d,]+) \| \S+x \|", output, re.M)
    documentation = (ROOT / "docs/benchmarks.md").read_text()
    assert [row for row in counts if "| {} | {} |".format(*row) not in documentation] == []
    gates = {method: int(count.replace(",", "")) for method, count in counts}
    assert 5 * gates["qlinreg, QSVT"] <= gates["PennyLane, FABLE"]
