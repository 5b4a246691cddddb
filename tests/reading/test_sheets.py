"""A workbook is read as its user sees it."""

import re
import zipfile
from datetime import datetime, time

import pytest
import xlsxwriter

from queryforest import Project, QueryForestWarning, read_table
from queryforest.errors import LabelError, TableError
from queryforest.reading import sheet_markup
from queryforest.reading.opening import read_rows
from queryforest.table.writing import write_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def sheet(tmp_path):
    def save(rows, formats=(), merges=(), name="t.xlsx", corner=(0, 0), **settings):
        with xlsxwriter.Workbook(tmp_path / name, settings) as book:
            page = book.add_worksheet("A & B")
            styles = {at: book.add_format({"num_format": code}) for at, code in enumerate(formats) if code}
            for cells in merges:
                page.merge_range(cells, None)
            for row, cells in enumerate(rows):
                for at, cell in enumerate(cells):
                    page.write(corner[0] + row, corner[1] + at, cell, styles.get(at))
        return tmp_path / name

    return save


@pytest.fixture
def column(sheet):
    def read(cells, code=None, **options):
        rows = [["k", "x"], *(["k", cell] for cell in cells)]
        return read_table(sheet(rows, [None, code], corner=(2, 27)), **options)["x"].to_list()

    return read


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, content in parts.items():
            book.writestr(name, re.sub(old, new, content))
    return path


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("00000", ["00007", "123456"]),
        ("[$-409]00000;[Red]-00000;@", ["00007", "123456"]),
        (r"000\-00", ["000-07", "1234-56"]),
        ('"ID-"0000', ["ID-0007", "ID-123456"]),
        *((code, [7, 123456]) for code in ("0", "00.00", "#,##0", '0" h"', "0 \\s", '"$"00', "0.00E+00")),
    ],
)
def test_padded_numbers(column, code, shown, monkeypatch):
    monkeypatch.setattr(sheet_markup, "_CHUNK", 50)
    assert column([7, 123456], code) == shown
    assert column([7, 123456], code, kinds={"x": "numeric"}) == [7, 123456]


@pytest.mark.parametrize("code", ["[h]:mm", "[mm]:ss", "mm:ss.0", "h:mm", 46, '[h]" h "mm" min"'])
def test_lengths_of_time_are_seconds(column, code):
    assert column([0.5 / 86_400, 0.25, 2.5, 100, -0.5, "n/a"], code) == [0.5, 21_600, 216_000, 8_640_000, -43_200, None]


def test_times_of_day(column, sheet):
    for code in ("hh:mm", "[$-F400]h:mm:ss\\ AM/PM", 20):
        assert column([0, 0.75, "9:05"], code) == [time(0), time(18), time(9, 5)]
    assert column([0.75], "hh:mm", as_text=["x"]) == ["18:00:00"]
    assert column([45_352.75], "hh:mm") == column([45_352.75], "d/m/yy h:mm") == [datetime(2024, 3, 1, 18)]
    assert read_table(sheet([["x"], [0.75]], ["hh:mm"], date_1904=True)).item() == time(18)


def test_large_numbers(column):
    assert column([8.55e15, 3e16, 12]) == [8.55e15, 3e16, 12]
    ids = [4111111111111110, 5500005555555550]
    assert column(ids) == [str(each) for each in ids]
    assert column(ids, "0.00E+00") == ids
    assert column([8.55e15], as_text=["x"]) == ["8550000000000000"]


def test_only_text_has_a_say_in_the_decimal_mark(column):
    assert column(["1.250", 1.125, 300, 1e-9], decimal=",") == [1250, 1.125, 300, 1e-9]
    assert column(["1.250", "2,5", -1.125]) == [1250, 2.5, -1.125]
    assert column(["1.250", "2,5", 1.125], decimal=".") == [1.25, 2.5, 1.125]
    with pytest.raises(TableError, match="decimal="):
        column(["1,250", 1.5])


