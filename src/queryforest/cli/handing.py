"""What the commands that hand out rows share: their flags, and the next step."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import tell
from queryforest.errors import QueryForestError
from queryforest.wording import amount

if TYPE_CHECKING:
    from queryforest.project.batches.outgoing import Written

Show = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column to show. Can be repeated. Default: all.")
]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who will label the batch.")]
Budget = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="The most that the rows may cost together. It needs a cost column.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="A seed for this round alone.")]


def parse_budget(text: str | None) -> float | None:
    """It may be typed as the costs are."""
    if text is None:
        return None
    from queryforest.reading.cost_column import amounts

    if not (budget := float(amounts([text])[0])) >= 0:
        raise QueryForestError(f'--budget takes an amount of 0 or more, such as 1500 or 12.50, not "{text}".')
    return int(budget) if budget.is_integer() else budget  # `simulate` may count labels.


def tell_teach(project: "qf.Project", folder: Path, output: Path, written: "Written", by: str | None) -> None:
    from queryforest.labels.tag_cells import HOW_TO_TAG

    next_step = steps.command(
        "teach", folder, "EXPORT.json" if written.config else output, *(("--by", by) if by else ())
    )
    if written.cost is not None:
        tell(f"The batch costs {amount(written.cost)}.")
    if written.config:
        tell(f"In Label Studio, paste {written.config} as the labelling interface's code, and import {output}")
        tell(f"Next, label the tasks, export them as JSON and run: {next_step}")
    else:
        if project.settings()["task"] == "tags":
            tell(HOW_TO_TAG)
        tell(f'Next, fill in the column "{project.settings()["target"]}" and run: {next_step}')
