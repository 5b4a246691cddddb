"""A file that is read in blocks gives what it gives whole, and a folder what one file of its rows gives."""

import gzip
import os
import pickle
import resource
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from queryforest import QueryForestWarning, read_table
from queryforest.errors import QueryForestError, TableError
from queryforest.learner.holding import table_of
from queryforest.reading.description import describe
from queryforest.reading.formats import open_file, read_file
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.streaming import census
from queryforest.table.streaming.stream import Stream, regrouped
from queryforest.table.writing import write_table

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 70


def csv(cell, late=None, *, top="", end="", separator=";"):
    """`late` is a cell in the last block."""
    cells = [late if late is not None and row == ROWS - 3 else cell.format(row % 12 + 1) for row in range(ROWS)]
    lines = [f"key{separator}x", *(f"k{row}{separator}{each}" for row, each in enumerate(cells))]
    return top + "\n".join(lines) + "\n" + end


# The file, and the third cell from the end, or words of the error.
FILES = {
    "a late decimal": (csv("{}", "2.5"), 2.5),
    "a late code": (csv("{}", "007"), "007"),
    "a late word": (csv("{}", "lots"), None),
    "a late decimal comma": (csv("{},250", "0,5"), 0.5),
    "a late decimal point": (csv("{},250", "0.5"), 0.5),
    "an open decimal mark": (csv("{},250"), TableError("line 2.*decimal")),
    "a late first cell": (csv("", "5 €"), 5),
    "a late day": (csv("{}/02/2024", "25/02/2024"), date(2024, 2, 25)),
    "a late month": (csv("{}/02/2024", "02/25/2024"), date(2024, 2, 25)),
    "an open order": (csv("{}/02/2024"), TableError("line 2.*date_order")),
    "a late time": (csv("2024-01-{:02}", "2024-01-05 10:30"), datetime(2024, 1, 5, 10, 30)),
    "a late accent": (csv("word {}", "café").encode("cp1252"), "café"),
    "a late line break": (csv("word {}", '"two\nlines"'), "two\nlines"),
    "a late extra cell": (csv("{}", "1;2"), TableError("line 69 has 3 cells")),
    "a late short line": (csv("{}", "9").replace("k67;9", "k67"), None),
    "a title and a total": (csv("{}", top="Sales\n\n", end="Total;455\n"), 8),
    "units and a note": (csv("{}", end="\nSource: our own\n").replace("x\n", "x\n;(kg)\n"), 8),
    "a repeated header": (csv("{}").replace("k40", "key;x\nk40"), 8),
    "empty rows": (csv("{}").replace("k40", ";\n" * 40 + "k40"), 8),
    "gzipped UTF-16": (gzip.compress(csv("{},5", separator="\t").encode("utf-16")), 8.5),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_ROWS", 16)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("name", FILES)
def test_blocks_take_the_decisions_of_a_whole_read(tmp_path, name):
    (content, expected), path = FILES[name], tmp_path / "t.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if isinstance(expected, TableError):
        with pytest.raises(TableError, match=str(expected)) as whole:
            read_file(path)
        with pytest.raises(TableError) as streamed, open_file(path):
            pass
        assert str(streamed.value) == str(whole.value)
        return
    with open_file(path, whole=True) as whole, open_file(path) as file:
        assert len(file.grid.blocks) > 2
        assert_frame_equal(file.rows.collect(), frame := whole.rows.collect())
        assert (file.notes, file.grid.found) == (whole.notes, whole.grid.found)
        assert [*map(str, file.warnings)] == [*map(str, whole.warnings)]
    assert (len(frame), frame["x"][-3]) == (ROWS, expected)


def folder(root, files):
    for name, columns in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(root / name)
    return root


def test_a_folder_is_read_in_natural_order_without_its_bookkeeping(tmp_path):
    names = ["part-2.parquet", "part-10.parquet", "z/000000_0"]
    hidden = {"_temporary/0/part-1.parquet": {"x": [-1]}, ".part-3.parquet": {"x": [-1]}, "_metadata": {"x": [-1]}}
    folder(tmp_path, {name: {"x": [at]} for at, name in enumerate(names)} | hidden | {"empty.parquet": {"y": []}})
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part-2.parquet.crc").write_bytes(b"crc")
    assert read_table(tmp_path).to_dict(as_series=False) == {"x": [0, 1, 2]}
    (tmp_path / "more.csv").write_text("x\n3\n")
    with pytest.warns(QueryForestWarning, match=r"more\.csv is not Parquet"):
        read_table(tmp_path)


def test_hive_folders_become_columns(tmp_path):
    places = ["year=9/town=S%C3%A3o Paulo", "year=10/town=__HIVE_DEFAULT_PARTITION__"]
    folder(tmp_path, {f"{place}/0.parquet": {"x": [at]} for at, place in enumerate(places)})
    assert read_table(tmp_path).rows() == [(0, 9, "São Paulo"), (1, 10, None)]
    assert read_table(tmp_path / "year=9").columns == ["x", "town"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([1], [2.5], [1.0, 2.5]),
        ([None], ["a"], [None, "a"]),
        ([float("nan")], ["a"], [None, "a"]),
        ([1.125], ["2"], [1.125, 2.0]),
        ([7], ["007"], ["7", "007"]),
        (pl.Series(["a"], dtype=pl.Categorical), ["b"], ["a", "b"]),
        ([date(2024, 1, 2)], [datetime(2024, 1, 3, 4)], [datetime(2024, 1, 2), datetime(2024, 1, 3, 4)]),
    ],
)
def test_files_that_differ_in_type_and_order_of_columns_meet(tmp_path, first, second, expected):
    folder(tmp_path, {"1.parquet": {"k": [1], "x": first}, "2.parquet": {"x": second, "k": [2]}})
    assert read_table(tmp_path).to_dict(as_series=False) == {"k": [1, 2], "x": expected}


