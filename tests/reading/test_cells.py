"""Dates, money, error cells and encodings, as exports have them."""

from datetime import date
from pathlib import Path

import pytest

import queryforest as qf
from queryforest.errors import LabelError, QueryForestWarning, TableError
from queryforest.table import limits

shown = pytest.mark.filterwarnings("default::queryforest.errors.QueryForestWarning")


@pytest.fixture(params=[20, 1000])
def column(tmp_path, monkeypatch, request):
    monkeypatch.setattr(limits, "BLOCK_ROWS", request.param)

    def read(cells, **options):
        (tmp_path / "t.tsv").write_text("k\tx\n" + "".join(f"k\t{cell}\n" for cell in cells), encoding="utf-8")
        return qf.read_table(tmp_path / "t.tsv", **options)["x"].to_list()

    return read


@pytest.mark.parametrize("spec", ["%y/%m/%d", "%y.%m.%d", "%y/%m/%d 00:00"])
@pytest.mark.parametrize(
    "days",
    [[date(2024, 1, 31), date(2024, 2, 3), date(2023, 12, 25)], [date(year, 3, 1) for year in range(2015, 2025)]],
)
def test_a_year_that_may_lead_is_asked_about(column, spec, days):
    cells = [day.strftime(spec) for day in days]
    with pytest.raises(TableError, match=r'first or last.*date_order="ymd"'):
        column(cells)
    assert column(cells, date_order="ymd") == days


def test_a_known_date_column_is_read_as_before_with_a_warning(column):
    with pytest.warns(QueryForestWarning, match='date_order="ymd"'):
        assert column(["24/01/31", "24/02/03"], kinds={"x": "date"}) == [date(2031, 1, 24), date(2003, 2, 24)]


@pytest.mark.parametrize(
    ("spec", "days"),
    [
        ("%d/%m/%y", [date(2020 + n % 5, n % 12 + 1, n % 28 + 1) for n in range(50)]),
        ("%d.%m.%y", [date(year, 12, 31) for year in range(2015, 2025)]),
        ("%m/%d/%y", [date(2024, 1, n) for n in range(1, 30)]),
        ("%y/%m/%d", [date(1995 + n, 5, 17) for n in range(10)]),
    ],
)
def test_two_digit_years_in_a_plain_place_need_no_word(column, spec, days):
    assert column([day.strftime(spec) for day in days]) == days


def test_a_slip_does_not_move_the_year(column):
    with pytest.warns(QueryForestWarning, match='"31/02/24"'):
        assert column([f"{n}/03/24" for n in range(10, 30)] + ["31/02/24"])[0] == date(2024, 3, 10)


def test_short_dates_and_months_in_other_languages(column):
    assert column(["2.2.24", "13.1.24", "1.11.24"]) == [date(2024, 2, 2), date(2024, 1, 13), date(2024, 11, 1)]
    assert column(["1.2.24"], date_order="dmy") == [date(2024, 2, 1)]
    assert column(["2. Okt 2024", "2 de octubre de 2024", "02-oct.-24", "2 OTT 2024"]) == [date(2024, 10, 2)] * 4
    assert column(["1er août 2024", "1. März 2024"]) == [date(2024, 8, 1), date(2024, 3, 1)]
    for versions in (["1.2.10", "3.1.12"], [f"14.{n}.12" for n in range(10)], ["12 box 24"]):
        assert column(versions) == versions


