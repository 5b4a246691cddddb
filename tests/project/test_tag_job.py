"""A project whose rows have several tags, through the files that people fill in."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

import queryforest as qf
from queryforest.project.batches.form import write_form

LISTS = [["a", "b"], ["b"], [], None, ['é "q"', "x, y"], ["b", "A"]]


@pytest.fixture
def job(run):
    first = ["card;loan", "loan", "none", "fees;card", "card", "fees"]
    table = pl.DataFrame({"x": [row + 0.5 for row in range(40)], "t": first + [None] * 34})
    table.write_csv("pool.csv")
    assert run("init job pool.csv --target t --task tags --seed 0")[0] == 0
    return qf.Project.open("job")


def taught(job, text, **options):
    Path("back.csv").write_text(text)
    return job.teach_file("back.csv", **options)


@pytest.mark.parametrize("form", ["polars", "arrays", "sets", "parquet", "ndjson"])
def test_a_column_of_lists_gives_the_first_labels(tmp_path, form):
    table = pl.DataFrame({"x": [1.5, 2, 3, 4, 5, 6], "t": LISTS})
    if form in ("parquet", "ndjson"):
        getattr(table, f"write_{form}")(path := tmp_path / f"t.{form}")
        table = path
    elif form != "polars":
        sets = pd.Series([each if each is None else set(each) for each in LISTS])
        table = table.to_pandas() if form == "arrays" else table.to_pandas().assign(t=sets)
    labels = qf.Project.create(tmp_path / "job", table, "t", task="tags").labelled()[1]
    assert labels.tolist() == [["a", "b"], ["b"], [], ["x, y", 'é "q"'], ["a", "b"]]


def test_a_file_is_taught_counted_renamed_and_undone(job, run):
    taught(job, 'row;t\n10;"Loan; card"\n11;none\n12;skip\n13;\n')
    status = job.status()
    assert (status["classes"], status["untagged"], status["skipped"]) == ({"card": 4, "fees": 2, "loan": 3}, 2, 1)
    assert "(none)" in run("status job")[1]
    job.configure(rename={"loan": "card"})
    assert job.status()["classes"] == {"card": 5, "fees": 2}
    assert taught(job, "row,t\n10,card;loan\n11,none\n12,skip\n").repeated == 3
    job.undo()
    assert run("export job -o labels.csv")[0] == 0
    assert pl.read_csv("labels.csv")["t"].to_list() == ["card", "card", "none", "card;fees", "card", "fees"]
    with pytest.raises(qf.QueryForestError, match="cannot be a tag"):
        job.configure(rename={"fees": "none"})


@pytest.mark.parametrize(("head", "cause"), [("row;t", "quotes"), ("row;t;note", 'tag "loan" is in the column')])
def test_tags_that_the_files_separator_cut_apart_are_refused(job, head, cause):
    with pytest.raises(qf.QueryForestError, match=cause):
        taught(job, f"{head}\n10;card;loan\n11;fees\n")


@pytest.mark.parametrize("labels", [[[0, 1, 0], [1, 1, 0]], pd.DataFrame({"a": [0, 1], "b": [1, 1]})])
def test_indicators_are_refused(job, labels):
    with pytest.raises(qf.QueryForestError, match="names of each row's tags"):
        job.teach([10, 11], labels)


def test_a_sheet_offers_the_tags_and_allows_several(job, run):
    job.configure(classes=["card", "fees", "loan"])
    assert 'Put ";" between' in run("query job -n 3 -o batch.xlsx")[2]
    with zipfile.ZipFile("batch.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "choices!$A$1:$A$5" in sheet
    assert "; between" in sheet.replace("&quot;", "")
    assert "showErrorMessage" not in sheet
    write_form(job._workspace, Path("back.xlsx"), [20, 21], labels=["fees; card", None])
    assert job.teach_file("back.xlsx").unanswered == 1
    assert job.history()["t"][-1] == "card;fees"


def test_a_change_is_told_in_lists(job):
    assert job.teach([0], [[]]).changed == ((0, ["card", "loan"], []),)


@pytest.mark.parametrize("name", ["card;loan", "None"])
def test_no_hint_or_description_brings_in_a_tag_that_no_cell_can_spell(job, name):
    table = pl.read_csv("pool.csv")
    for attempt in (
        lambda: job.hint("x > 3", name),
        lambda: job.configure(descriptions={name: "Any"}),
        lambda: qf.Project.create("other", table, "t", task="tags", descriptions={name: "Any"}),
        lambda: qf.ActiveLearner(table.drop("t"), task="tags").hint("x > 3", name),
        lambda: qf.ActiveLearner(table.drop("t"), task="tags", descriptions={name: "Any"}),
    ):
        with pytest.raises(qf.QueryForestError, match="cannot be a tag"):
            attempt()
    assert job.classes_.tolist() == ["card", "fees", "loan"]


@pytest.mark.parametrize("last", ["none", "card"])
def test_a_report_can_be_made_while_tags_are_yet_to_show(run, last):
    pl.DataFrame({"x": [row + 0.5 for row in range(80)], "t": ["none"] * 39 + [last] + [None] * 40}).write_csv("t.csv")
    assert run("init job t.csv --target t --task tags")[0] == 0
    assert run("report job -o report.html")[0] == 0


def test_a_leak_names_its_tag(tmp_path):
    table = pl.DataFrame({"x": [row % 2 for row in range(40)], "t": ["card", "card;loan"] * 20})
    with pytest.warns(qf.QueryForestWarning, match='"x" all but gives the label away: for the tag "loan", it'):
        qf.Project.create(tmp_path / "job", table, "t", task="tags")


def test_predictions_are_known_as_guesses(job, run):
    run("predict job -o guesses.csv")
    with pytest.warns(qf.QueryForestWarning, match="came from a model"):
        job.teach_file("guesses.csv")
    with pytest.warns(qf.QueryForestWarning, match="came from a model"):
        again = job.add(pl.read_csv("guesses.csv").rename({"row": "x"}))
    assert (again.labels, job.status()["labelled"]) == (0, 6)


def test_agreement_is_measured_for_sets_and_for_each_tag(job, run):
    job.teach(range(10, 14), [["card", "loan"], ["card"], [], ["fees"]], person="ann")
    job.teach(range(10, 14), [["card"], ["card"], [], ["fees", "card"]], person="bob")
    (pair,) = job.review(1).agreement.pairs
    assert (pair.agreement, pair.overlap) == (0.5, 0.75)
    assert [(each.tag, each.both, each.one) for each in pair.tags] == [("card", 2, 1), ("fees", 1, 0), ("loan", 0, 1)]
    assert pair.tags[0].kappa == pytest.approx(cohen_kappa_score([1, 1, 0, 0], [1, 1, 0, 1]))
    first = job.review(1).labels[0]
    assert (first.label, first.conflict) == (["card"], {"ann": ["card", "loan"], "bob": ["card"]})
    assert pair.kappa == pytest.approx(1 - (2 / 4) / (8 / 16 + 6 / 16 + 4 / 16))
    assert json.loads(run("review job --json")[1])["conflicts"][0]["labels"] == {
        "ann": ["card", "loan"],
        "bob": ["card"],
    }
    assert "75% of a row's tags" in run("review job -o review.csv")[1]
    assert job.teach_file("review.csv").outcomes[0][1].changed == ()
    assert job.review(1).agreement.conflicts == ()
