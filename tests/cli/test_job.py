"""The commands that start and look after a project."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.cli import main

pytestmark = pytest.mark.filterwarnings("default::queryforest.errors.QueryForestWarning")


def table(start=0, stop=60):
    """The first 20 rows have a label, which follows from `size`."""
    rows = range(start, stop)
    return pl.DataFrame(
        {
            "id": [f"{row:04}" for row in rows],
            "size": [row % 10 + 0.5 for row in rows],
            "colour": [("red", "blue", None)[row % 3] for row in rows],
            "y": [None if row >= 20 else "big" if row % 10 >= 5 else "small" for row in rows],
        }
    )


@pytest.fixture
def job(run):
    table().write_csv("data.csv")
    assert run("init job data.csv --target y --id id --model forest --trees 20")[0] == 0
    return qf.Project.open("job")


def test_inspect_says_how_the_file_and_each_column_was_read(run):
    text = table().with_columns(same=1).write_csv(separator=";", decimal_comma=True)
    Path("data.csv").write_text(f"Export\n\n{text}", "utf-16")
    _, shown, told = run("inspect data.csv --json")
    found = json.loads(shown)
    assert found["rows"] == 60
    assert found["found"] == {"format": "CSV", "encoding": "utf-16", "separator": ";", "header_line": 3}
    assert [[each[key] for key in ("name", "kind", "missing", "distinct")] for each in found["columns"]] == [
        ["id", "identifier", 0, 60],
        ["size", "numeric", 0, 10],
        ["colour", "nominal", 20, 2],
        ["y", "nominal", 40, 2],
        ["same", "constant", 0, 1],
    ]
    assert "queryforest init job data.csv" in told
    assert "decimal comma" in run("inspect data.csv")[1]
    assert json.loads(run("inspect data.csv --json --kind size=nominal")[1])["columns"][1]["kind"] == "nominal"


def test_inspect_shows_a_workbook_with_nothing_to_learn_from(run):
    table().select("id").write_excel("ids.xlsx", worksheet="Ids")
    found = json.loads(run("inspect ids.xlsx --json")[1])
    assert found["found"] == {"format": "Excel", "sheet": "Ids", "header_row": 1}
    assert found["columns"][0]["kind"] == "identifier"


def test_init_takes_the_first_labels_and_status_counts_them_without_heavy_libraries(job):
    job.query(3)
    arguments = [sys.executable, "-X", "importtime", "-m", "queryforest", "status", "job", "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    expected = {"rows": 60, "labelled": 20, "pending": 3, "skipped": 0, "classes": {"big": 10, "small": 10}}
    assert json.loads(done.stdout).items() >= expected.items()
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"numba", "polars", "sklearn"}


def test_init_names_identifiers_and_suggests_rare_for_positives_alone(run):
    table().with_columns(pl.col("y").replace("small", None)).write_csv("data.csv")
    told = run("init job data.csv --target y")[2]
    assert 'identifier, since it differs in every row: "id"' in told
    assert 'strategy "rare"' in told


@pytest.mark.parametrize(("typed", "classes"), [("1,0", [1, 0]), ("01,1a", ["01", "1a"]), ('"a,b",c', ["a,b", "c"])])
def test_typed_classes_keep_their_spelling(run, typed, classes):
    table().write_csv("data.csv")
    run(f"init job data.csv --target new --id id --classes {typed}")
    assert qf.Project.open("job").classes_.tolist() == classes


def test_the_next_step_can_be_pasted(job, capsys):
    Path("job").rename("my $job's")
    with pytest.raises(SystemExit):
        main(["status", "my $job's"])
    step = capsys.readouterr().err.partition(": ")[2]
    assert shlex.split(step)[:3] == ["queryforest", "query", "my $job's"]


def test_the_pool_new_rows_and_a_saved_model_get_the_same_predictions(job, run):
    for command in ("predict job -o a.csv", "predict job data.csv -o b.csv", "save-model job -o m.qf"):
        assert run(command)[0] == 0
    run("predict m.qf data.csv -o c.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text() == Path("c.csv").read_text()
    found = pl.read_csv("a.csv", schema_overrides={"id": pl.String})
    assert found["id"].equals(table()["id"])
    assert found["y"].to_list() == ["big" if size > 5 else "small" for size in table()["size"]]
    np.testing.assert_allclose(found.select("p_big", "p_small"), job.predict_proba())


@pytest.mark.parametrize("command", ["predict", "export", "save-model"])
def test_no_output_is_written_over_someones_file(job, run, command):
    Path("mine.csv").write_text("mine")
    assert run(f"{command} job -o data.csv --force")[0] == 1
    assert "--force" in run(f"{command} job -o mine.csv")[2]
    assert Path("mine.csv").read_text() == "mine"
    assert run(f"{command} job -o mine.csv --force")[0] == run(f"{command} job -o mine.csv")[0] == 0


def test_export_has_what_counts_and_the_history_has_the_rest(job, run):
    job.teach(ids=["0030", "0000"], labels=["small", "big"], person="A")
    job.skip(ids=["0031"])
    job.teach(ids=["0032"], labels=["big"], person="B")
    assert "Teaching 4 is undone" in run("undo job")[1]
    run("export job -o labels.parquet --cells")
    labels = pl.read_parquet("labels.parquet")
    assert len(labels) == 21
    assert labels.filter(labelled_by="A").select("id", "y", "size").rows() == [
        ("0000", "big", 0.5),
        ("0030", "small", 0.5),
    ]
    run("export job -o all.parquet --history")
    assert pl.read_parquet("all.parquet").filter("undone")["id"].to_list() == ["0032"]
    run("undo job 2")
    assert [each["undoes"] for each in json.loads(run("history job --json")[1])] == [None] * 4 + [4, 2]
    assert "undoes 2" in run("history job")[1]


def test_audit_rows_are_exported_only_when_asked_for(job, run):
    from queryforest.project.db import handouts

    with job._workspace.database.write() as db:
        handouts.hand_out(db, {40: 1.0}, None, None, table_rows=60)
    job.teach(rows=[40], labels=["small"])
    run("export job -o training.parquet")
    run("export job -o both.parquet --audit")
    assert len(pl.read_parquet("training.parquet")) == 20
    assert pl.read_parquet("both.parquet").filter(purpose="audit")["id"].to_list() == ["0040"]


def test_add_does_not_double_known_ids(job, run):
    table(50, 70).write_csv("more.csv")
    assert "Added 10 rows, with 0 labels. Left out 10 rows" in run("add job more.csv --relearn")[1]
    assert job.status()["rows"] == 70


def test_release_frees_ids_a_batch_or_all(job, run):
    first = job.query(3)
    job.query(4)
    for words, left in ((first.ids[0], 6), ("--batch 2", 2), ("--all", 0)):
        run(f"release job {words}")
        assert job.status()["pending"] == left


def test_configure_changes_only_what_is_named(job, run):
    run("configure job --ignore colour --rename big=>=5")
    run("configure job --alpha 0.5 --rename >=5=large --seed 7")
    assert [each.name for each in job.schema.inputs] == ["size"]
    assert job.status()["classes"] == {"large": 10, "small": 10}
    shown = run("configure job")[1]
    assert all(words in shown for words in ("n_trees=20", "alpha=0.5", "forest", "7"))
    run("configure job --use colour --kind size=nominal --strategy rare --positive large")
    assert job.schema.input_kinds == {"size": "nominal", "colour": "nominal"}
    assert "wanted=large" in run("configure job --explore 0.2")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("init job data.csv --target y", "a project already"),
        ("init other data.csv --target y --strategy sqbf,random", "one strategy"),
        ("init other data.csv --target y --positive big", "--strategy rare"),
        ("status nowhere", "nowhere"),
        ("configure job --rename big", "OLD=NEW"),
        ("configure job --use size", "--ignore"),
        ("configure job --ignore sise", '"size"'),
        ("configure job --classes a,b", "--rename"),
        ("release job", "--all"),
        ("release job 9999", "9999"),
        ("undo job", "no `teach` to undo"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(job, run, command, message):
    before = job.status()
    status, _, told = run(command)
    assert status == 1
    assert message in told
    assert job.status() == before


def test_add_refuses_known_ids_that_gained_a_decimal_point(job, run):
    table(50, 70).with_columns(pl.col("id") + ".0").write_csv("more.csv")
    assert '"0050.0", and the project has "0050"' in run("add job more.csv")[2]
    assert job.status()["rows"] == 60


def test_a_level_with_a_no_break_space_is_the_same_level_in_new_rows(run):
    table().with_columns(pl.col("colour") + "\u00a0paint").write_csv("data.csv")
    run("init job data.csv --target y --id id --model forest")
    status, _, told = run("predict job data.csv -o out.csv")
    assert status == 0
    assert "never saw" not in told


@pytest.mark.parametrize(
    ("flags", "strategy"), [("", "auto"), ("--trees 9", "sqbf"), ("--strategy qbc --trees 9", "qbc")]
)
def test_a_flag_of_sqbf_alone_means_sqbf(run, flags, strategy):
    Path("rows.csv").write_text("x\n1.5\n2.5\n")
    run(f"init job rows.csv --target y {flags}")
    run("init other rows.csv --target y")
    run(f"configure other {flags}")
    assert [qf.Project.open(name).status()["strategy"] for name in ("job", "other")] == [strategy] * 2


def test_a_cost_column_is_named_as_no_input_with_the_command_that_makes_it_one(run, job):
    told = run("configure job --cost size")[2]
    assert "size" not in job.schema.input_columns
    assert run(told.partition("run: queryforest ")[2].splitlines()[0])[0] == 0
    assert "size" in job.schema.input_columns
    assert "does not learn" not in run("configure job --cost size")[2]


def test_teach_counts_the_finds_of_a_search(run, job):
    job.configure(strategy="rare")
    Path("finds.csv").write_text("id,y\n0025,big\n0026,big\n0030,small\n")
    assert "By class: big +2, small +1" in run("teach job finds.csv")[1]


def test_export_says_that_it_leaves_out_the_audit(run, job):
    job.teach(job.audit(3), ["big"] * 3)
    assert "leaves out the 3 labels of audit rows" in run("export job -o labels.csv")[2]
    assert "leaves out" not in run("export job -o labels.csv --audit")[2]


def test_status_drops_a_too_early_that_counted_fewer_labels(run, job):
    assert "too early" in run("status job --refresh")[1]
    job.teach(rows=[25], labels=["big"])
    assert "too early" not in run("status job")[1]
