import dataclasses
import gzip
import json
import subprocess
import sys
from contextlib import nullcontext
from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from queryforest import QueryForestWarning, read_table
from queryforest.errors import TableError
from queryforest.reading import delimited_rows
from queryforest.reading.formats import open_file, read_file
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "name,age,pay\nJosé,31,10.5\nZoë,45,7.25\nAnn,,3.0\n"
TABLE = pl.DataFrame({"name": ["José", "Zoë", "Ann"], "age": [31, 45, None], "pay": [10.5, 7.25, 3.0]})
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def column(saved):
    def read(cells, **options):
        return read_table(saved("k,x\n" + "".join(f'k,"{cell}"\n' for cell in cells)), **options)["x"].to_list()

    return read


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


SPELLINGS = {
    "clean": CLEAN,
    "european": EUROPEAN,
    "european under a title with a comma": "Staff, by age\n" + EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "cp1252 in gzip": gzip.compress(CLEAN.encode("cp1252")),
    "sep line": "sep=;\n" + EUROPEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "title": "Staff\nExported,today\n\n" + CLEAN,
    "padded title": "Staff,,\n,,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "empty last cells": CLEAN.replace("5\n", "5,,\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",31,", ', "31", '),
    "repeated header": CLEAN.replace("Ann", "name,age,pay\nAnn"),
    "json lines": TABLE.write_ndjson(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(saved, spelling):
    with pytest.warns(QueryForestWarning, match='"José", "Zoë"') if "cp1252" in spelling else nullcontext():
        assert_frame_equal(read_table(saved(SPELLINGS[spelling])), TABLE)


@pytest.mark.parametrize(
    "footer", ["Total,76,20.75\n", "\nSource: payroll\n", "(3 rows)\n", "```\n", "Total,76,\n\nBy HR\n"]
)
def test_a_footer_is_left_out_with_a_warning(saved, footer):
    with pytest.warns(QueryForestWarning, match="footer"):
        assert_frame_equal(read_table(saved(CLEAN + footer)), TABLE)


def test_a_row_of_units_is_left_out_with_a_warning(saved):
    with pytest.warns(QueryForestWarning, match="line 2 was taken for a row of units"):
        assert_frame_equal(read_table(saved(CLEAN.replace("pay\n", "pay\n-,(years),€\n"))), TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [("5.1,3.5,iris\n4.9,3.0,iris\n", "looks like data"), ("a,b\nw,x,y,z\nq,r,s,t\n", "taken for a title")],
)
def test_a_doubtful_header_is_announced(saved, content, message):
    with pytest.warns(QueryForestWarning, match=message):
        read_table(saved(content))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_short_line_is_a_row_with_gaps(saved, end):
    with pytest.warns(QueryForestWarning, match="line 6 has fewer cells than the header names, as do 1 more"):
        assert read_table(saved((CLEAN + "\nBo\nCy,3,\nDi,4\n").replace("\n", end))).row(3) == ("Bo", None, None)


def test_a_line_that_ends_in_an_empty_cell_is_not_short(saved):
    assert read_file(saved('a,b,c\n1,x,\n2,"y\nz",\n3,x,4\n')).warnings == ()


@pytest.mark.parametrize(("word", "encoding", "shown"), [("Москва", "cp1251", "Ìîñêâà"), ("zły", "cp1250", "z³y")])
def test_a_file_that_is_not_unicode_shows_its_words_as_they_were_read(saved, word, encoding, shown):
    with pytest.warns(QueryForestWarning, match=f'Windows-1252, which gives "{shown}".*encoding='):
        read_table(saved(f"n,word\n1,plain\n2,{word}\n".encode(encoding)))


def test_options_override_encoding_and_separator(saved):
    path = saved("city:n\nŁódź:1\n".encode("cp1250"))
    assert read_table(path, encoding="cp1250", separator=":").rows(named=True) == [{"city": "Łódź", "n": 1}]


def test_an_accent_far_down_decides_the_encoding(saved):
    with pytest.warns(QueryForestWarning, match='"é"'):
        assert read_table(saved(("a,b\n" + "plain,1\n" * 50_000 + "é,2\n").encode("cp1252")))["a"][-1] == "é"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("x\nAnn Lee\nhi, you\nBo\nCy\n", {"x": ["Ann Lee", "hi, you", "Bo", "Cy"]}),
        ('x\n"a,b"\n"c;d"\n', {"x": ["a,b", "c;d"]}),
        (",x\n0,a\n1,b\n", {"column_1": [0, 1], "x": ["a", "b"]}),
        ('x,y\n5" pipe,1\n6" pipe,2\n', {"x": ['5" pipe', '6" pipe'], "y": [1, 2]}),
        ("x,y\na;b;c,1\nd;e;f,2\n", {"x": ["a;b;c", "d;e;f"], "y": [1, 2]}),
        ("x, cm;y\n1,5;a\n2,5;b\n", {"x, cm": [1.5, 2.5], "y": ["a", "b"]}),
        ("*,^a$,^b.*$,PAR1\n1,x,1.5,\n", {"*_": [1], "^a$_": ["x"], "^b.*$_": [1.5], "PAR1": [None]}),
        ("x\nLee, Ann\nLi, Bo\n", {"x": ["Lee, Ann", "Li, Bo"]}),
        ("a\u00a0b,y\nc\u00a0d,1\n", {"a b": ["c d"], "y": [1]}),
        ("PAR1,b\n1,2\n", {"PAR1": [1], "b": [2]}),
        ("Sales\nland,2020,2021\nfr,1,2\n", {"land": ["fr"], "2020": [1], "2021": [2]}),
        ("x;y\n1.234;0.5\n", {"x": [1.234], "y": [0.5]}),
        ("x;y\n1,234;0,5\n", {"x": [1.234], "y": [0.5]}),
    ],
)
def test_unusual_layouts(saved, content, expected):
    assert read_table(saved(content)).to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,56", "1.000"], [1234.56, 1000]),
        (["1,234.56", "1,000"], [1234.56, 1000]),
        (["1 234,56", "1\u00a0000"], [1234.56, 1000]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["12%", "7,5 %"], [0.12, 0.075]),
        (["€5", "-€2", "3 €", "(€4)", "\u22126"], [5, -2, 3, -4, -6]),
        (["1e5", "inf", "-Inf", "2"], [1e5, float("inf"), float("-inf"), 2]),
        (["1", "", "NA", "N/A", "null", "?", "-", "#N/A", "NaN"], [1] + [None] * 8),
        (["2024-01-31", "NA"], [date(2024, 1, 31), None]),
        (["31/01/2024", "1/2/24"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["01/31/2024", "1/2/99"], [date(2024, 1, 31), date(1999, 1, 2)]),
        (["31 Jan 2024", "March 3rd, 2024", "1-Feb-24"], [date(2024, 1, 31), date(2024, 3, 3), date(2024, 2, 1)]),
        (
            ["2024-01-31T23:30:00-01:00", "2024-01-31 12:05 AM"],
            [datetime(2024, 2, 1, 0, 30), datetime(2024, 1, 31, 0, 5)],
        ),
    ],
)
def test_numbers_and_dates_as_people_spell_them(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["1E5", "12"],
        ["1234567890123456789", "1"],
        ["+4915112345678"],
        ["NA", "None", "-", "EU"],
        ["+", "-"],
        ["1.2.10", "2.3.11"],
        ["12:30", "13:45"],
        ["1", "2", "3"] * 9 + ["4+"],
        [str(5300 + n) for n in range(30)] + ["C5362"],
    ],
)
def test_ids_and_levels_stay_text(column, cells):
    assert column(cells) == cells


