import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)


def format_table_with_column(values):
    return "c;a;y\n" + "".join(f"{value};{i}.5;{i * i}\n" for i, value in enumerate(values))


@pytest.mark.parametrize(
    "labels",
    [
        ["18-24", "25-34"],
        ["1st", "2nd"],
        ["None", "Some"],
        ["May", "October"],
        ["1Fam", "2Fam"],
        ["1.5Fin", "1Story"],
        ["EU", "NA"],
    ],
)
def test_infer_types_accepts_labels_that_resemble_values(write_file, labels):
    dataset = open_dataset(write_file(format_table_with_column(labels * 2)))
    assert dataset.features == [*(f"c={label}" for label in labels), "a"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["2024-01-05", "2024-01-06"] * 2, "row 2, column 'c'.*date"),
        (["5 Jan 2024", "6 Jan 2024"] * 2, "row 2, column 'c'.*date"),
        (["5 kg", "6 kg"] * 2, "'5 kg', which is not a plain number"),
        (["5%", "6%"] * 2, "'5%', which is not a plain number"),
        (["few", "many", "3"] * 2, "'few', which is not a plain number"),
        (["ann", "bob", "cy", "di"], "identifier"),
        (["AA", "Aa"] * 2, "'AA' and 'Aa'"),
        (["EU", "N/A"] * 2, "'N/A', which marks a missing value"),
        (["5kg", "6kg"] * 2, "'5kg', which is not a plain number"),
    ],
)
def test_ambiguous_labels_require_categorical_option(write_file, labels, message):
    path = write_file(format_table_with_column(labels))
    with pytest.raises(DataFileError, match=message + ".*--categorical"):
        open_dataset(path)
    dataset = open_dataset(path, options=ReadOptions(categorical=["C"]))
    assert dataset.features == [*(f"c={label}" for label in sorted(set(labels))), "a"]


def test_find_data_columns_keeps_column_that_starts_empty(write_file, single_line_chunks):
    dataset = open_dataset(
        write_file(format_table_with_column(["", "", "", 7, 8])), options=DROP_BAD_ROWS
    )
    assert dataset.load()[0].tolist() == [[7, 3.5], [8, 4.5]]
