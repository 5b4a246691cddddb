"""All that a report shows of a project, as plain values that JSON can hold, with no markup."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from queryforest.atomic import atomic_write
from queryforest.display.report_page import page
from queryforest.errors import QueryForestError
from queryforest.evaluation.audit_sample import Audit
from queryforest.evaluation.doubts import doubtful_labels, tag_change
from queryforest.evaluation.influence import influence
from queryforest.evaluation.intervals import LEAST_ROWS
from queryforest.evaluation.progress import learning_curve
from queryforest.evaluation.sketch import sketch
from queryforest.evaluation.thresholds import tradeoff_of
from queryforest.labels.classes import class_text
from queryforest.learner.snapshot import Snapshot
from queryforest.project import outputs
from queryforest.project.agreement import agreement
from queryforest.project.db import log
from queryforest.project.db.database import now
from queryforest.project.db.log import Entry
from queryforest.project.refresh import refresh_figures
from queryforest.project.settings import FIRST_LABELS
from queryforest.project.standing import status_of
from queryforest.project.text_starts import text_starts
from queryforest.project.workspace import Workspace
from queryforest.table.values import spelling

_LEAST_LABELS = 20  # With fewer, columns, rules and doubts are mostly luck.
_MOST_LISTED = 10
_MOST_CLASSES = 40
_MOST_MOMENTS = 300
_RARE = 0.1  # of the table. Below it, accuracy says little of a class.
_MOST_CUTS = 30
_CELLS = 3  # of a doubted row
_RANGES = 8  # of regression's labels


def write_report(workspace: Workspace, path: Path, force: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise QueryForestError(f"{path} cannot be written: a report is a web page. End the name with .html.")
    with outputs.output(workspace, path, force), atomic_write(path) as temporary:
        temporary.write_bytes(page(overview_of(workspace)).encode())


def overview_of(workspace: Workspace, to_review: int = _MOST_LISTED) -> dict[str, Any]:
    """A part that the labels cannot give yet is None or empty. The advice and the estimate are stored for `status`.

    `to_review` is the most doubts, and the most disputes, that are listed.
    """
    figures = refresh_figures(workspace)
    with workspace.reading() as (db, state):
        status, entries = status_of(db, state), log.entries(db, state.settings)
        snapshot = workspace.snapshot_in(db, state)
    labels = snapshot.answers.values
    ready = len(labels) >= _LEAST_LABELS and len(set(labels)) > 1
    columns = {name: moved for name, moved in influence(snapshot).items() if moved > 0} if ready else {}
    curve, standing = learning_curve(snapshot), [entry for entry in entries if entry.live]
    return {
        "name": workspace.path.resolve().name,
        "time": now(),
        "status": status,
        "advice": figures["advice"],
        "estimate": figures["estimate"],
        "baseline": _baseline(snapshot, figures["estimate"]),
        "tradeoff": _tradeoff(snapshot, figures["estimate"]),
        "timeline": _timeline(standing),
        "people": _people(standing),
        "classes": _classes(status["classes"], figures["estimate"]),
        "ranges": _ranges(labels) if snapshot.regression and labels else [],
        "spread": float(np.std(labels)) if snapshot.regression and labels else None,
        "curve": {"figure": curve.figure, "points": [point._asdict() for point in curve.points]},
        "least_labels": _LEAST_LABELS,
        "columns": [{"name": name, "change": moved} for name, moved in list(columns.items())[:_MOST_LISTED]],
        "n_inputs": len(snapshot.schema.input_columns),
        "sketch": sketch(snapshot) if ready else None,
        "doubts": _doubts(snapshot, standing, list(columns), to_review) if ready else None,
        "agreement": _agreement(workspace, snapshot, to_review),
    }


def _baseline(snapshot: Snapshot, estimate: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """The best accuracy of one fixed answer, on the rows that the model's accuracy speaks for.

    A class's share counts the training rows too, and those may hold most of a rare class. So they are taken out.
    """
    answers = snapshot.answers
    if not estimate or len(answers.classes.names) < 2 or snapshot.tags or not snapshot.has_model:
        return None
    audit = Audit.of(snapshot)
    known = Counter(class_text(label) for row, label in answers.labels.items() if row < audit.reach)
    rest = {
        name: estimate["figures"][f"share_{name}"]["value"] * (audit.population + known.total()) - known[name]
        for name in map(class_text, answers.classes.names)
    }
    name = max(rest, key=rest.__getitem__)
    return {"name": name, "accuracy": min(rest[name] / audit.population, 1.0)}


def _tradeoff(snapshot: Snapshot, estimate: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Precision and recall at falling thresholds, if one of two classes is rare and the audit holds enough of it."""
    names = [class_text(name) for name in snapshot.answers.classes.names]
    if not estimate or len(names) != 2 or snapshot.tags or not snapshot.has_model:
        return None
    share, place = min((estimate["figures"][f"share_{name}"]["value"], place) for place, name in enumerate(names))
    tradeoff = tradeoff_of(Audit.of(snapshot), place)
    if share >= _RARE or len(cuts := tradeoff.cuts[::-1]) < 2 or tradeoff.truth.sum() < LEAST_ROWS:
        return None
    cuts = cuts[np.linspace(0, len(cuts) - 1, min(len(cuts), _MOST_CUTS)).round().astype(int)]
    bands = tradeoff.bands(cuts)
    points = [
        {"threshold": cut} | {name: band.at(at)._asdict() for name, band in bands.items()}
        for at, cut in enumerate(cuts.tolist())
    ]
    return {"name": names[place], "points": points, "outrun": tradeoff.outrun}


