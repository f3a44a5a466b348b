import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

CLEAN_TEXT = "a,b,y\n1.5,2,3\n4,-5.25,6\n7,8,9.5\n"
BODY = CLEAN_TEXT.partition("\n")[2]
EXPECTED_X = [[1.5, 2], [4, -5.25], [7, 8]]
EXPECTED_Y = [3, 6, 9.5]
DIALECTS = {
    "commas": CLEAN_TEXT,
    "semicolons": CLEAN_TEXT.replace(",", ";"),
    "tabs": CLEAN_TEXT.replace(",", "\t"),
    "bars": CLEAN_TEXT.replace(",", "|"),
    "aligned": "  a     b    y\n1.5     2    3\n  4 -5.25\t6\n  7     8  9.5  \n",
    "padded": CLEAN_TEXT.replace(",", " , "),
    "padded quotes": '"a", "b", "y"\n"1.5", "2", "3"\n4, -5.25, 6\n7, 8, 9.5\n',
    "windows": "\ufeff" + CLEAN_TEXT.replace("\n", "\r\n"),
    "carriage returns": CLEAN_TEXT.replace("\n", "\r"),
    "no last line end": CLEAN_TEXT.rstrip(),
    "decimal commas": CLEAN_TEXT.replace(",", ";").replace(".", ","),
    "aligned decimal commas": CLEAN_TEXT.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'a,b,y\n"1,5",2,3\n4,"-5,25",6\n7,8,"9,5"\n',
    "typeset minus": CLEAN_TEXT.replace("-", "\u2212"),
    "title": "Trial 7, second run\n\n" + CLEAN_TEXT,
    "padded title": "Trial 7,,\n,,\n" + CLEAN_TEXT,
    "title over aligned": "The results of the trial\n" + CLEAN_TEXT.replace(",", " "),
    "metadata": "Samples,3\nSite,Oslo\n" + CLEAN_TEXT,
    "comments": "# made on Monday, by me, at home\n" + CLEAN_TEXT,
    "numpy header": "# a b y\n" + BODY.replace(",", " "),
    "empty rows": CLEAN_TEXT.replace("\n", "\n\n  \n,,\n"),
    "empty columns": ",a,,b,y,\n,1.5,,2,3,\n,4,,-5.25,6,\n,7,,8,9.5,\n",
    "separator ends the rows": "a,b,y\n" + BODY.replace("\n", ",\n"),
    "index": ",a,b,y\n0,1.5,2,3\n1,4,-5.25,6\n2,7,8,9.5\n",
    "index saved twice": ",Unnamed: 0,a,b,y\n0,0,1.5,2,3\n1,1,4,-5.25,6\n2,2,7,8,9.5\n",
    "R": '"a" "b" "y"\n"Fiat 128" 1.5 2 3\n"Saab" 4 -5.25 6\n"Audi" 7 8 9.5\n',
}


@pytest.mark.parametrize("variant", DIALECTS)
@pytest.mark.parametrize("is_chunked", [False, True])
def test_read_delimited_gives_same_table_for_every_dialect(
    write_file, request, variant, is_chunked
):
    if is_chunked:
        request.getfixturevalue("single_line_chunks")
    dataset = open_dataset(write_file(DIALECTS[variant]))
    assert (dataset.features, dataset.target) == (["a", "b"], "y")
    assert [part.tolist() for part in dataset.load()] == [EXPECTED_X, EXPECTED_Y]


@pytest.mark.parametrize(
    ("variant", "note"),
    [
        ("title", "Skipped title rows above the table: 1."),
        ("decimal commas", "Commas in numbers were read as decimal commas."),
        ("empty columns", "Ignored empty columns: 'col1', 'col3', 'col6'."),
        ("empty rows", "Ignored empty rows (12): 2, 3, 4, 6, 7, 8, 10, 11, 12, 14 and 2 more."),
        ("R", "Column 1 ('col1') is an index, so it is not a feature."),
    ],
)
def test_read_delimited_notes_an_adjustment_once(write_file, variant, note):
    dataset = open_dataset(write_file(DIALECTS[variant]))
    dataset.load()
    dataset.load()
    assert dataset.notes.count(note) == 1


