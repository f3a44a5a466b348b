import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys
from qlinreg.cli import main
sys.argv[1:] = ["compare", "data.csv", "--method", "qsvt", "--rounds", "1"]
try:
    main()
finally:
    unused = {"matplotlib", "numpy.f2py.crackfortran", "scipy.stats", "sklearn.model_selection"}
    print(unused & set(sys.modules))
    import numpy.testing
    print(numpy.testing.assert_equal.__name__)
"""


def test_command_defers_the_modules_that_it_does_not_use():
    Path("data.csv").write_text("a,b,y\n1,0,2\n0,1,3\n1,1,4\n2,1,8\n")
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert "circuits executed" in output
    assert output.splitlines()[-2:] == ["set()", "assert_equal"]


def test_command_escapes_names_that_standard_output_cannot_encode(monkeypatch):
    Path("data.csv").write_text("a,Δb,y\n1,0,2\n0,1,3\n1,1,4\n2,1,8\n", encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # A redirected stream on Windows.
    command = [sys.executable, "-c", "from qlinreg.cli import main; main()", "compare", "data.csv"]
    output = subprocess.check_output([*command, "--method", "pseudo-inverse"])
    assert rb"\u0394b" in output


def test_command_writes_to_a_standard_output_that_is_not_a_file():
    program = (
        "import io, sys; from qlinreg.cli import main; sys.stdout = stream = io.StringIO()\n"
        "try: main()\n"
        "finally: sys.__stdout__.write(stream.getvalue())"
    )
    output = subprocess.check_output([sys.executable, "-c", program, "--version"], text=True)
    assert output.startswith("qlinreg ")
