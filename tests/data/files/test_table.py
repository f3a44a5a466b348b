import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

CLEAN_TEXT = "a,b,y\n1.5,2,3\n4,-5.25,6\n7,8,9.5\n"


@pytest.mark.parametrize(
    "option", [{"decimal": ";"}, {"skip_rows": -1}, {"separator": "::"}, {"encoding": "none"}]
)
def test_read_options_errors_name_the_flag(write_file, option):
    with pytest.raises(DataFileError, match="--" + next(iter(option)).replace("_", "-")):
        open_dataset(write_file(CLEAN_TEXT), options=ReadOptions(**option))
