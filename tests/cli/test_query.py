import csv
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest

import queryforest as qf
from queryforest.project import outputs
from queryforest.project.batches import form


def lines(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def ids(path):
    return sorted(int(line["id"][1:]) for line in lines(path))


@pytest.fixture
def job(run):
    rows = [f"r{i},{i},{['north', 'south', 'a=b'][i % 3]},2024-01-{i + 1:02}" for i in range(30)]
    Path("data.csv").write_text("\n".join(["id,age,region,seen", *rows]))
    settings = {"classes": ["no", "yes, surely"], "strategy": "random", "kinds": {"age": "numeric"}}
    return qf.Project.create("job", "data.csv", "y", id_column="id", **settings)


def test_a_batch_has_the_id_an_empty_label_and_the_cells(run, job):
    code, _, said = run("query job -n 4 -o b.csv --by A")
    assert code == 0
    assert "queryforest teach job b.csv --by A" in said
    assert list(lines("b.csv")[0]) == ["id", "y", "age", "region", "seen"]
    assert [(line["y"], line["id"]) for line in lines("b.csv")] == [("", f"r{line['age']}") for line in lines("b.csv")]
    assert [(batch["person"], batch["pending"]) for batch in job.status()["batches"]] == [("A", 4)]


def test_batches_do_not_overlap_and_the_end_of_the_pool_is_said(run, job):
    run("query job -n 20 -o a.csv")
    assert "No more rows" in run("query job -n 20 -o b.csv")[2]
    assert sorted(ids("a.csv") + ids("b.csv")) == list(range(30))
    code, _, said = run("query job -o c.csv")
    assert code == 1
    assert "No rows are left" in said
    assert not Path("c.csv").exists()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--where region=NORTH --where age<10", [0, 3, 6, 9]),
        ("--where region=north --where region=south --where age>=27", [27, 28]),
        ("--where region=a=b --where age<=5", [2, 5]),
        ("--where region!=north --where seen<2024-01-04", [1, 2]),
        ("--where age>28,5", [29]),
    ],
)
def test_where_limits_the_rows(run, job, flags, expected):
    run(f"query job -o b.csv {flags}")
    assert ids("b.csv") == expected


@pytest.mark.parametrize("text", ["id\nr4\nr7\nr9\n", "r4\nr7\nr9", "why; ID \nx;r9\nx;r4\nx;r7\nx;other\n"])
def test_only_takes_ids_with_or_without_a_header(run, job, text):
    Path("ids.csv").write_text(text)
    run("query job -o b.csv --only ids.csv --show region")
    assert ids("b.csv") == [4, 7, 9]
    assert list(lines("b.csv")[0]) == ["id", "y", "region"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--where regoin=north", 'Did you mean "region"'),
        ("--where region", "COLUMN=VALUE"),
        ("--where region=west", "No row meets"),
        ("--where region>a", "neither numbers nor dates"),
        ("--where age=old", "no clear value"),
        ("--where seen>01/02/2024", "no clear value"),
        ("--show agee", 'Did you mean "age"'),
        ("--again 3", "no batch 3"),
        ("-n 0", "0"),
        ("-o b.doc", "no table format"),
        ("-o nowhere/b.csv", "no folder"),
        ("-o data.csv --force", "rows came from it"),
        ("-o job/rows/b.csv --force", "own files"),
        ("-o job/vectors/b.csv --force", "own files"),
    ],
)
def test_a_bad_request_hands_out_nothing(run, job, flags, cause):
    code, _, said = run(f"query job -o b.csv {flags}")
    assert code == 1
    assert cause in said
    assert job.status()["pending"] == 0


