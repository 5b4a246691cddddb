import csv
import errno
import tempfile
import zipfile
from datetime import date, timedelta
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import polars as pl
import pytest

import queryforest as qf
from queryforest.table.workbooks import Form
from queryforest.table.writing import restored, write_table


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"])
def test_ids_numbers_and_text_come_back_exactly(ending, tmp_path):
    columns = {"id": ["007", "1E5"], "long": [2**62 + 1, 3], "x": [-0.25, None], "class": ["+", "-"]}
    frame = pl.DataFrame(columns | {"text": ['é,\t"a"', "<r>&</r>"], "day": [date(2024, 1, 31), None]})
    write_table(frame, tmp_path / f"a{ending}")
    read = qf.read_table(tmp_path / f"a{ending}", as_text=["id"]).with_columns(pl.col("long").cast(int))
    assert read.rows() == frame.rows()


def test_formulas_stay_text(tmp_path):
    frame = pl.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-2+3", " +A1", "-2.5", "a=b"]})
    write_table(frame, tmp_path / "a.csv")
    cells = [line[0] for line in csv.reader((tmp_path / "a.csv").read_text().splitlines())]
    assert cells == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "' +A1", "-2.5", "a=b"]
    write_table(frame, tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.read("xl/worksheets/sheet1.xml")
    assert b"<t>=1+1</t>" in sheet
    assert b"<f>" not in sheet


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [("a.doc", [1], "ending"), ("a.xlsx", range(2**20), "1,048,575 rows"), ("a.xlsx", ["x" * 40_000], "32,767")],
)
def test_what_a_format_cannot_hold_is_refused_and_no_file_is_left(name, cells, message, tmp_path):
    with pytest.raises(qf.QueryForestError, match=message):
        write_table(pl.DataFrame({"a": cells}), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("room", [0, 1, 2, 5], ids=["rows", "choices", "sheet", "later part"])
def test_no_room_for_a_workbooks_temporary_files_is_an_error_that_leaves_nothing(room, tmp_path, monkeypatch):
    made, mkstemp = [], tempfile.mkstemp

    def filling(**where):
        if len(made) == room:
            raise OSError(errno.ENOSPC, "No space left on device")
        made.append(mkstemp(**where))
        return made[-1]

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "mkstemp", filling)
    with pytest.raises(qf.QueryForestError, match=r"a\.xlsx cannot be written: No space left"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "a.xlsx", Form("a", ["x"]))
    assert not list(tmp_path.iterdir())


def test_a_workbook_needs_no_temporary_folder(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
        write_table(pl.DataFrame({"a": [7]}), tmp_path / "a.xlsx")
    assert qf.read_table(tmp_path / "a.xlsx").item() == 7


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".xlsx"])
def test_vectors_records_and_durations_are_written_as_text(ending, tmp_path):
    columns = {"v": [[0.1, -2.0], None], "record": [{"a": 1}, None], "wait": [timedelta(hours=2), None], "n": [1, 2]}
    write_table(pl.DataFrame(columns), tmp_path / f"a{ending}")
    read = qf.read_table(tmp_path / f"a{ending}", as_text=["wait"])
    assert read.rows() == [("[0.1, -2.0]", "{'a': 1}", "2:00:00", 1), (None, None, None, 2)]


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv", "\t")])
def test_no_formula_begins_wherever_a_line_is_split(name, separator, tmp_path):
    risky = [f"a{mark}{start}" for mark in ";,\t\n" for start in ("=1+2;b", '"=1"', "-2+3", "@SUM(1)", "+ cmd|x")]
    plain = ["a; -5", "list:\n- one\n- two", 'say "a;b"', ""]
    write_table(pl.DataFrame({"x;=1": risky + plain, "n": 1}), tmp_path / name)
    with (tmp_path / name).open(newline="") as file:
        head, *cells = [line[0] for line in csv.reader(file, delimiter=separator)]
        assert (head, [*map(restored, cells)], cells[len(risky) :]) == ("x;'=1", risky + plain, plain)
        for other in ",;\t":
            file.seek(0)
            pieces = [piece for line in csv.reader(file, delimiter=other) for piece in line]
            assert not [piece for piece in pieces if piece.startswith(("=", "@", "+", "-2"))]


@pytest.mark.parametrize(
    ("last", "how", "marked"),
    [
        ("é", {}, False),
        ("é", {"for_excel": True}, True),
        ("e", {"for_excel": True}, False),
        ("e", {"form": Form("a", ["é"])}, True),
    ],
)
def test_only_a_file_for_people_with_accents_has_a_byte_order_mark(last, how, marked, tmp_path):
    write_table(pl.DataFrame({"a": ["x" * 2**20, last]}), tmp_path / "a.csv", **how)
    (file,) = tmp_path.iterdir()
    assert file.read_text("utf-8").split() == ["\ufeff" * marked + "a", "x" * 2**20, last]


def test_a_workbook_wraps_the_columns_of_long_texts(tmp_path):
    frame = pl.DataFrame({"short": ["a", "b"], "long": ["c", "word " * 30], "lines": ["d\ne", None], "n": [1, 2]})
    write_table(frame, tmp_path / "t.xlsx")
    with ZipFile(tmp_path / "t.xlsx") as packed:
        styles, sheet = (fromstring(packed.read(f"xl/{name}.xml")) for name in ("styles", "worksheets/sheet1"))
    own = [styles.find("{*}cellXfs")[int(cell.get("s"))][0] for cell in sheet.find("{*}sheetData")[1]]
    assert [each.get("wrapText") for each in own] == [None, "1", "1", None]
    assert {each.get("vertical") for each in own} == {"top"}
    assert [row.get("ht") for row in sheet.find("{*}sheetData")] == [None, "30", "45"]  # two lines and three
