"""What Label Studio imports: tasks, and the labelling config that shows them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from queryforest import checks
from queryforest.atomic import atomic_write
from queryforest.errors import ProjectError
from queryforest.integrations.label_studio import names
from queryforest.integrations.label_studio.names import CELLS, LABEL, NOTE, STAMP, TYPED, caption
from queryforest.labels.classes import class_text
from queryforest.project.db import log
from queryforest.project.outputs import remember_output
from queryforest.project.project import Project
from queryforest.project.settings import put
from queryforest.table.batch import Batch
from queryforest.table.coding.vectors import cell_text

_MOST_BUTTONS = 12  # More classes make a list that can be searched.


def config(project: Project) -> str:
    """The labelling config, as XML: the row's cells, the classes or a number, and a note.

    Unless the project's classes are fixed, it also has a field for a class that is not listed.
    """
    names.check_project(project)
    with project._reading() as (db, state):
        settings, classes = state.settings, log.classes(db, state.settings)
    view = Element("View")
    # Not a Table, which sorts the columns by name and hides all but ten on further pages.
    SubElement(view, "Text", name=CELLS, value=f"${CELLS}", valueType="text", selectionEnabled="false")
    SubElement(view, "Header", value=caption(settings.target))
    field = {"toName": CELLS, "rows": "1", "maxSubmissions": "1", "editable": "true"}
    if settings.regression:
        SubElement(view, "Number", name=LABEL, toName=CELLS, required="true")
    elif classes.names:
        view.append(_choices([class_text(name) for name in classes.names], required=classes.fixed))
    if not (settings.regression or classes.fixed):
        SubElement(view, "TextArea", field, name=TYPED, placeholder="Another class" if classes.names else "Class")
    SubElement(view, "TextArea", field, name=NOTE, placeholder="Note (optional)")
    indent(view)
    return tostring(view, encoding="unicode") + "\n"


def tasks(project: Project, batch: Batch, *, show: Sequence[str] | None = None) -> list[dict[str, Any]]:
    """A task for each row of a batch from `query`, `audit` or `pending`. `show` limits the columns."""
    names.check_project(project)
    return _tasks(project, project._state().ids.find(batch).tolist(), checks.names(show))


def config_path(path: Path) -> Path:
    return path.with_suffix(".xml")


def write_tasks(project: Project, path: Path, rows: Sequence[int], *, show: Sequence[str]) -> None:
    """Write the tasks, and their config beside them. Call `outputs.check_output` for both first."""
    with atomic_write(path) as for_tasks, atomic_write(config_path(path)) as for_config:
        for_tasks.write_text(json.dumps(_tasks(project, rows, show), indent=1) + "\n", "utf-8")
        for_config.write_text(config(project), "utf-8")
    remember_output(project, path, batch=True)
    remember_output(project, config_path(path))


def _tasks(project: Project, rows: Sequence[int], show: Sequence[str]) -> list[dict[str, Any]]:
    with project._writing() as (db, state):
        if (identity := names.identity(db)) is None:
            put(db, names.IDENTITY, identity := uuid4().hex)
    settings = state.settings
    for name in show:
        if name not in settings.columns:
            state.table.position(name)
    if not rows:
        return []
    columns = [name for name in dict.fromkeys(show or settings.columns) if name != settings.id_column]
    lines = state.table.frame(columns, rows).iter_rows() if columns else [()] * len(rows)
    made = []
    for row, id, line in zip(rows, state.ids.texts(rows), lines, strict=True):
        cells = "\n".join(map(_line, [settings.id_name, *columns], [id, *line]))
        stamp = {"project": identity, "row": row, "id_column": settings.id_name, "id": id}
        made.append({"data": {CELLS: cells, STAMP: stamp}})
    return made


def _line(name: str, cell: Any) -> str:
    """A cell's further lines are indented, so that none passes for a column. PostgreSQL stores no NUL."""
    lines = f"{name}: {cell_text(cell)}".splitlines()
    return ("\n" + "\N{NO-BREAK SPACE}" * 4).join(lines).replace("\x00", "\ufffd")


def _choices(texts: list[str], *, required: bool) -> Element:
    if len(set(map(caption, texts))) < len(texts):
        raise ProjectError("Two classes would look the same in Label Studio. Rename one with `configure --rename`.")
    layout = "select" if len(texts) > _MOST_BUTTONS else "inline"
    choices = Element("Choices", name=LABEL, toName=CELLS, choice="single", layout=layout)
    if required:
        choices.set("required", "true")
    for text in texts:
        choice = SubElement(choices, "Choice", value=caption(text))
        if caption(text) != text and not names.NOT_XML.search(text):
            choice.set("alias", text)  # An export holds the alias.
    return choices
