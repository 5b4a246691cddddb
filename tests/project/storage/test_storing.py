import errno
from unittest.mock import Mock

import polars as pl
import pytest
from scipy import sparse

import queryforest as qf
from queryforest.errors import StorageError
from queryforest.project.storage import storing

TABLES = {"dense": pl.DataFrame({"a": [0.5, 1.5, 2.5]}), "sparse": sparse.csr_array([[0.5], [0.0], [2.5]])}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_full_disk_is_a_storage_error_and_leaves_no_part(tmp_path, monkeypatch, table):
    project = qf.Project.create(tmp_path / "job", table, "y")
    before = set(project.path.glob("rows/*"))
    monkeypatch.setattr(storing.os, "fsync", Mock(side_effect=OSError(errno.ENOSPC, "No space")))
    with pytest.raises(StorageError, match="The rows cannot be stored: No space"):
        project.add(table[1:])
    assert set(project.path.glob("rows/*")) == before


def test_adding_rows_clears_the_codes_that_a_killed_process_half_wrote(tmp_path):
    project = qf.Project.create(tmp_path / "job", TABLES["dense"], "y")
    (project.path / "cache" / f"{'0' * 32}.tmp").write_bytes(b"half")
    project.add(TABLES["dense"][1:])
    assert [len(list(project.path.glob(f"cache/*.{ending}"))) for ending in ("tmp", "codes")] == [0, 2]
