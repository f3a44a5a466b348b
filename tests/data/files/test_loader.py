import gc
import gzip
import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qlinreg.data.files import open_dataset
from qlinreg.errors import DataFileError

FRAME = pd.DataFrame({"a": [1.5, 0, 4], "b": [2.0, 3, 0], "y": [3.0, 6, 9.5]})
ARFF = (
    "% Plots\n@relation r\n@attribute a numeric\n@attribute b real\n@attribute y numeric\n@data\n"
)
WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "xlsx": lambda path: FRAME.to_excel(path, index=False),
    "parquet": FRAME.to_parquet,
    "dta": lambda path: FRAME.to_stata(path, write_index=False),
    "arff": lambda path: path.write_text(ARFF + FRAME.to_csv(index=False, header=False)),
    "svm": lambda path: path.write_text("3 1:1.5 2:2\n6 2:3\n9.5 1:4\n"),
}


def write_zip(members):
    with zipfile.ZipFile("packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path("packed.zip")


def write_gzip(name, content):
    Path(f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
    return Path(f"{name}.gz")


@pytest.mark.parametrize("compression", ["none", "gz", "zip"])
@pytest.mark.parametrize("suffix", WRITERS)
def test_open_table_gives_same_table_for_every_format(suffix, compression):
    WRITERS[suffix](path := Path(f"data.{suffix}"))
    if compression == "gz":
        path = write_gzip(path.name, path.read_bytes())
    if compression == "zip":
        path = write_zip({"in/": "", f"in/{path}": path.read_bytes(), f"__MACOSX/._{path}": "x"})
    assert np.array_equal(np.column_stack(open_dataset(path).load()), FRAME)


@pytest.mark.parametrize("name", ["windows.csv", "unicode.txt", "sales.csv.gz", "sales.zip"])
def test_open_table_reads_windows_files_and_archives(fixture_directory, name):
    dataset = open_dataset(fixture_directory / name)
    X, y = dataset.load()
    assert dataset.features == ["ads" if "sales" in name else "Temp °C", "staff"]
    np.testing.assert_allclose(np.linalg.lstsq(np.c_[X, np.ones(24)], y)[0], [2, 5, 100])


def test_open_table_rejects_archive_of_several_files():
    with pytest.raises(DataFileError, match=r"2 files \('train', 'test'\)"):
        open_dataset(write_zip({"train": "a,y\n1,2\n", "test": "a,y\n3,4\n"}))


@pytest.mark.parametrize("compress", [write_gzip, lambda name, content: write_zip({name: content})])
def test_open_table_rejects_oversized_archive_and_deletes_its_copy(compress, monkeypatch, tmp_path):
    (temporary_directory := tmp_path / "temporary_directory").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    with pytest.raises(DataFileError, match="unpacks to over 16 MB"):
        open_dataset(compress("huge", b"1,2\n" * 10_000_000))
    gc.collect()
    assert list(temporary_directory.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("truncated.gz", gzip.compress(b"a,y\n1,2\n3,4\n", mtime=0)[:-9], "cannot be read"),
        ("truncated.dta", b"<stata_dta><header>", "as Stata"),
        ("truncated.arff", b"@relation r\n@attribute a", "as ARFF"),
        ("unsorted", b"1 1:2 3:4\n2 2:1 1:1\n", "as LIBSVM"),
        ("wide", b"1 1:2 900000000:4\n", "columns, and the maximum is 100,000"),
        ("long.csv", b"1," * 300_000, "columns, and the maximum is 100,000"),
        ("image.png", b"\x89PNG\0\0\0", "not .* text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_open_table_rejects_corrupt_files(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(DataFileError, match=message):
        open_dataset(name)


def test_open_table_does_not_read_times_as_libsvm(write_file):
    with pytest.raises(DataFileError, match="date or a time"):
        open_dataset(write_file("5 10:30\n6 11:45\n"))


def test_open_table_copies_standard_input_and_deletes_the_copy(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a,y\n1,2\n3,5\n")))
    dataset = open_dataset("-")
    assert dataset.load()[1].tolist() == dataset.load()[1].tolist() == [2, 5]
    del dataset
    gc.collect()
    assert list(tmp_path.iterdir()) == []


def test_open_table_prefers_file_to_built_in_name(write_file, monkeypatch):
    monkeypatch.chdir(write_file("a,y\n1,2\n3,5\n", "iris").parent)
    assert open_dataset("iris").features == ["a"]


def test_open_table_rejects_unreadable_sources(tmp_path, write_file):
    cases = {
        tmp_path / "absent.csv": "no such file",
        tmp_path: "cannot be read",
        write_file("PAR1 and no more", "truncated.parquet"): "cannot be read as Parquet",
    }
    for path, message in cases.items():
        with pytest.raises(DataFileError, match=message):
            open_dataset(path)
