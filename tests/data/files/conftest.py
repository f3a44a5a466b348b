from pathlib import Path

import pytest


@pytest.fixture
def fixture_directory():
    """Return the directory of sample files with known weights.

    In them, sales = 100 + 2 ads + 5 staff, or pay = 2 (first numeric feature) + 3 hours.
    """
    return Path(__file__).parent / "faults"


@pytest.fixture
def write_file(tmp_path):
    def write_file(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write_file


@pytest.fixture
def single_line_chunks(monkeypatch):
    """Put a chunk boundary after every line of a text file."""
    monkeypatch.setattr("qlinreg.data.files.delimited.get_chunk_size", lambda column_count: 1)


@pytest.fixture(params=["one chunk", "single-line chunks"])
def chunking(request):
    """Run a test with and without chunk boundaries between lines."""
    if request.param == "single-line chunks":
        request.getfixturevalue("single_line_chunks")
