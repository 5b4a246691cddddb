"""The docs cover every command, and the tutorial's commands run."""

import re
from pathlib import Path

import polars as pl
import pytest
import typer

from queryforest.cli import app

DOCS = Path(__file__).parents[2] / "docs"
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_in_the_docs_and_its_example_uses_its_own_flags(name):
    assert re.search(rf"`{name}[ `]", (DOCS / "reference/projects.md").read_text("utf-8"))
    example, flags = COMMANDS[name].epilog, {flag for each in COMMANDS[name].params for flag in each.opts}
    assert example.startswith(f"Example: queryforest {name}")
    assert set(re.findall(r" (--?[a-z][\w-]*)", example)) <= flags


def test_the_tutorial_leads_from_a_file_to_predictions(run):
    text = (DOCS / "guides/tutorial.md").read_text("utf-8")
    exec(re.search(r"```py\n(.*?)```", text, re.DOTALL)[1], {})
    for command in re.findall(r"^queryforest (.*)", text, re.MULTILINE):
        if command.startswith("teach"):
            batch = command.split()[-1]
            pl.read_csv(batch).with_columns(Risk="Status").write_csv(batch)
        status, _, told = run(command)
        assert status == 0, told
        assert "Warning" not in told
    labels, predictions = pl.read_csv("labels.csv"), pl.read_csv("predictions.csv")
    truth = pl.read_csv("loans.csv")["Status"]
    assert len(labels) == 40
    assert labels["Risk"].to_list() == truth.gather(labels["row"]).to_list()
    assert predictions.columns == ["row", "Risk", "p_good", "p_bad"]
    assert predictions["p_bad"].filter(truth == "bad").mean() > predictions["p_bad"].filter(truth == "good").mean()
    assert pl.read_csv("next-month.csv").equals(predictions)