@pytest.mark.parametrize(
    ("text", "options", "first_row"),
    [
        ('a,y\n"1,234",1\n"12,345.5",2\n', {"decimal": "."}, [1234, 1]),
        ("a;y\n1,234;1\n2,345;2\n", {"decimal": ","}, [1.234, 1]),
        ("a;y\n1.234,5;1\n2 345;2\n", {"decimal": ","}, [1234.5, 1]),
        ("a:y\n5:1\n6:2\n", {"separator": ":"}, [5, 1]),
        ("a\ty\n5\t1\n6\t2\n", {"separator": "tab"}, [5, 1]),
        ("9,9\na,y\n5,1\n6,2\n", {"skip_rows": 1}, [5, 1]),
        ("0,1\n0.5,1\n6,2\n", {"header": True}, [0.5, 1]),
        ("0,1\n0.5,1\n6,2\n", {"header": False}, [0, 1]),
    ],
)
def test_read_options_resolve_ambiguous_text(write_file, text, options, first_row):
    X, y = open_dataset(write_file(text), options=ReadOptions(**options)).load()
    assert [*X[0], y[0]] == first_row


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n , \n", "is empty"),
        ("a,b,y\n", "no rows of data"),
        ("y\n1\n2\n", "at least one feature"),
        ("a;y\n1,234;1\n2,345;2\n", "row 2, column 'a' holds '1,234'.*--decimal"),
        ("a;y\n1,5;1\n2.5;2\n3.5;3\n", "row 2, column 'a' holds '1,5'.*--decimal"),
        ("a,y\n1,5,2,5\n3,5,4,5\n", "2 names.*4 fields.*decimal commas"),
        ("0,1,2\n0.5,1.5,2\n1.5,3,4\n", "--header or --no-header"),
        ("2019,2020\n1,2\n3,4\n5,6\n", "--header or --no-header"),
        ("B,2019,2020\nA,1,2\nA,3,4\nB,5,6\n", "--header or --no-header"),
        ('a,b,y\n1,"u,2\n3,"v,4\n5,w,6\n', "row 2 cannot be split"),
        ("y,400,410\n1,2,3\n4,5,6\n", "row 1, column 'col1'.*--header"),
        ("a,b,y\nkg,m,s\n1,2,3\n4,5,6\n", "row 2, column 'a' holds 'kg'.*--drop-bad-rows"),
        ("a,y\n1,2\n3,4,5\n6,7\n8,9\n", "row 3 does not have the table's 2 fields"),
        ("a b y\n1 2 3\n4 5\n6 7 8\n9 1 2\n", "row 3 does not have the table's 3 fields"),
        ('a,y\n1,2\n3,4\n5,6\n7,8\n9,"1\n2,3\n', "row 6 cannot be split"),
    ],
)
def test_read_delimited_errors_name_the_cause(write_file, text, message):
    with pytest.raises(DataFileError, match=message):
        open_dataset(write_file(text)).load()


@pytest.mark.parametrize("is_chunked", [False, True])
def test_row_numbers_count_every_line(write_file, request, is_chunked):
    if is_chunked:
        request.getfixturevalue("single_line_chunks")
    path = write_file('Title\n\na,remark,y\n1,"two and\nthree\nlines",2\n\n3,,4\n5,,6\n7,,oops\n')
    with pytest.raises(DataFileError, match="row 10, column 'y' holds 'oops'"):
        open_dataset(path, features=["a"]).load()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["größe", "Temp °C", "µg/m³", "€", "±§¶©"])
@pytest.mark.parametrize("row_count", [1, 30_000])
def test_read_delimited_detects_excel_encodings(write_file, encoding, name, row_count):
    text = "k,y\n" + "plain,1\nplain,2\n" * row_count + f"{name},3\n"
    dataset = open_dataset(write_file(text, encoding=encoding))
    assert set(dataset.features) == {"k=plain", f"k={name}"}


def test_read_delimited_requires_option_for_other_encodings(write_file):
    path = write_file("für,y\n1,2\n3,5\n", encoding="cp850")
    with pytest.raises(DataFileError, match="--encoding"):
        open_dataset(path)
    assert open_dataset(path, options=ReadOptions(encoding="cp850")).features == ["für"]


def test_read_delimited_preserves_quoted_line_break(write_file, single_line_chunks):
    dataset = open_dataset(write_file('"a\nb",y\n"u,\n""v""",1\nw,2\n"u,\n""v""",3\n'))
    assert dataset.features == ['a\nb=u,\n"v"', "a\nb=w"]
    assert dataset.load()[1].tolist() == [1, 2, 3]


def test_space_inside_tab_separated_number_is_not_a_separator(write_file):
    path = write_file("a\ty\n50\t850\n59\t1 030\n62\t1 090\n65\t1 150\n")
    with pytest.raises(DataFileError, match=r"'1 030'.*--decimal"):
        open_dataset(path).load()
    _, y = open_dataset(path, options=ReadOptions(decimal=".")).load()
    assert y.tolist() == [850, 1030, 1090, 1150]
