import subprocess
import sys
from types import SimpleNamespace

import pytest

from queryforest.engine import compilers


@pytest.fixture
def started(monkeypatch):
    """The commands and options of the processes that would have been started, on eight cores."""
    calls = []

    def record(command, **options):
        calls.append((command, options))
        return SimpleNamespace(wait=int)

    monkeypatch.delenv(compilers.SWITCH)
    monkeypatch.setattr(compilers, "thread_count", lambda _: 8)
    monkeypatch.setattr(subprocess, "Popen", record)
    monkeypatch.delitem(sys.modules, "distributed", raising=False)
    return calls


def test_they_start_once_with_a_share_each_and_hold_no_pipe(started, tmp_path):
    for _ in range(2):
        compilers.start_compilers(tmp_path / "claim", tmp_path)
    assert [command[-2:] for command, _ in started] == [["0", "2"], ["1", "2"]]
    for _, options in started:
        assert {options[name] for name in ("stdin", "stdout", "stderr")} == {subprocess.DEVNULL}
        assert (options["env"][compilers.SWITCH], options["env"]["NUMBA_CACHE_DIR"]) == ("0", str(tmp_path))


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setenv(compilers.SWITCH, "0"),
        lambda patch: patch.setattr(sys, "frozen", True, raising=False),
        lambda patch: patch.setattr(sys, "executable", "/usr/bin/uwsgi"),
        lambda patch: patch.setattr(compilers, "thread_count", lambda _: 1),
        lambda patch: patch.setitem(
            sys.modules, "distributed", SimpleNamespace(Worker=SimpleNamespace(_instances=[1]))
        ),
    ],
)
def test_none_start_where_they_would_be_in_the_way(started, tmp_path, monkeypatch, change):
    change(monkeypatch)
    compilers.start_compilers(tmp_path / "claim", tmp_path)
    assert (started, list(tmp_path.iterdir())) == ([], [])


def test_none_start_without_a_cache(started, tmp_path):
    with pytest.raises(FileNotFoundError):
        compilers.start_compilers(tmp_path / "missing" / "claim", tmp_path)
    assert not started
