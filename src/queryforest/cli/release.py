"""`queryforest release`."""

from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import show
from queryforest.errors import QueryForestError
from queryforest.wording import counted

EXAMPLE = "Example: queryforest release job --batch 2"


def release(
    folder: steps.Folder,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Rows, as a batch names them.")] = None,
    batch: Annotated[int | None, typer.Option(metavar="N", help="A batch, as `status` numbers it.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every pending row.")] = False,
) -> None:
    """Let pending rows be handed out again, when their batch will not come back."""
    if everything == (bool(ids) or batch is not None):
        raise QueryForestError("Give either --all, or the rows to release: --batch N or their ids.")
    project = qf.Project.open(folder)
    waiting = _in_audits(project.status())
    released = project.release(ids=ids or None, batch=batch)
    show(f"Released {counted(released, 'pending row')}.")
    status = project.status()
    if audited := waiting - _in_audits(status):
        show(
            f"{counted(audited, 'audit row')} will not be handed out again. "
            "`estimate` counts them as unanswered, and `teach` still takes their labels."
        )
    steps.show_counts(status)
    steps.tell_next(folder, status)


def _in_audits(status: dict[str, Any]) -> int:
    return sum(each["pending"] for each in status["batches"] if each["purpose"] == "audit")
