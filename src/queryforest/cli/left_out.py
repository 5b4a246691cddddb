"""Naming the columns that a model does not learn from, though nobody asked to ignore them."""

from pathlib import Path
from typing import TYPE_CHECKING

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import tell
from queryforest.wording import listed

if TYPE_CHECKING:
    from queryforest.table.schema import Schema

_SHOWN = 10


def tell_of_constants(schema: "Schema") -> None:
    names = [f'"{each.name}"' for each in schema.listed_columns if each.kind == "constant" and not each.ignored]
    if names and schema.named:  # A matrix keeps its constant columns.
        tell(f"Left out as constant: {listed(names, _SHOWN)}.")


def tell_of_cost(project: "qf.Project", folder: Path) -> None:
    if (cost := project.settings()["cost_column"]) and cost not in project.schema.input_columns:
        use = steps.command("configure", folder, "--use", cost)
        tell(f'The model does not learn from the cost "{cost}". If it bears on the label, run: {use}')