def test_merged_cells_are_filled_down(sheet):
    rows = [["Title"], [], ["zip", "k", "x"], [7, "a", 1], [None, "b", 2], [None, "c", 3], [8, "d", 4]]
    frame = read_table(sheet(rows, ["000"], ["A1:C1", "A4:A5", "A7:A8", "B7:B8", "C7:C8"]))
    assert frame.rows() == [("007", "a", 1), ("007", "b", 2), (None, "c", 3), ("008", "d", 4)]


@pytest.mark.parametrize("tall", [[], ["A1:A2"]])
@pytest.mark.parametrize(
    ("lower", "names"), [("wxyz", list("wxyz")), ("xyxy", ["Old x", "Old y", "New x", "New y"])], ids=["own", "repeats"]
)
def test_merged_headers(sheet, tall, lower, names):
    rows = [["id", "Old", None, "New"], [None, *lower], *[["a", 1, 2, 3, 4]] * 3]
    frame = read_table(sheet(rows, merges=["B1:C1", "D1:E1", *tall]))
    assert frame.columns == ["id", *names]
    assert frame.rows() == [("a", 1, 2, 3, 4)] * 3
    assert read_table(sheet(rows, merges=["B1:C1", "D1:E1", *tall]), header="1-2").rows() == frame.rows()


def test_formulas_without_a_result(sheet):
    rows = [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]
    for result in (b"<v>0</v>", b"<v />", b""):  # as XlsxWriter, openpyxl and others leave them
        with pytest.warns(QueryForestWarning, match=r'row 2: formulas that were never computed.*2 in "b"'):
            assert read_table(rewritten(sheet(rows), b"<v>0</v>", result))["b"].to_list() == [None, None]
    assert read_table(rewritten(sheet(rows), b' fullCalcOnLoad="1"', b""))["b"].to_list() == [0, 0]
    assert read_table(rewritten(sheet(rows), rb"><f>(.{4})</f><v>0", rb' t="str"><f>\1</f><v>'))["b"].count() == 0


@pytest.mark.parametrize(("code", "first"), [(None, "1"), ("000", "001")])
def test_later_rows_are_spelt_like_the_first(sheet, tmp_path, code, first):
    def rows(numbers, label=None):
        return [["id", "zip", "at", "y"], *([n, n % 3, n / 64, label] for n in numbers)]

    start = sheet(rows(range(1, 31)), [code, code, "hh:mm"], name="first.xlsx")
    project = Project.create(
        tmp_path / "p", start, target="y", id_column="id", classes=["a", "b"], kinds={"zip": "nominal"}
    )
    padded = ["000", "000", "hh:mm"]
    project.add(sheet(rows(range(21, 41)), padded))
    table = project._workspace.state().table.frame()
    assert (len(table), table["zip"].n_unique(), table["id"][0], table["at"][31]) == (40, 3, first, time(12))
    with pytest.warns(QueryForestWarning, match="never computed"), pytest.raises(LabelError, match="no labels"):
        project.teach_file(sheet(rows([1], '="a"'), padded))
    project.teach_file(sheet(rows([1], "a"), padded))  # An unknown id would be an error.
    assert set(read_rows(sheet(rows([1]), padded), like=project.schema).cells("zip")) == {first}


def test_times_of_day_are_written_as_they_were_shown(sheet, tmp_path):
    write_table(read_table(sheet([["x"], [0.75], [0.5 / 86_400]], ["hh:mm"])), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["x", "18:00:00", "00:00:00.500"]
    assert read_table(tmp_path / "t.csv", kinds={"x": "numeric"})["x"].to_list() == [64_800, 0.5]


def test_a_workbook_that_is_not_xlsx_says_what_is_not_seen(tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in "kab")
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<content><table:table table:name="S">{rows}</table:table></content>')
    with pytest.warns(QueryForestWarning, match="merged cells.*save it as xlsx"):
        assert read_table(tmp_path / "t.ods")["k"].to_list() == ["a", "b"]