def test_a_batch_that_cannot_be_written_is_withdrawn(run, job, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(form, "write_table", full)
    assert run("query job -o b.csv")[0] == 1
    assert job.status()["pending"] == 0


def test_again_writes_what_is_still_pending(run, job):
    run("query job -n 5 -o a.csv")
    job.teach(ids=[lines("a.csv")[0]["id"]], labels=["no"])
    run("query job --again 1 -o b.csv")
    assert lines("b.csv") == lines("a.csv")[1:]


def test_a_batch_is_written_over_only_when_nothing_is_lost(run, job):
    run("query job -n 3 -o b.csv")
    assert run("query job -n 3 -o b.csv")[0] == 0
    Path("b.csv").write_text(filled := Path("b.csv").read_text().replace(",,", ",NO,"))
    assert "not been taught" in run("query job -o b.csv --force")[2]
    assert Path("b.csv").read_text() == filled
    run("teach job b.csv")
    assert run("query job -n 3 -o b.csv")[0] == 0
    Path("b.csv").write_text(Path("b.csv").read_text().replace(",,", ",nope,"))
    assert "not been taught" in run("query job -o b.csv --force")[2]
    Path("b.csv").write_text(Path("b.csv").read_text().replace("id,y,", "id,answer,"))
    assert "may hold labels" in run("query job -o b.csv --force")[2]


def test_other_files_need_force_and_a_copy_of_the_source_is_safe(run, job):
    Path("other.csv").write_text("a,b\n1,2\n")
    assert "--force" in run("query job -o other.csv")[2]
    assert run("query job -o other.csv --force")[0] == 0
    Path("copy.csv").write_bytes(Path("data.csv").read_bytes())
    assert "rows came from it" in run("query job -o copy.csv --force")[2]


def test_labels_on_one_of_several_sheets_are_safe(job):
    from xlsxwriter import Workbook

    with Workbook("b.xlsx") as book:
        pl.DataFrame({"a": [1, 2]}).write_excel(book, "sums")
        pl.DataFrame({"id": ["r1"], "y": ["no"]}).write_excel(book, "labels")
    with pytest.raises(qf.QueryForestError, match="not been taught"):
        outputs.check_output(job._workspace, Path("b.xlsx"), force=True)


def test_a_workbook_has_a_drop_down_a_frozen_header_and_ids_as_text(run):
    classes = [f"a long class, number {i}" for i in range(40)]
    qf.Project.create("job", pl.DataFrame({"x": [1.5, 2.5, 0.5]}), "y", classes=classes, strategy="random")
    run("query job -o b.xlsx")
    with zipfile.ZipFile("b.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert 'sqref="B2:B4"><formula1>choices!$A$1:$A$41<' in sheet
    assert 'state="frozen"' in sheet
    assert pl.read_excel("b.xlsx", sheet_name="choices", has_header=False)[:, 0].to_list() == [*classes, "skip"]
    assert pl.read_excel("b.xlsx")["row"].sort().to_list() == ["0", "1", "2"]


def test_a_batch_can_have_more_columns_and_labels(job):
    extra = [pl.Series("age", [0.5, 0.25])]
    form.write_form(job._workspace, Path("b.csv"), [2, 1], show=["age"], extra=extra, labels=["no", None])
    assert Path("b.csv").read_text() == "id,y,age_,age\nr2,no,0.5,2\nr1,,0.25,1\n"


@pytest.mark.parametrize(
    ("command", "heavy"),
    [
        ("query job -o b.csv", {"sklearn", "scipy.special", "scipy.optimize"}),
        ("predict job -o p.csv", {"sklearn", "scipy.special", "scipy.optimize"}),
        ("teach job t.csv", {"numba", "scipy", "clevercsv"}),
    ],
)
def test_a_command_loads_no_more_than_it_needs(job, command, heavy):
    job.add(pl.read_csv("data.csv").with_columns(id="s" + pl.col("id")))
    job.query(1)
    job.teach(rows=range(2, 42), labels=["no", "yes, surely"] * 20)
    Path("t.csv").write_text("id,y\nr1,no\n")
    job.predict()  # Compiling loads more.
    for model in Path("job/cache").glob("*.qf"):
        model.unlink()
    script = f"""import sys
from queryforest.cli import main
try:
    main({command.split()})
except SystemExit as stop:
    print(stop.code, {heavy!r} & set(sys.modules))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "0 set()"


def test_where_takes_the_language_of_hints_and_warns_of_an_unknown_level(run, job):
    said = run(["query", "job", "-o", "b.csv", "--where", "age<2 or region contains SOU and age>24 or region=nort"])[2]
    assert ids("b.csv") == [0, 1, 25, 28]
    assert 'Did you mean "north"' in said


def test_a_budget_alone_limits_a_batch_and_status_shows_the_cost(run):
    Path("data.csv").write_text("\n".join(["a;price", *(f"{i % 37},5;0,50 EUR" for i in range(60))]))
    assert run("init job data.csv --target y --cost price")[0] == 0
    code, _, said = run("query job --budget 12,50 -o b.csv")
    assert (code, len(Path("b.csv").read_text("utf-8").splitlines())) == (0, 26)
    assert "The batch costs 12.5." in said
    assert 'Cost ("price"): 0 spent, 12.5 pending' in run("status job")[1]
    assert "The cheapest row that is left costs 0.5." in run("query job --budget 0.2 -o c.csv")[2]
    assert "--budget takes an amount" in run("query job --budget much -o c.csv")[2]
    assert "an audit of 4 rows" in run("audit job --budget 2 -o c.csv")[2]
    assert qf.Project.open("job").settings()["kinds"] == {}
    assert run("configure job --use price")[0] == 0
    assert qf.Project.open("job").settings()["kinds"] == {"price": "numeric"}