def test_stray_words_are_counted_and_shown(column):
    with pytest.warns(QueryForestWarning, match=r'line 32: 2 cells of column "x".*"ask", "<0.1"'):
        assert column([*range(30), "ask", "<0.1"]) == [*range(30), None, None]


def test_thousands_inferred_from_other_columns_are_announced(saved):
    with pytest.warns(QueryForestWarning, match="read as 1234"):
        assert read_table(saved("x;y\n1.234;0,5\n")).row(0) == (1234, 0.5)


def test_options_settle_what_cells_leave_open(column):
    assert column(["1,234"], decimal=".") == [1234]
    assert column(["1,234"], decimal=",") == [1.234]
    assert column(["1.234"], decimal=",") == [1234]
    assert column(["01/02/2024"], date_order="mdy") == [date(2024, 1, 2)]
    assert column(["24-01-31"], date_order="ymd") == [date(2024, 1, 31)]
    assert column(["NA"], kinds={"x": "date"}) == [None]
    assert column(["007"], kinds={"x": "numeric", "absent": "date"}) == [7]
    assert column(["1.0", "NA"], kinds={"x": "nominal"}) == ["1.0", "NA"]
    assert column(["1,234"], as_text=["x", "absent"]) == ["1,234"]
    assert column(["20240131", "45322", "2024-02"], kinds={"x": "date"}) == [date(2024, 1, 31)] * 2 + [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('x,y\n"1,234",a\n', {}, r'line 2: "1,234" in column "x".*decimal="." or decimal=","'),
        ("x;y\n1.234;a\n", {}, r'column "x".*decimal='),
        ("x,y\n01/02/2024,a\n", {}, r'column "x" day and month.*date_order='),
        ("x,y\n24-01-31,a\n", {}, 'date_order="ymd"'),
        ("x,y\n31/01/2024,a\n01/31/2024,b\n", {}, "do not agree"),
        ('x,y\n"a\nb",2\n3,4,5\n', {}, "line 4 has 3 cells"),
        ("x,y\n1,2,3,4\n5,6,7,8\n", {}, "line 2 has 4 cells"),
        ("x,y,\n1,2,\n3,4,5\n", {}, "line 3 has 3 cells"),
        ('x,y\n1,"a\n2,b\n3,"c"\n', {}, "line 2: a quote"),
        ("x,y\n\u3001\u300d,1\n".encode("shift_jis"), {}, "one known encoding.*encoding="),
        ("x,y\n", {}, "no rows"),
        ("x,y\n,\n\n", {}, "no rows"),
        ("", {}, "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "not a table"),
        ("<!DOCTYPE html>\n<p>Sign in</p>\n", {}, "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "cut short"),
        (b"PK\x03\x04broken", {}, "not a workbook"),
        (b"PAR1\x15\x00broken", {}, "Parquet"),
        ('{"x": 1}\n{"x": \n', {}, "line 2 is not one whole JSON object"),
        ('{"x": 1, "x": 2}\n', {}, 'line 1: two keys are both named "x"'),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "encoding="),
        (CLEAN, {"encoding": "klingon"}, "encoding="),
        (CLEAN, {"separator": "::"}, "separator="),
        (CLEAN, {"kinds": {"age": "integer"}}, "not a kind"),
        (CLEAN, {"kinds": {"name": "numeric"}}, 'line 2: "José" is no number'),
    ],
)
def test_bad_files_get_a_message_with_the_cause(saved, content, options, message):
    with pytest.raises(TableError, match=message):
        read_table(saved(content), **options)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(TableError, match=r"no file .*absent\.csv"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TableError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("late", "last"), [("007", "007"), ("2.5", 2.5), ("NA", None), ("9" * 17, "9" * 17), (" 4 ", 4)]
)
def test_a_cell_in_a_late_batch_counts_as_much_as_an_early_one(saved, monkeypatch, late, last):
    monkeypatch.setattr(delimited_rows, "_BATCH_CELLS", 1)
    frame = read_table(saved("x,y\n" + "1,2\n" * 2500 + f"{late},2\n"))
    assert frame.shape == (2501, 2)
    assert frame.row(-1) == (last, 2)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_know_their_lines(saved, end):
    reading = read_file(saved('Title\n\nid,note\n1,"a\nb"\n\n2,c\n'.replace("\n", end)), ReadOptions(all_text=True))
    assert reading.frame.rows() == [("1", f"a{end}b"), ("2", "c")]
    assert [reading.place(0), reading.place(1)] == ["t.csv, line 4", "t.csv, line 7"]


