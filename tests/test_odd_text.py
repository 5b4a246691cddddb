"""Text that a shell, a spreadsheet or a file would take for something else."""

import sys
from pathlib import Path

import pandas as pd
import pytest

import queryforest as qf
from queryforest.cli import steps

LONE = "a\udce9b"


def frame(**columns):
    cells = {"id": ["a", "b", "c", "d"], "x": [1, 2, 1, 2]} | columns
    return pd.DataFrame([*zip(*cells.values(), strict=True)], columns=pd.Index([*cells], dtype=object), dtype=object)


@pytest.mark.parametrize(
    ("columns", "arguments"),
    [
        *(({name: [LONE, "b", "c", "d"]}, {}) for name in ("id", "x", "y")),
        ({LONE: [1, 2, 1, 2]}, {}),
        ({}, {"target": LONE}),
        ({}, {"classes": [LONE, "b"]}),
        ({}, {"classes": ["a", "b"], "descriptions": {"a": LONE}}),
        ({}, {"path": LONE}),
        ({}, {"path": "\ud800"}),
    ],
)
def test_a_lone_surrogate_makes_no_project(columns, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"path": "job", "target": "y", "id_column": "id"} | arguments
    with pytest.raises(qf.QueryForestError, match="is not valid text"):
        qf.Project.create(given.pop("path"), frame(**columns), **given)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("given", [{"ids": [LONE]}, {"labels": [LONE]}, {"notes": [LONE]}, {"person": LONE}], ids=ascii)
def test_a_lone_surrogate_is_not_taught(given, tmp_path):
    project = qf.Project.create(tmp_path / "job", frame(), "y", id_column="id")
    with pytest.raises(qf.QueryForestError, match="is not valid text"):
        project.teach(**{"ids": ["a"], "labels": ["🙂"]} | given)
    project.teach(ids=["b"], labels=["🙂"])
    assert project.status()["labelled"] == 1


def test_an_export_is_marked_for_excel_or_says_what_to_do(run):
    qf.Project.create("job", frame(y=["é", "ü", "é", None]), "y", id_column="id", model="forest")
    assert "write a.xlsx" in run("export job -o a.csv")[2]
    assert "Excel" not in run("export job --all -o b.csv")[2]
    assert [Path(name).read_text("utf-8")[0] for name in ("a.csv", "b.csv")] == ["i", "\ufeff"]


@pytest.mark.parametrize(
    ("word", "spelt"),
    [
        (r"C:\jobs\größe.csv", r"C:\jobs\größe.csv"),
        ("my job\\", r'"my job\\"'),
        ('it\'s "a" & b', '"it\'s ""a"" & b"'),
        ("5% of $", '"5% of $"'),
        ("%X%", '""^%"X%"'),
        ("$(x)", '"`$(x)"'),
    ],
)
def test_a_hint_is_quoted_for_windows(word, spelt, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert steps.command("status", word) == f"queryforest status {spelt}"
