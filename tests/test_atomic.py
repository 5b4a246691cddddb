import os
from pathlib import Path

import pytest

from queryforest import QueryForestError
from queryforest.atomic import atomic_write, check_output, folder_beside


def test_a_file_changes_only_when_the_writing_ends(tmp_path):
    file = tmp_path / "out.csv"
    file.write_text("old")
    file.chmod(0o640)
    with atomic_write(file) as temporary:
        temporary.write_text("new")
        assert (file.read_text(), temporary.suffix) == ("old", ".csv")
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o640)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("failure", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), QueryForestError)]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    file = tmp_path / "out.csv"
    file.write_text("old")

    def write():
        with atomic_write(file) as temporary:
            temporary.write_text("half")
            raise failure

    with pytest.raises(seen):
        write()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_kept_under_any_of_its_names(tmp_path, link):
    data, other = tmp_path / "data.csv", tmp_path / "other.csv"
    data.touch()
    getattr(other, link)(data)
    with pytest.raises(QueryForestError, match="already reads"):
        check_output(other, keep=[data])


@pytest.mark.parametrize(("name", "cause"), [(".", "is a folder"), ("absent/out.csv", "no folder")])
def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, name, cause):
    with pytest.raises(QueryForestError, match=cause):
        check_output(tmp_path / name)


def test_what_a_killed_write_left_goes_after_a_day(tmp_path):
    old, recent, other = (tmp_path / f".queryforest-{end}.csv" for end in ("a" * 32, "b" * 32, "notes"))
    for path in (old, recent, other):
        path.touch()
        os.utime(path, None if path == recent else (0, 0))
    with atomic_write(tmp_path / "out.csv") as temporary:
        temporary.write_text("new")
    assert set(tmp_path.iterdir()) == {recent, other, tmp_path / "out.csv"}


def test_the_pieces_that_a_killed_write_left_go_too(tmp_path):
    with atomic_write(tmp_path / "out.parquet") as temporary, folder_beside(temporary) as pieces:
        Path(pieces, "0.parquet").touch()
        os.utime(pieces, (0, 0))
        with atomic_write(tmp_path / "later.csv") as later:
            later.touch()
        assert not Path(pieces).exists()
        temporary.touch()