def test_a_control_character_is_refused_with_its_line(saved):
    with pytest.raises(TableError, match="line 3 holds markup or control characters"):
        read_table(saved("id,note\n1,a\n2,b\0c\n"))


def test_a_reading_says_what_was_decided(saved):
    with open_file(saved(EUROPEAN.encode("cp1252"))) as file:
        assert file.grid.found == {"format": "CSV", "encoding": "cp1252", "separator": ";"}
        assert file.notes["pay"].decision == "numbers, with a decimal comma"


def test_options_survive_json():
    options = ReadOptions(separator="tab", kinds={"zip": "nominal"}, as_text=("id",))
    assert ReadOptions(**json.loads(json.dumps(dataclasses.asdict(options)))) == options


def test_a_sheet_keeps_precision_ids_and_dates(tmp_path):
    rows = [
        ["Title"],
        [],
        ["id", "x", "three", "n", "day", "at"],
        ["007", 1e-12, 1.234, 1, date(2024, 2, 1), time(8, 30)],
        [12, 1 / 3, 5.678, "NA", date(2024, 2, 2), time(9)],
    ]
    reading = read_file(workbook(tmp_path / "t.xlsx", data=rows), ReadOptions(decimal=","))
    assert reading.frame.rows() == [
        ("007", 1e-12, 1.234, 1, date(2024, 2, 1), "08:30:00"),
        ("12", 1 / 3, 5.678, None, date(2024, 2, 2), "09:00:00"),
    ]
    assert reading.place(1) == "t.xlsx, row 5"


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "t.xlsx", old=[["x"], [1]], new=[["x"], [2]], empty=[])
    assert read_table(path, sheet="new").item() == read_table(path, sheet=2).item() == 2
    with pytest.raises(TableError, match=r'"old", "new"\).*sheet='):
        read_table(path)
    with pytest.raises(TableError, match='no sheet "next"'):
        read_table(path, sheet="next")
    with pytest.raises(TableError, match="empty"):
        read_table(path, sheet="empty")


