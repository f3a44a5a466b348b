from pathlib import Path

import pandas as pd
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

ANIMALS = "Sex,Mass,Age\nM,1.5,3\nF,2.5,4\nM,3.5,6\nI,4.5,7\n"
DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)


def load_new_rows(dataset, text, **options):
    Path("new.csv").write_text(text)
    return [
        row for _, X in dataset.new_rows("new.csv", ReadOptions(**options)) for row in X.tolist()
    ]


def format_table_with_column(values):
    return "c;a;y\n" + "".join(f"{value};{i}.5;{i * i}\n" for i, value in enumerate(values))


def test_levels_match_across_formats():
    pd.DataFrame({"on": [True, False], "k": [1.0, 2.0], "y": [1, 2]}).to_parquet("train.parquet")
    dataset = open_dataset("train.parquet", options=ReadOptions(categorical=["k"]))
    assert load_new_rows(dataset, "on,k\nTRUE,2.0\n") == [[0, 1, 0, 1]]


def test_find_levels_scans_every_chunk(write_file, single_line_chunks):
    dataset = open_dataset(write_file(ANIMALS))
    assert dataset.features == ["Sex=F", "Sex=I", "Sex=M", "Mass"]
    X, _ = dataset.load()
    assert X.tolist() == [[0, 0, 1, 1.5], [1, 0, 0, 2.5], [0, 0, 1, 3.5], [0, 1, 0, 4.5]]
    assert any("'Sex' is one-hot encoded" in note for note in dataset.notes)


def test_find_levels_rejects_more_than_max_levels(write_file):
    path = write_file(format_table_with_column([f"id{i}" for i in range(257)] * 2))
    with pytest.raises(DataFileError, match=r"more than 256.*--exclude c$"):
        open_dataset(path)


def test_na_label_is_a_level_when_bad_rows_are_dropped(write_file):
    dataset = open_dataset(
        write_file(format_table_with_column(["NA"] * 1500 + ["Gravel", "Paved"])),
        options=DROP_BAD_ROWS,
    )
    assert dataset.load()[0][:, :3].sum(axis=0).tolist() == [1, 1500, 1]
    assert any("'NA' is a level" in note for note in dataset.notes)