def test_a_column_that_a_file_lacks_is_missing_with_a_warning(tmp_path):
    folder(tmp_path, {"1.parquet": {"k": [1]}, "2.parquet": {"k": [2], "x": [0.5]}})
    with pytest.warns(QueryForestWarning, match=r'1\.parquet lacks columns that other files have: "x"'):
        assert read_table(tmp_path).rows() == [(1, None), (2, 0.5)]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"2.parquet": {"x": [date(2024, 1, 1)]}}, r"Int64 in .*1\.parquet and Date in .*2\.parquet"),
        ({"_delta_log/0.parquet": {"x": [1]}}, "Delta format"),
        ({"project.db": {"x": [1]}}, "folder of a project"),
    ],
)
def test_a_folder_that_is_no_one_table_is_refused(tmp_path, files, words):
    with pytest.raises(TableError, match=words):
        read_table(folder(tmp_path, {"1.parquet": {"x": [1]}} | files))


@pytest.mark.usefixtures("small_blocks")
def test_a_file_that_is_replaced_between_two_passes_is_refused(tmp_path):
    pl.DataFrame({"x": range(ROWS)}).write_parquet(path := tmp_path / "t.parquet")
    os.utime(path, (0, 0))
    with open_file(path) as file:
        file.rows.collect().reverse().write_parquet(path)
        with pytest.raises(TableError, match=r"t\.parquet changed while it was read"):
            file.rows.collect()


def test_a_file_that_is_cut_short_is_named(tmp_path):
    path = folder(tmp_path, {"1.parquet": {"x": [1]}, "2.parquet": {"x": [2]}}) / "2.parquet"
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(TableError, match=r"2\.parquet cannot be read as Parquet"):
        read_table(tmp_path)


FRAME = pl.DataFrame(
    {"n": range(100), "word": ["=a", "B", "b", None] * 25, "x": [None if n % 9 == 0 else n % 7 / 2 for n in range(100)]}
)


def cut(frame, *ends):
    spans = list(zip([0, *ends], [*ends, len(frame)], strict=True))
    return Stream(frame.schema, len(frame), lambda names: (frame[a:b].select(names) for a, b in spans))


def test_regrouped_blocks_are_full_and_long_rows_come_in_short_ones(monkeypatch):
    blocks = list(regrouped(cut(FRAME, 3, 3, 10, 95), 30))
    assert [len(block) for block in blocks] == [30, 30, 30, 10]
    assert_frame_equal(pl.concat(blocks), FRAME)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 10_000)
    long = cut(pl.DataFrame({"text": ["x" * 1000] * 100}), 50, 70)
    assert max(map(len, regrouped(long, 30))) <= 10
    assert long.table().streamed
    assert not cut(FRAME, 50).table().streamed


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_stream_is_written_as_its_frame_is(tmp_path, ending):
    write_table(cut(FRAME, 1, 1, 60), tmp_path / f"blocks.{ending}")
    write_table(FRAME, tmp_path / f"whole.{ending}")
    assert_frame_equal(*(read_table(path) for path in tmp_path.iterdir()))


def test_a_stream_that_fails_leaves_the_old_file(tmp_path):
    def blocks(_):
        yield FRAME[:50]
        raise TableError("a bad cell")

    (path := tmp_path / "t.parquet").write_text("old")
    with pytest.raises(TableError, match="a bad cell"):
        write_table(Stream(FRAME.schema, 100, blocks), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t.parquet", "old")]


def test_inspecting_in_blocks_counts_as_inspecting_whole(tmp_path, monkeypatch):
    FRAME.write_csv(path := tmp_path / "t.csv")
    whole = describe(path, ReadOptions(), target="word")
    monkeypatch.setattr(limits, "BLOCK_ROWS", 16)
    assert describe(path, ReadOptions(), target="word") == whole
    assert [(each["missing"], each["distinct"]) for each in whole["columns"]] == [(0, 100), (25, 2), (12, 7)]


def test_too_many_different_cells_are_estimated(monkeypatch):
    monkeypatch.setattr(census, "MOST_DISTINCT", 4096)
    cells = pl.Series(np.random.default_rng(0).integers(0, 50_000, 100_000))
    found = census.take_census((cells[at : at + 9_000] for at in range(0, len(cells), 9_000)), 3)
    assert not found.exact
    assert found.distinct == pytest.approx(cells.n_unique(), rel=0.06)


@pytest.mark.usefixtures("small_blocks")
def test_a_kept_file_outlives_its_source_and_a_pickle(tmp_path):
    FRAME.write_parquet(path := tmp_path / "t.parquet")
    table = table_of(path, None, [])
    path.unlink()
    for each in (table, pickle.loads(pickle.dumps(table))):
        assert each.streamed
        assert_frame_equal(each.take([99, 3, 40, 3]), FRAME[[99, 3, 40, 3]])
        assert_frame_equal(each.stream.collect(), FRAME)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("ends", [(), (50,)])
def test_a_file_that_cannot_grow_gives_a_message_and_leaves_nothing(tmp_path, ending, ends):
    usual, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, most))
    try:
        with pytest.raises(QueryForestError, match="cannot be written: File too large"):
            write_table(cut(FRAME, *ends), tmp_path / f"t.{ending}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (usual, most))
    assert not list(tmp_path.iterdir())
