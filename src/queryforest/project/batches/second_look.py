"""Labelled rows that go out again: for review with the label in sight, or blind for a second opinion."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from queryforest import checks
from queryforest.engine.randomness import generator, make_key
from queryforest.errors import ProjectError
from queryforest.evaluation.doubts import doubtful_labels
from queryforest.labels.classes import label_text, rounded
from queryforest.project.agreement import Agreement
from queryforest.project.batches.outgoing import label_cells, write_batch
from queryforest.project.batches.reviewed import REVIEWED
from queryforest.project.db import handouts, log
from queryforest.project.db.handouts import SECOND_OPINION

if TYPE_CHECKING:
    from queryforest.project.project import Project


class Item(NamedTuple):
    row: int
    id: Any
    label: Any
    suggested: Any  # None where the model is not asked
    doubt: float | None
    conflict: dict[str, Any]  # each person's label, if they differ


def review_items(project: "Project", agreement: Agreement, n: int) -> list[Item]:
    """Every open conflict, and then the n most doubted of the other labels."""
    items = [Item(each.row, each.id, each.current, None, None, each.labels) for each in agreement.conflicts]
    disputed = {item.row for item in items}
    doubts = doubtful_labels(project, checks.whole_number("n", n) + len(disputed))
    shown = rounded if project._state().settings.regression else lambda name: name
    others = [Item(each.row, each.id, each.given, shown(each.suggested), each.score, {}) for each in doubts]
    return items + [item for item in others if item.row not in disputed][:n]


def conflict_text(labels: dict[str, Any]) -> str:
    return "; ".join(f"{person}: {label_text(label)}" for person, label in labels.items())


def write_review(project: "Project", path: Path, items: list[Item]) -> None:
    """A batch with its labels filled in. Call `outputs.check_output` first."""
    settings, labels = project._state().settings, [item.label for item in items]
    extra = [
        label_cells(settings, REVIEWED, labels),
        label_cells(settings, "suggested", [item.suggested for item in items]),
        pl.Series("doubt", [item.doubt for item in items], pl.Float64).round(2),
        pl.Series("conflict", [conflict_text(item.conflict) or None for item in items], pl.String),
    ]
    write_batch(project, path, [item.row for item in items], extra=extra, labels=labels)


def hand_out_again(project: "Project", n: int, person: str, seed: int | None) -> tuple[int, list[int]]:
    """A batch of training rows that only others have labelled. They are drawn at random, so that kappa is fair."""
    n, person = checks.whole_number("n", n), checks.name("person", person)
    with project._writing() as (db, state):
        seen = {entry.row for entry in log.entries(db, state.settings) if entry.person == person and not entry.undone}
        seen.update(each.row for each in handouts.pending(db))
        rows = sorted(log.answers(db, state.settings).labels.keys() - seen)
        if not rows:
            raise ProjectError(
                f"No row awaits a second opinion from {person}: none has a label from others alone and is not pending. "
                "Check --by, or get new rows with `query`. No batch was written."
            )
        key = make_key(state.settings.seed if seed is None else checks.seed(seed), SECOND_OPINION, len(seen))
        rows = generator(key).permutation(rows)[:n].tolist()
        return handouts.hand_out(db, rows, [0.0] * len(rows), "training", SECOND_OPINION, person), rows
