import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

pytestmark = pytest.mark.usefixtures("chunking")
FIRST_TABLE = "a,b,y\n1,2,3\n4,5,7\n2,8,1\n6,1,9\n3,3,4\n7,2,2\n"
DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)


@pytest.mark.parametrize("drop_bad_rows", [False, True])
def test_second_table_is_never_pooled(fixture_directory, drop_bad_rows):
    path = fixture_directory / "second_table.csv"
    with pytest.raises(DataFileError, match=r"row 28 .* second table.*--skip-rows 27"):
        open_dataset(path, options=ReadOptions(drop_bad_rows=drop_bad_rows)).load()
    _, y = open_dataset(path, options=ReadOptions(skip_rows=27)).load()
    assert y.tolist() == [1900.5, 2300.5, 2100.5]


@pytest.mark.parametrize(
    "header", ["\na,b,y", "Yearly\na,b,y", "b,a,y", "p,q,r", "\np,q", "\np,q,r,s", "\nT\np,2020,r"]
)
def test_second_table_is_detected_under_any_header(write_file, header):
    with pytest.raises(DataFileError, match="second table"):
        open_dataset(write_file(f"{FIRST_TABLE}{header}\n10,20,30\n"), options=DROP_BAD_ROWS).load()


@pytest.mark.parametrize(
    "row", ["a,b,y", "NA,n/a,?", "none,none,none", "\nPage 2", "# checked, twice, today"]
)
def test_other_text_row_is_an_ordinary_bad_row(write_file, row):
    _, y = open_dataset(write_file(f"{FIRST_TABLE}{row}\n10,20,30\n"), options=DROP_BAD_ROWS).load()
    assert y.tolist() == [3, 7, 1, 9, 4, 2, 30]


def test_footnote_is_not_a_second_table(write_file):
    _, y = open_dataset(
        write_file(FIRST_TABLE + "\nSource,survey,Oslo\n"), options=DROP_BAD_ROWS
    ).load()
    assert len(y) == 6
