from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from IPython.core.formatters import DisplayFormatter
from lxml import html
from scipy import sparse

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of

MARKUP = "<b>a</b> &lt; $5 or $6 {0}"
X = np.random.default_rng(0).normal(size=(60, 2))


def shown(value):
    """What Jupyter gets, parsed."""
    return html.fromstring(DisplayFormatter().format(value)[0]["text/html"])


def lines(value):
    return [[cell.text_content() for cell in line] for line in shown(value).iter("tr")]


def words(value):
    return " ".join(shown(value).itertext())


def batch_of(table, n=100, **settings):
    return qf.ActiveLearner(table, strategy="random", random_state=0, **settings).query(n)


@pytest.mark.parametrize("form", [pl.DataFrame, pd.DataFrame, pa.table])
def test_a_batch_shows_its_rows_alike_from_any_library(form):
    columns = {"id": ["07", "08", "09"], "x": [1 / 3, None, 2.0], "kind": ["a", "b", None], "n": [2**60 + 1, 0, -5]}
    header, *rows = lines(batch_of(form(columns), id_column="id"))
    assert header == ["row", "id", "x", "kind", "n"]
    assert sorted(rows) == [
        ["0", "07", "0.333333", "a", "1152921504606846977"],
        ["1", "08", "", "b", "0"],
        ["2", "09", "2", "", "-5"],
    ]


@pytest.mark.parametrize("form", [pl.DataFrame, pd.DataFrame, pa.table])
def test_cells_are_spelt_for_people(form):
    columns = {
        "sum": [12345.67, 250000.0],
        "took": [timedelta(hours=34), None],
        "day": [date(2020, 1, 31), None],
        "text": ["word " * 300, "2.0"],
    }
    assert sorted(lines(batch_of(form(columns), kinds={"text": "nominal"}))[1:]) == [
        ["0", "12345.67", "1 day, 10:00:00", "2020-01-31", "word " * 300],
        ["1", "250000", "", "", "2.0"],
    ]


def test_a_large_batch_is_cut_and_says_so():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(80, 300))).with_columns(column_0=pl.lit("word " * 2000))
    header, *rows = lines(batch := batch_of(table))
    assert (len(header), len(rows), len(rows[0][1])) == (31, 50, 801)
    assert "first 50 of 80 rows and 30 of 300 columns" in words(batch)
    assert len(batch._repr_html_()) < 200_000


def test_a_sparse_row_lists_its_filled_cells():
    matrix = sparse.lil_array((3, 20_000))
    matrix[0, 19_999], matrix[1, :12] = 2.5, 1
    assert sorted(lines(batch_of(matrix))[1:]) == [
        ["0", "x19999=2.5"],
        ["1", ", ".join(f"x{column}=1" for column in range(10)) + " and 2 more"],
        ["2", "all zero"],
    ]


def test_a_vector_is_shortened():
    table = pl.DataFrame({"x": [1, 2], "vector": [[0.5] * 384, [0.25] * 384]})
    assert min(lines(batch_of(table))[1:]) == ["0", "1", "[0.5, 0.5, 0.5, ... 384 numbers]"]


def test_a_learner_and_a_project_show_their_counts_without_fitting(tmp_path):
    for job in (qf.ActiveLearner(X), qf.Project.create(tmp_path / "job", X)):
        job.teach(rows=range(5), labels=["b", "a", "b", "b", "a"])
        job.skip(rows=[7])
        assert "60 rows 5 labelled 1 skipped" in words(job)
        assert "Columns: 2 numeric." in words(job)
        assert lines(job)[1:] == [["b", "3", ""], ["a", "2", ""]]
        assert "_model" not in vars(snapshot_of(job))


def test_many_classes_are_counted_and_an_empty_batch_shows():
    learner = qf.ActiveLearner(X)
    learner.teach(range(60), [f"class {row % 20}" for row in range(60)])
    assert len(lines(learner)) == 13
    assert "and 8 more" in words(learner)
    assert words(learner.query(5)) == "Batch of 0 rows"


def test_a_tree_shows_its_size_and_a_picture():
    tree = qf.DecisionTreeClassifier()
    assert not shown(tree).xpath("//img")
    tree.fit([[0], [1], [2], [3]], ["a", "a", "b", "b"])
    assert "one of 2 classes: a, b" in words(tree)
    assert "2 leaves 1 depth" in words(tree)
    assert shown(tree).xpath("//img/@src")[0].startswith("data:image/png;base64,iVBOR")


def test_a_simulation_shows_each_strategys_area():
    simulation = qf.simulate(
        X, X[:, 0] > 0, strategies=["margin", "random"], sizes=[6, 12], repeats=2, model="forest", random_state=0
    )
    for line, (name, area, *_) in zip(lines(simulation)[1:], simulation.summary().iter_rows(), strict=True):
        assert (line[0], line[1].split()[0]) == (name, f"{area:.3f}")


def test_users_text_stays_text(tmp_path):
    table = pl.DataFrame({MARKUP: [MARKUP, "plain"] * 10, "x": range(20)})
    project = qf.Project.create(tmp_path / "job", table, f"Is {MARKUP} so?", classes=[MARKUP, "plain"], ignore=[MARKUP])
    tree = qf.DecisionTreeClassifier().fit(table, table[MARKUP])
    for value in (project, project.query(20), tree):
        card = shown(value)
        assert MARKUP in card.text_content()
        assert not card.xpath("//b")
        assert max(text.count("$") for text in card.itertext()) == 1  # Two would be typeset as a formula.