@shown
def test_the_century_is_asked_about_and_remembered(run):
    Path("a.csv").write_text("id,born\n" + "".join(f"{n},17.02.{45 + n}\n" for n in range(22)))
    Path("b.csv").write_text("id,born\n99,18.03.50\n")
    assert "--last-year" in "".join(run("inspect a.csv")[1:])
    assert "four digits" in run("inspect a.csv --last-year 25")[2]
    assert qf.read_table("a.csv", last_year=2025)["born"][0] == date(1945, 2, 17)
    assert run("init job a.csv --target y --id id --strategy random --last-year 2025")[0] == 0
    project = qf.Project.open("job")
    project.add("b.csv")
    assert run("query job -n 23 -o out.csv")[0] == 0
    assert "1950-03-18" in Path("out.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,50 zł", "1 200,00 zł", "3 PLN"], [12.5, 1200, 3]),
        (["1.200,- Kč", "12,-", "-3,-- Kč"], [1200, 12, -3]),
        (["kr 12,50", "kr. 5", "7\u00a0kr", "9:-"], [12.5, 5, 7, 9]),
        (["\uffe51,200,000", "500円"], [1_200_000, 500]),
        (["$-", "$ -", "$ (1,200.50)", "$3"], [0, 0, -1200.5, 3]),
        (["Rs123", "Rs124"], ["Rs123", "Rs124"]),
        (["#NV", "1.5", "#WERT!", "#¡DIV/0!", "#N/D", "Err:502", "####"], [None, 1.5, *[None] * 5]),
        (["#12", "#a1", "#fff", "3"], ["#12", "#a1", "#fff", "3"]),
        (["1.234", "2", "5.678"], [1.234, 2, 5.678]),
    ],
)
def test_money_and_error_cells(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize("cells", [["1.200 €", "300 €"], ["1.200", "300"], ["1.200 €", "4.512 €"]])
def test_points_that_may_mark_thousands_are_pointed_out(column, cells):
    with pytest.warns(QueryForestWarning, match='thousands.*decimal=","'):
        column(cells)
    assert column(cells, decimal=",")[0] == 1200
    assert column(cells, decimal=".")[0] == 1.2


def test_mixed_currencies_and_frequent_words_are_pointed_out(column):
    with pytest.warns(QueryForestWarning, match=r"mixes currencies \(zł, €\)"):
        assert column(["5 zł", "6 €"]) == [5, 6]
    with pytest.warns(QueryForestWarning, match='text.*"unknown".*numeric'):
        assert column([*range(40), *["unknown"] * 20])[0] == "0"


def test_labels_keep_to_one_currency(run):
    Path("a.csv").write_text("id,x\na,1\nb,2\nc,3\n")
    project = qf.Project.create("job", "a.csv", "y", id_column="id", task="regression", strategy="random")
    Path("b.csv").write_text("id,y\na,5 €\nb,6 EUR\nc,$7\n", encoding="utf-8")
    with pytest.raises(LabelError, match=r"is in \$"):
        project.teach_file("b.csv")
    Path("b.csv").write_text("id,y\na,5 €\nb,6 EUR\nc,7\n", encoding="utf-8")
    project.teach_file("b.csv")
    assert project.history()["y"].to_list() == [5, 6, 7]


def test_garbled_words_are_shown_wherever_they_are(tmp_path):
    path, right = tmp_path / "t.csv", "a,b\n" + "".join(f"1,x{each}\n" for each in "áéíóúñü") * 9
    path.write_bytes(right.encode("cp1252") + "2,Zürich\n".encode())
    with pytest.warns(QueryForestWarning, match='gives "ZÃ¼rich"'):
        qf.read_table(path)
    path.write_bytes((right * 2000).encode() + "2,Málaga\n".encode("cp1252"))
    with pytest.raises(TableError, match=r"M\ufffdlaga.*encoding="):
        qf.read_table(path)
    path.write_bytes("a,b\n1,東京、大阪\n".encode("shift_jis"))
    with pytest.raises(TableError, match=r'Windows-1252 gives ".*encoding='):
        qf.read_table(path)


@shown
def test_a_batch_that_comes_back_shows_its_labels_and_is_picked_from_in_the_first_encoding(run):
    Path("a.csv").write_text("id,x\na,1\nb,2\n")
    Path("p.csv").write_bytes("id,city\na,Łódź\nb,Opole\n".encode("cp1250"))
    Path("b.csv").write_bytes("id,note,y\na,ął ęą Łó śą żó ść,zły\nb,Łódź,čaj\n".encode("cp1250"))
    run("init job a.csv --target y --id id")
    said = "".join(run("teach job b.csv")[1:])
    assert all(word in said for word in ("z³y", "èaj", "--encoding"))
    run("init polish p.csv --target y --id id --encoding cp1250")
    assert run("teach polish b.csv --where note=Łódź")[0] == 0
    assert qf.Project.open("polish").history()["y"].to_list() == ["čaj"]
