import numpy as np
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

HEADER = "@relation r\n@attribute a integer\n@attribute k {u,'v, w'}\n@attribute y real\n@data\n"
DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)


def test_read_arff_loads_quoted_labels_and_skips_string_identifier(fixture_directory):
    dataset = open_dataset(fixture_directory / "quoted_labels.arff")
    X, y = dataset.load()
    assert dataset.features == ["age", "hours", "city=Bern", "city=St Gallen", "city=Zürich"]
    np.testing.assert_allclose(X[:, :2] @ [2, 3], y)
    assert "Column 1 ('id') is an index, so it is not a feature." in dataset.notes


@pytest.mark.parametrize(
    "body",
    [
        "0,u,5\n2.5,'v, w',7\n",
        '0 , u , 5 % first\n% comment\n\n2.5, "v, w", 7,\n',
        "0\tu\t5\n2.5\t'v, w'\t7\n",
        "{2 5}\n{0 2.5, 1 'v, w', 2 7}\n",
        "0,u,5,{1}\n2.5,'v, w',7\n",
        "{2 5}, {3}\n2.5,'v, w',7, {3}\n",
    ],
)
def test_read_arff_gives_same_table_for_every_syntax(write_file, body):
    X, y = open_dataset(write_file(HEADER + body)).load()
    assert X.tolist() == [[0, 1, 0], [2.5, 0, 1]]
    assert y.tolist() == [5, 7]


@pytest.mark.parametrize("instance", ["2,u,7,{5}", "2,u,7 {5}", "{0 2, 2 7}, {5}"])
def test_read_arff_rejects_unequal_instance_weights(write_file, instance):
    with pytest.raises(DataFileError, match=r"row 2 has the instance weight 5.*sample_weight"):
        open_dataset(write_file(f"{HEADER}1,u,5\n{instance}\n"), options=DROP_BAD_ROWS)


@pytest.mark.parametrize("instance", ["2,u,7,9", "2,u", "{0 2, 3 7}", "{0 2, x}"])
def test_read_arff_treats_wrong_field_count_as_bad_row(write_file, instance):
    path = write_file(f"{HEADER}1,u,5\n{instance}\n3,u,8\n")
    with pytest.raises(DataFileError, match="row 2 does not have the table's 3 fields"):
        open_dataset(path).load()
    assert open_dataset(path, options=DROP_BAD_ROWS).load()[1].tolist() == [5, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,x,5\n", "row 1, column 'k' holds 'x'.*nominal @attribute"),
        (HEADER + "one,u,5\n", "row 1, column 'a' holds 'one'.*integer"),
        (HEADER.replace("real", "relational"), "unsupported type 'relational'"),
    ],
)
def test_read_arff_names_invalid_value_or_type(write_file, text, message):
    with pytest.raises(DataFileError, match=message):
        open_dataset(write_file(text))


def test_read_arff_encodes_numeric_nominal_values(write_file):
    header = "@relation r\n@attribute k {1,2}\n@attribute y numeric\n@data\n"
    dataset = open_dataset(write_file(header + "1,5\n?,6\n2,7\n2,?\n"), options=DROP_BAD_ROWS)
    assert dataset.features == ["k=1", "k=2"]
    assert [part.tolist() for part in dataset.load()] == [[[1, 0], [0, 1]], [5, 7]]


def test_read_arff_does_not_read_a_date_of_digits_as_a_number(write_file):
    header = "@relation r\n@attribute day date yyyyMMdd\n@attribute y real\n@data\n"
    with pytest.raises(DataFileError, match=r"'19990131 \(date\)'.*--exclude day"):
        open_dataset(write_file(header + "19990131,5\n19990201,7\n"))
