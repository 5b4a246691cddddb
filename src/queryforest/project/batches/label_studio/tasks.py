"""What Label Studio imports: tasks, and the labelling config that shows them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from queryforest.atomic import atomic_write
from queryforest.errors import Action, Option, ProjectError, Remedy
from queryforest.labels.classes import class_text
from queryforest.labels.tag_cells import NO_TAG, TAG_MARK
from queryforest.project.batches.label_studio import names
from queryforest.project.batches.label_studio.names import CELLS, LABEL, NOTE, STAMP, TYPED, caption
from queryforest.project.db import log, stored
from queryforest.project.workspace import Workspace
from queryforest.table.coding.vectors import cell_text

_MOST_BUTTONS = 12  # More classes make a list that can be searched.


def config(workspace: Workspace) -> str:
    with workspace.reading() as (db, state):
        settings, classes = state.settings, log.classes(db, state.settings)
    view = Element("View")
    # Not a Table, which sorts the columns by name and hides all but ten on further pages.
    SubElement(view, "Text", name=CELLS, value=f"${CELLS}", valueType="text", selectionEnabled="false")
    SubElement(view, "Header", value=caption(settings.target))
    field = {"toName": CELLS, "rows": "1", "maxSubmissions": "1", "editable": "true"}
    if settings.regression:
        SubElement(view, "Number", name=LABEL, toName=CELLS, required="true")
    elif texts := [*map(class_text, classes.names), *[NO_TAG] * classes.tags]:
        view.append(_choices(texts, required=classes.fixed, several=classes.tags))
    if not (settings.regression or classes.fixed):
        other = "Another class" if classes.names else "Class"
        other = f"Other tags, with {TAG_MARK} between them" if classes.tags else other
        SubElement(view, "TextArea", field, name=TYPED, placeholder=other)
    SubElement(view, "TextArea", field, name=NOTE, placeholder="Note (optional)")
    indent(view)
    return tostring(view, encoding="unicode") + "\n"


def config_path(path: Path) -> Path:
    return path.with_suffix(".xml")


def write_tasks(workspace: Workspace, path: Path, rows: Sequence[int], *, show: Sequence[str]) -> None:
    """Write the tasks, and their config beside them."""
    with atomic_write(path) as for_tasks, atomic_write(config_path(path)) as for_config:
        for_tasks.write_text(json.dumps(tasks(workspace, rows, show), indent=1) + "\n", "utf-8")
        for_config.write_text(config(workspace), "utf-8")


def tasks(workspace: Workspace, rows: Sequence[int], show: Sequence[str]) -> list[dict[str, Any]]:
    with workspace.writing() as (db, state):
        if (identity := stored.fetch(db, names.IDENTITY)) is None:
            stored.put(db, names.IDENTITY, identity := uuid4().hex)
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


def _choices(texts: list[str], *, required: bool, several: bool) -> Element:
    if len(set(map(caption, texts))) < len(texts):
        raise ProjectError(
            "Two classes would look the same in Label Studio.",
            Remedy("Rename one with {}.", Action("configure", Option("rename"))),
        )
    layout = "select" if len(texts) > _MOST_BUTTONS else "inline"
    choices = Element("Choices", name=LABEL, toName=CELLS, choice="multiple" if several else "single", layout=layout)
    if required:
        choices.set("required", "true")
    for text in texts:
        choice = SubElement(choices, "Choice", value=caption(text))
        if caption(text) != text and not names.NOT_XML.search(text):
            choice.set("alias", text)  # An export holds the alias.
    return choices
