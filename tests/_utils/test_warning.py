from contextlib import contextmanager
from functools import cached_property

import pytest

from qlinreg._utils.warning import warn_user


def test_warn_user_reports_the_message_category_and_calling_file():
    with pytest.warns(FutureWarning, match="^message$") as records:
        warn_user("message", FutureWarning)
    assert [record.filename for record in records] == [__file__]


def test_warn_user_skips_the_frame_of_a_cached_property():
    class Message(str):
        warning = cached_property(warn_user)

    with pytest.warns(UserWarning, match="message") as records:
        _ = Message("message").warning
    assert [record.filename for record in records] == [__file__]


def test_warn_user_skips_the_frame_of_a_context_manager():
    warn_on_entry = contextmanager(lambda: map(warn_user, ["message"]))
    with pytest.warns(UserWarning, match="message") as records, warn_on_entry():
        pass
    assert [record.filename for record in records] == [__file__]