def _timeline(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """The rows that have a label today, audit rows included, by when they first got one."""
    latest = {entry.row: entry.label for entry in entries}
    first = {entry.row: entry.time for entry in reversed(entries) if entry.label is not None}
    new = Counter(time for row, time in first.items() if latest[row] is not None)
    times = sorted(new)
    points = [{"time": time, "labels": n} for time, n in zip(times, accumulate(new[t] for t in times), strict=True)]
    kept = np.linspace(0, len(points) - 1, min(len(points), _MOST_MOMENTS)).round().astype(int)
    return [points[at] for at in kept]


def _people(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Each person's last answer to each row counts. The labels that came with the table have no name."""
    counts: dict[str, Counter[str]] = {}
    for entry in {(entry.person, entry.row): entry for entry in entries}.values():
        counts.setdefault(entry.person, Counter())["skipped" if entry.label is None else entry.purpose] += 1
    last = {entry.person: entry.time for entry in entries}
    return [
        {"name": None if name == FIRST_LABELS else name, "last": last[name]}
        | {kind: own[kind] for kind in ("training", "audit", "skipped")}
        for name, own in sorted(counts.items(), key=lambda each: -each[1].total())
    ]


def _classes(counts: Mapping[str, int], estimate: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """The most labelled first. A figure is None where the audit does not give it."""
    figures = estimate["figures"] if estimate else {}
    return [
        {"name": name, "labels": counts[name]}
        | {figure: figures.get(f"{figure}_{name}") for figure in ("share", "precision", "recall", "f1")}
        for name in sorted(counts, key=lambda name: -counts[name])[:_MOST_CLASSES]
    ]


def _ranges(labels: Sequence[float]) -> list[dict[str, Any]]:
    """Ranges of equal width between round numbers."""
    from matplotlib.ticker import MaxNLocator

    least, most = min(labels), max(labels)
    edges = MaxNLocator(_RANGES, steps=[1, 2, 5, 10]).tick_values(least, most) if least < most else [least, most]
    counts = np.histogram(np.clip(labels, edges[0], edges[-1]), edges)[0].tolist()
    return [{"from": float(edges[at]), "to": float(edges[at + 1]), "labels": n} for at, n in enumerate(counts)]


def _doubts(snapshot: Snapshot, entries: Sequence[Entry], columns: list[str], most: int) -> list[dict[str, Any]]:
    """Those that the model disputes and nobody has confirmed, with their cells in the most important columns."""
    found = [each for each in doubtful_labels(snapshot, most) if each.score > 0.5 and not each.confirmed]
    people, regression = {entry.row: entry.person for entry in entries}, snapshot.regression
    vectors = {column.name for column in snapshot.schema.listed_columns if column.kind == "vector"}
    readable = [name for name in columns if name not in vectors][:_CELLS] if found else []
    cells = {name: snapshot.table.cells(name, [each.row for each in found]) for name in readable}
    texts = text_starts(snapshot, [each.row for each in found])
    return [
        {
            "row": each.row,
            "id": str(each.id),
            "text": texts[at],
            "given": _label(each.given, regression),
            "suggested": tag_change(each.given, each.suggested) or _label(each.suggested, regression),
            "score": each.score,
            "person": None if people[each.row] == FIRST_LABELS else people[each.row],
            "cells": {name: spelling(own[at]) or None for name, own in cells.items()},
        }
        for at, each in enumerate(found)
    ]


def _agreement(workspace: Workspace, snapshot: Snapshot, most: int) -> dict[str, Any]:
    found, regression = agreement(workspace), snapshot.regression
    texts = text_starts(snapshot, [each.row for each in found.conflicts[:most]])
    conflicts = [
        {
            "row": each.row,
            "id": str(each.id),
            "text": text,
            "labels": {person: _label(label, regression) for person, label in each.labels.items()},
            "current": _label(each.current, regression),
        }
        for each, text in zip(found.conflicts[:most], texts, strict=True)
    ]
    return {
        "pairs": [asdict(pair) for pair in found.pairs],
        "conflicts": conflicts,
        "n_conflicts": len(found.conflicts),
        "waiting": [asdict(person) for person in found.people if person.pending],
    }


def _label(label: Any, regression: bool) -> str | float:
    return float(label) if regression else class_text(label)
