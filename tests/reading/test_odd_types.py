"""Parquet from pandas, DuckDB and Spark, frames of the same types, JSON, and files that are no table."""

import gzip
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import queryforest as qf
from queryforest.errors import QueryForestWarning, TableError
from queryforest.reading.description import describe
from queryforest.table.wrapping import as_table

ROWS = 40
X = np.random.default_rng(0).normal(size=ROWS)


def saved(tmp_path, cells, **options):
    pq.write_table(pa.table({"x": X[: len(cells)], "c": cells}), path := tmp_path / "t.parquet", **options)
    return path


def from_duckdb(tmp_path, columns):
    duckdb.sql(f"SELECT i / 7 AS x, {columns} FROM range(3) t(i)").write_parquet(str(path := tmp_path / "t.parquet"))
    return path


@pytest.mark.parametrize("freq", ["M", "2M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "D", "h", "min", "s"])
def test_periods_are_the_dates_on_which_they_start(freq, tmp_path):
    frame = pd.DataFrame({"c": pd.PeriodIndex(["1969-05-17", None, "2020-02-29"], freq=freq)})
    frame.to_parquet(path := tmp_path / "t.parquet")
    starts = (frame["c"].dt.start_time - pd.Timestamp(0)).dt.total_seconds()
    for data in (qf.read_table(path), frame, pl.read_parquet(path), pq.read_table(path)):
        cells = as_table(data).column("c")
        assert cells.form == "date"
        np.testing.assert_array_equal(cells.numbers(slice(None)), starts)


def test_a_uuid_is_text_and_other_bytes_are_not_taken_for_one(tmp_path):
    text = str(UUID(int=2**127 + 5))
    path = from_duckdb(tmp_path, f"'{text}'::UUID AS id, {{'u': id}} AS s, 'sixteen bytes ..'::BLOB AS b")
    assert qf.read_table(path).row(0) == (0, text, text, b"sixteen bytes ..")


def test_a_fixed_zone_keeps_the_moment(tmp_path):
    path = saved(tmp_path, pa.array([0, None], pa.timestamp("us", "+05:30")))
    assert qf.read_table(path)["c"].to_list() == [datetime(1970, 1, 1, tzinfo=UTC), None]


def test_a_column_that_cannot_be_read_costs_only_itself(tmp_path, capfd):
    with pytest.warns(QueryForestWarning, match='"(span|spans)" holds intervals'):
        table = qf.read_table(from_duckdb(tmp_path, "to_days(i::INT) AS span, [span] AS spans, i"))
    assert table.to_dict(as_series=False) == {"x": [0, 1 / 7, 2 / 7], "i": [0, 1, 2]}
    with pytest.warns(QueryForestWarning, match='"c" holds decimals of over 38'):
        assert qf.read_table(saved(tmp_path, pa.array([Decimal(1)], pa.decimal256(76, 38)))).columns == ["x"]
    assert not capfd.readouterr().err


def test_far_dates_are_kept_or_reported(tmp_path):
    moments = [datetime(9999, 12, 31, 3), datetime(1500, 1, 1), None]
    path = saved(tmp_path, moments, use_deprecated_int96_timestamps=True, store_schema=False)
    assert qf.read_table(path)["c"].to_list() == moments
    path = from_duckdb(tmp_path, "if(i = 1, 'infinity', '9999-12-31')::DATE AS c")
    with pytest.warns(QueryForestWarning, match='"c" has 1 date outside'):
        assert qf.read_table(path)["c"].to_list() == [date.max, None, date.max]


@pytest.mark.filterwarnings("ignore::queryforest.errors.QueryForestWarning")
@pytest.mark.parametrize("way", [lambda path: path, pq.read_table, pl.read_parquet], ids=["file", "arrow", "polars"])
def test_what_a_project_takes_it_writes_and_takes_again(way, tmp_path):
    def column(cell, dtype=None):
        return pa.array([None if row == 3 else cell(row) for row in range(ROWS)], dtype)

    table = {
        "x": X,
        "month": pa.array(pd.period_range("2020-01", periods=ROWS, freq="M")),
        "far": column(lambda row: [5, 2**31 - 1][row % 2], pa.date32()),
        "time": column(lambda row: time(row % 24)),
        "bytes": column(lambda row: bytes([255, 65 + row % 4])),
        "words": column(lambda row: ["a", "b"][: row % 3]),
        "ragged": column(lambda row: list(range(row % 6 + 1))),
        "map": column(lambda row: [(row % 3, "v")], pa.map_(pa.int32(), pa.string())),
    }
    pq.write_table(pa.table(table), path := tmp_path / "t.parquet")
    project = qf.Project.create(tmp_path / "job", way(path), "y", classes=["a", "b"])
    pq.write_table(pa.table(table | {"x": X + 1}), path)
    assert project.add(path, relearn=True).rows == ROWS
    for ending in ("csv", "xlsx", "parquet", "jsonl", "json"):
        project.write_batch(tmp_path / f"batch.{ending}", 8)
    for ending in ("csv", "xlsx", "parquet", "jsonl"):
        batch = qf.read_table(tmp_path / f"batch.{ending}")
        assert len(batch) == 8
        assert str(batch["month"].min()) >= "2020-01-01"
    assert "month: 202" in (tmp_path / "batch.json").read_text()


def test_dates_inside_lists_and_maps_can_be_shown(tmp_path):
    days = "['infinity'::DATE, '2020-01-02'::DATE] AS days, [{'on': days[1], 'n': 1}] AS visits, map {1: days[2]} AS m"
    table = qf.read_table(from_duckdb(tmp_path, days))
    day = date(2020, 1, 2)
    assert table.row(0)[1:] == ([None, day], [{"on": None, "n": 1}], [{"key": 1, "value": day}])


def test_inspect_marks_what_cannot_be_an_input(tmp_path):
    pq.write_table(pa.table({"words": [["a"], []], "vector": [[1.0, 2.0], [1.0]]}), path := tmp_path / "t.parquet")
    words, vector = describe(path)["columns"]
    assert (words["kind"], words["reason"]) == ("nested", "no input, since it holds lists or records")
    assert (vector["kind"], "vectors of 2 numbers" in vector["reason"]) == ("unusable", True)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records_is_read_as_its_lines_are(indent, tmp_path):
    records = [{"id": "007", "a": {"b": 1.5}, "tags": ["x"]}, {"id": "é]", "c": True}]
    (tmp_path / "a.json").write_text(json.dumps(records, indent=indent), "utf-8-sig")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert qf.read_table(tmp_path / "a.json").equals(qf.read_table(tmp_path / "a.jsonl"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "a key for each column"),
        (b'{\n"count": 1,\n"items": [{"a": 1}]\n}', 'an array under "items"'),
        (b"[[1, 2], [3, 4]]", "holds arrays"),
        (b"[1, 2, 3]", "holds single values"),
        (b'// exported\n[\n{"a": 1}\n]', "line 1 is not one whole JSON"),
        (b"[]", "no rows"),
        (b'[{"a": 1},\n{"a": 2}', "line 2: the JSON is cut short"),
        (b'[{"a": 1}]\n[{"a": 2}]', "cut short or damaged"),
        (gzip.compress(b'[{"id": 1, "data": {"a": 1}, "annotations": []}]'), "Label Studio"),
        (b'[{"id": 1, "annotation_id": 1, "annotator": 1}]', "Label Studio"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "is a picture"),
        (b"%PDF-1.7\n", "is a PDF"),
        (b"<html><table>", "is a web page"),
        (gzip.compress(b"SQLite format 3\0"), "packed database"),
    ],
)
def test_what_is_no_table_is_named(content, message, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(content)
    with pytest.raises(TableError, match=message):
        qf.read_table(path)


@pytest.mark.parametrize(("part", "message"), [("a.csv", "zip archive of a.csv"), ("word/document.xml", "Word")])
def test_an_archive_is_named(part, message, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "data.zip", "w") as archive:
        archive.writestr(part, "a,b\n1,2\n")
    with pytest.raises(TableError, match=message):
        qf.read_table(path)


def test_a_week_without_new_rows_adds_none(tmp_path, run):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        pd.DataFrame({"id": range(ROWS), "x": X}).to_sql("t", database, index=False)
    qf.Project.create(tmp_path / "job", path, "y", classes=["a", "b"], id_column="id", sql="SELECT * FROM t")
    for more in ([], ["--relearn"]):
        status, out, _ = run(["add", str(tmp_path / "job"), str(path), "--sql", "SELECT * FROM t WHERE id > 99", *more])
        assert (status, "Added 0 rows" in out) == (0, True)


@pytest.mark.filterwarnings("ignore:Left out")
def test_an_arrow_list_of_far_dates_costs_only_its_cell(tmp_path):
    days = pa.array([[3_000_000 * (row == 1)] for row in range(ROWS)], pa.list_(pa.int32())).cast(pa.list_(pa.date32()))
    frame = pa.table({"x": np.arange(ROWS) % 7, "days": days})
    assert len(qf.ActiveLearner(frame).query(3)) == 3
    assert qf.Project.create(tmp_path / "job", frame, "label").status()["rows"] == ROWS
