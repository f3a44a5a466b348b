import os
import stat
from pathlib import Path

import pytest

from qlinreg._utils.filesystem import write_atomically

IS_ROOT = os.geteuid() == 0


@pytest.fixture
def path(temporary_working_directory):
    path = Path("output")
    path.write_bytes(b"previous")
    return path


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o777])
def test_write_atomically_keeps_the_mode_throughout(path, mode):
    path.chmod(mode)
    with write_atomically(path) as file:
        assert [get_mode(entry) for entry in Path().iterdir()] == [mode, mode]
        file.write(b"new")
    assert (path.read_bytes(), get_mode(path)) == (b"new", mode)


def test_write_atomically_gives_a_new_file_the_default_mode(path):
    new_path = Path("n" * 255)
    with write_atomically(new_path) as file:
        file.write(b"new")
    assert get_mode(new_path) == get_mode(path)


def test_write_atomically_keeps_the_content_after_an_exception(path):
    with pytest.raises(TypeError), write_atomically(path) as file:
        file.writelines([b"new", None])
    assert path.read_bytes() == b"previous"
    assert list(Path().iterdir()) == [path]


def test_write_atomically_follows_a_symbolic_link(path):
    Path("link").symlink_to(path)
    with write_atomically(Path("link")) as file:
        file.write(b"new")
    assert Path("link").is_symlink()
    assert path.read_bytes() == b"new"


@pytest.mark.skipif(IS_ROOT, reason="root can write a read-only file")
def test_write_atomically_rejects_a_read_only_file(path):
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="output"), write_atomically(path):
        pass


@pytest.mark.skipif(not IS_ROOT, reason="only root can change a file's owner")
def test_write_atomically_keeps_the_owner_and_group(path):
    os.chown(path, 1234, 5678)
    with write_atomically(path) as file:
        file.write(b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
