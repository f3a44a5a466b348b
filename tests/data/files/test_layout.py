import pytest

from qlinreg.data.files import open_dataset
from qlinreg.errors import DataFileError

CLEAN_TEXT = "a,b,y\n1.5,2,3\n4,-5.25,6\n7,8,9.5\n"
BODY = CLEAN_TEXT.partition("\n")[2]
EXPECTED_X = [[1.5, 2], [4, -5.25], [7, 8]]
EXPECTED_Y = [3, 6, 9.5]


@pytest.mark.parametrize(
    "text", [BODY, BODY.replace(",", "  "), BODY.replace(",", ";").replace(".", ","), "T\n" + BODY]
)
def test_detect_layout_numbers_columns_without_header(write_file, text):
    dataset = open_dataset(write_file(text))
    assert (dataset.features, dataset.target) == (["col1", "col2"], "col3")
    assert [part.tolist() for part in dataset.load()] == [EXPECTED_X, EXPECTED_Y]


@pytest.mark.parametrize("header", ["site,2019,2020", "site,2019,sales", "site,2020,2019"])
def test_detect_layout_reads_years_beside_a_name_as_header(write_file, header):
    dataset = open_dataset(write_file(header + "\nA,1,2\nA,3,4\nB,5,6\n"))
    assert dataset.features == ["site=A", "site=B", header.split(",")[1]]
    assert dataset.load()[1].tolist() == [2, 4, 6]


def test_detect_layout_reads_year_above_years_as_data(write_file):
    dataset = open_dataset(write_file("C,2019,2001\nA,2020,2002\nA,2021,2004\nB,2022,2006\n"))
    assert dataset.load()[1].tolist() == [2001, 2002, 2004, 2006]


def test_short_header_does_not_shift_columns(fixture_directory):
    with pytest.raises(DataFileError, match=r"3 names.*4 fields.*decimal commas"):
        open_dataset(fixture_directory / "short_header.csv")


@pytest.mark.parametrize(
    "text",
    [
        "a b\n35 8 94\n56 4 12\n",
        "id a\n1 8 94\n2 4 12\n",
        "city,y\nBern,94,5\nOslo,12,5\n",
        '"name","a"\n"Ann",8.5,94\n"Bob",4.5,12\n',
        '"a","b"\n"35","8","94"\n"56","4","12"\n',
        "day\ta\n2024-01-01\t8\t94\n2024-01-02\t4\t12\n",
    ],
)
def test_short_header_is_rejected_if_row_names_are_ambiguous(write_file, text):
    with pytest.raises(DataFileError, match=r"2 names.*3 fields"):
        open_dataset(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        '"a","y"\n"35",8,94\n"7",4,12\n',
        '"a","y"\n"Fiat 128",8,94\n"Saab",4,12\n',
        "a\ty\n1\t8\t94\n2\t4\t12\n",
        "a y\nFiat 8 94\nSaab 4 12\n",
        "a,y\n0,8.0,94\n1,4.0,12\n",
    ],
)
def test_short_header_is_accepted_above_row_names(write_file, text):
    dataset = open_dataset(write_file(text))
    assert dataset.features == ["a"]
    assert [part.tolist() for part in dataset.load()] == [[[8], [4]], [94, 12]]
