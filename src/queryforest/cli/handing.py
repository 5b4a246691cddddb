"""What the commands that hand out rows share: their flags, and writing the batch."""

from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import tell
from queryforest.errors import TableError
from queryforest.wording import suggestion

Show = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="A column to show. Can be repeated. Default: all.")
]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who will label the batch.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="A seed for this round alone.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="The cores to use. Default: all.")]


def shown_columns(project: "qf.Project", names: list[str] | None) -> list[str]:
    from queryforest.project.batches.returned import find_column

    if not names:
        return []
    state, shown = project._state(), []
    columns = list(dict.fromkeys([*state.settings.columns, *state.table.names]))  # They differ if the table is sparse.
    for name in names:
        if (found := find_column(name, columns)) is None:
            raise TableError(f'--show: the table has no column "{name}". {suggestion(name, columns)}')
        shown.append(found)
    return shown


def for_label_studio(output: Path) -> bool:
    return output.suffix.lower() == ".json"


def check_output(project: "qf.Project", output: Path, force: bool) -> None:
    from queryforest.integrations.label_studio.outgoing import config_path
    from queryforest.project import outputs
    from queryforest.table.writing import check_table_ending

    if for_label_studio(output):
        outputs.check_output(project, config_path(output), force)
    else:
        check_table_ending(output)
    outputs.check_output(project, output, force)


def write(
    project: "qf.Project", output: Path, number: int, rows: list[int], shown: list[str], *, force: bool, new: bool
) -> None:
    from queryforest.integrations.label_studio.outgoing import write_tasks
    from queryforest.project import outputs
    from queryforest.project.batches.outgoing import write_batch

    with outputs.delivering(project, output, number, new=new):
        check_output(project, output, force)  # Someone may have saved the file during the round.
        with steps.working("Writing the batch"):
            (write_tasks if for_label_studio(output) else write_batch)(project, output, rows, show=shown)


def tell_teach(project: "qf.Project", folder: Path, output: Path, by: str | None) -> None:
    from queryforest.integrations.label_studio.outgoing import config_path

    returned = "EXPORT.json" if for_label_studio(output) else output
    next_step = steps.command("teach", folder, returned, *(("--by", by) if by else ()))
    if for_label_studio(output):
        tell(f"In Label Studio, paste {config_path(output)} as the labelling interface's code, and import {output}")
        tell(f"Next, label the tasks, export them as JSON and run: {next_step}")
        return
    tell(f'Next, fill in the column "{project._state().settings.target}" and run: {next_step}')
