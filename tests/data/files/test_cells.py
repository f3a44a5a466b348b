from pathlib import Path

import numpy as np
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

DECIMAL_COMMA_TEXT = "x;y\n500;5,5\n700;7,5\n900;9,5\n"


def open_text(text, name="train.csv", **options):
    Path(name).write_text(text)
    return open_dataset(name, options=ReadOptions(**options))


def load_new_rows(dataset, text, **options):
    Path("new.csv").write_text(text)
    return [
        row for _, X in dataset.new_rows("new.csv", ReadOptions(**options)) for row in X.tolist()
    ]


def test_decimal_mark_is_not_guessed_from_a_thousands_point():
    text = "x;y\n500;5\n900;9\n1.500;15\n"
    with pytest.raises(DataFileError, match=r"'1\.500'.*--decimal"):
        open_text(text).load()
    assert open_text(text, decimal=",").load()[0][2] == 1500
    assert open_text(text + "0.25;1\n").load()[0][2] == 1.5
    with pytest.raises(DataFileError, match=r"'1\.500'.*--decimal"):
        load_new_rows(open_text(DECIMAL_COMMA_TEXT), "x\tid\n1.500\ta\n")


@pytest.mark.parametrize("decimal", [".", ","])
def test_parse_numbers_round_trips_doubles(write_file, decimal):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(500, 3)) * 10.0 ** rng.integers(-300, 300, (500, 3))
    text = "\n".join(";".join(map(repr, row)) for row in table.tolist()).replace(".", decimal)
    assert np.array_equal(np.column_stack(open_dataset(write_file(text)).load()), table)


def test_parse_labels_strips_nul_padding(write_file):
    assert open_dataset(write_file("k,y\nu\0,1\nv,2\nu,3\nv,5\n")).features == ["k=u", "k=v"]
