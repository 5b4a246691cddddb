import subprocess
import sys
import tempfile

import polars as pl

import queryforest as qf
from queryforest.scratch import scratch_folder

HOLDING = """
import sys, tempfile
from queryforest.scratch import scratch_folder
tempfile.tempdir = sys.argv[1]
with scratch_folder() as folder:
    print(folder.name, flush=True)
    input()
"""


def test_a_killed_process_s_folder_goes_and_a_living_one_s_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (foreign := tmp_path / "queryforest-notes").mkdir()
    command = [sys.executable, "-c", HOLDING, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        theirs = tmp_path / other.stdout.readline().strip()
        with scratch_folder() as first, scratch_folder() as second:
            assert {*tmp_path.iterdir()} == {foreign, theirs, first, second}
        other.kill()
        other.wait()
    assert theirs.exists()
    with scratch_folder():
        pass
    assert [*tmp_path.iterdir()] == [foreign]


def test_an_unfinished_project_goes_when_another_is_made_beside_it(tmp_path):
    (tmp_path / ".old.unfinished-0123abcd" / "rows").mkdir(parents=True)
    qf.Project.create(tmp_path / "job", pl.DataFrame({"x": [1, 2, 2]}), "y")
    assert [each.name for each in tmp_path.iterdir()] == ["job"]
