"""The docs cover every command."""

import re
from pathlib import Path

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