def test_parquet_types_become_plain_columns(tmp_path):
    columns = {"price": [Decimal("1.50")], "level": pl.Series(["a"], dtype=pl.Categorical), "at": [{"x": 1}]}
    pl.DataFrame(columns | {"vector": [[0.5]], "id": [7]}).write_parquet(tmp_path / "t[1].parquet")
    expected = pl.DataFrame({"price": [1.5], "level": ["a"], "at.x": [1], "vector": [[0.5]], "id": ["7"]})
    assert_frame_equal(read_table(tmp_path / "t[1].parquet", as_text=["id"]), expected)


def test_json_lines_may_differ_in_their_keys(saved):
    frame = read_table(saved('{"id": 12345678901234567890, "at": {"x": 1.234}}\n\n{"id": 2, "ok": true}\n'))
    assert frame.to_dict(as_series=False) == {
        "id": ["12345678901234567890", "2"],
        "at.x": [1.234, None],
        "ok": [None, "true"],
    }


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("MAX_COLUMNS", ",".join(f"c{n}" for n in range(21)) + "\n1\n", "21 columns"),
        ("MAX_CELL", "x,y\n1,a\n2," + "a" * 21, 'line 3, column "y": a cell is longer'),
        ("MAX_LINE", "x,y\n2," + "a" * 21, "line 2 is longer"),
        ("UNPACKED_ALLOWANCE", gzip.compress(b"0\n" * 500_000), "unpacks to more"),
    ],
    ids=["columns", "cell", "line", "unpacked"],
)
def test_files_past_a_limit_are_refused(saved, monkeypatch, limit, content, message):
    monkeypatch.setattr(limits, limit, 20)
    with pytest.raises(TableError, match=message):
        read_table(saved(content))


def test_reading_loads_no_heavy_library(saved):
    script = "import sys, queryforest; queryforest.read_table(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, saved(CLEAN)], text=True).split()
    assert not {"numba", "sklearn", "pandas"} & set(loaded)
