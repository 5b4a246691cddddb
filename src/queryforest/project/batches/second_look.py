"""The labels that deserve a second look, and the file in which a reviewer corrects them."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from queryforest import checks
from queryforest.evaluation.doubts import doubtful_labels
from queryforest.labels.classes import label_text, six_digits
from queryforest.project import outputs
from queryforest.project.agreement import Agreement, agreement
from queryforest.project.batches import repeats
from queryforest.project.batches.file_columns import REVIEWED
from queryforest.project.batches.form import label_cells, write_form
from queryforest.project.db import files
from queryforest.project.text_starts import text_starts
from queryforest.project.workspace import Workspace
from queryforest.table.writing import check_table_ending


class Item(NamedTuple):
    row: int
    id: Any
    label: Any
    suggested: Any  # None where the model is not asked
    doubt: float | None
    conflict: dict[str, Any]  # each person's label, if they differ
    text: str | None = None  # the start of the row's, if the table has texts

    @property
    def conflict_text(self) -> str:
        return "; ".join(f"{person}: {label_text(label)}" for person, label in self.conflict.items())


class Review(NamedTuple):
    labels: list[Item]  # every open conflict, and then the most doubted
    agreement: Agreement


def review(workspace: Workspace, n: int, path: Path | None, force: bool) -> Review:
    if path:
        check_table_ending(path)
        outputs.check_output(workspace, path, force)
    people = agreement(workspace)
    items = _items(workspace, people, n)
    if path and items:
        with outputs.output(workspace, path, force, files.BATCH):
            _write(workspace, path, items)
    return Review(items, people)


def _items(workspace: Workspace, agreement: Agreement, n: int) -> list[Item]:
    items = [Item(each.row, each.id, each.current, None, None, each.labels) for each in agreement.conflicts]
    disputed = {item.row for item in items}
    doubts = doubtful_labels(snapshot := workspace.snapshot(), checks.whole_number("n", n) + len(disputed))
    shown = six_digits if workspace.state().settings.regression else lambda name: name
    others = [Item(each.row, each.id, each.given, shown(each.suggested), each.score, {}) for each in doubts]
    items += [item for item in others if item.row not in disputed][:n]
    texts = text_starts(snapshot, [item.row for item in items])
    return [item._replace(text=text) for item, text in zip(items, texts, strict=True)]


def _write(workspace: Workspace, path: Path, items: list[Item]) -> None:
    """A batch with its labels filled in."""
    settings, labels = workspace.state().settings, [item.label for item in items]
    extra = [
        label_cells(settings, REVIEWED, labels),
        label_cells(settings, "suggested", [item.suggested for item in items]),
        pl.Series("doubt", [item.doubt for item in items], pl.Float64).round(2),
        pl.Series("conflict", [item.conflict_text or None for item in items], pl.String),
    ]
    rows = [item.row for item in items]
    write_form(workspace, path, rows, extra=extra, labels=labels)
    if workspace.database.writable:
        with workspace.database.write() as db:
            repeats.forget(db, path.name, rows)
