"""A project's batches as Label Studio's tasks, and its exports as labels. Nothing here talks to a server."""

import os
from collections.abc import Sequence
from typing import Any

from queryforest import checks
from queryforest.errors import QueryForestError
from queryforest.learner.batch import Batch
from queryforest.project.batches.label_studio import tasks as outgoing
from queryforest.project.batches.label_studio.taking import teach_export
from queryforest.project.batches.returned import Allowances
from queryforest.project.project import Project
from queryforest.project.teaching import Taught, checked_person
from queryforest.project.workspace import Workspace

__all__ = ["Taught", "config", "tasks", "teach"]


def config(project: Project) -> str:
    """The labelling config, as XML: the row's cells, the classes or a number, and a note.

    Unless the project's classes are fixed, it also has a field for a class that is not listed.
    """
    return outgoing.config(_opened(project))


def tasks(project: Project, batch: Batch, *, show: Sequence[str] | None = None) -> list[dict[str, Any]]:
    """A task for each row of a batch from `query`, `audit` or `pending`. `show` limits the columns."""
    workspace = _opened(project)
    return outgoing.tasks(workspace, workspace.state().ids.find(batch).tolist(), checks.names(show))


def teach(
    project: Project,
    export: str | os.PathLike[str] | Sequence[Any],
    *,
    person: str | None = None,
    new_class: bool = False,
    skip_unknown: bool = False,
    by_id: bool = False,
    again: bool = False,
    dry_run: bool = False,
) -> Taught:
    """Save the labels of an export: all of them, or none if one is wrong.

    Each annotator is a person of the project. Where they differ, all answers are logged, and the one that counts is
    that marked as ground truth, or else the latest. A cancelled task is a skip, unless someone labelled it.

    Args:
        project: The project that the tasks came from.
        export: A JSON or JSON-MIN file, or the list that it holds.
        person: A name for the export's one annotator.
        new_class: Accept typed classes that look like slips.
        skip_unknown: Leave out the tasks of other projects, which are otherwise an error.
        by_id: Take another project's tasks by their ids, as when the project was made again from the same table.
        again: Teach annotations that were taught before, which reverts corrections made since.
        dry_run: Save nothing.
    """
    allowed = Allowances(skip_unknown=skip_unknown, new_class=new_class, ignore_cells=by_id)
    return teach_export(_opened(project), export, allowed, checked_person(person), again, dry_run, "by_id")


def _opened(project: Any) -> Workspace:
    if not isinstance(project, Project):
        raise QueryForestError(
            f"Label Studio's tasks belong to a Project, not to {type(project).__name__}. Make one with Project.create."
        )
    return Workspace(project.path, run_model=project._workspace.state().run_model)  # noqa: SLF001
