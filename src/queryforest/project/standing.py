"""Where a job stands, from the database alone."""

from collections import Counter
from sqlite3 import Connection
from typing import Any

from queryforest.labels.classes import class_text
from queryforest.project.db import figures, handouts, log
from queryforest.project.state import State


def status_of(db: Connection, state: State) -> dict[str, Any]:
    settings = state.settings
    counts = log.tallies(db, settings)
    skipped = counts.pop(None, 0)
    audited = sum(count for name, count in log.tallies(db, settings, "audit").items() if name is not None)
    status = {
        "rows": state.n_rows,
        "labelled": counts.total(),
        "pending": db.execute("SELECT count(DISTINCT row) FROM pending").fetchone()[0],
        "skipped": skipped,
        "classes": {class_text(name): counts[name] for name in log.classes(db, settings).names},
        "audit_rows": handouts.audit_count(db)[0],
        "audited": audited,
        "target": settings.target,
        "task": settings.task,
        "id": settings.id_name,
        "strategy": settings.strategy,
        "model": settings.model,
        "ignore": list(settings.ignore),
        "batches": [batch._asdict() for batch in handouts.open_batches(db, on_page=False)],
        "on_page": _on_page(db),
        "advice": figures.fetch(db, "advice"),
        "estimate": figures.fetch(db, "estimate") if audited else None,
    }
    return status | {"hints": _hints(status), "next": _next(status)}


def _on_page(db: Connection) -> dict[str | None, int]:
    """How many rows each person holds on the labelling page."""
    held: Counter[str | None] = Counter()
    for batch in handouts.open_batches(db, on_page=True):
        held[batch.person] += batch.pending
    return dict(held)


def _hints(status: dict[str, Any]) -> list[str]:
    seen = [name for name, count in status["classes"].items() if count]
    if len(seen) != 1 or status["strategy"] == "rare":
        return []
    return [
        f'All labels so far are "{seen[0]}", so rows are picked at random until another class turns up. To search '
        "for the few rows of one class, which works from known positives alone, use `configure --strategy rare`."
    ]


def _next(status: dict[str, Any]) -> str:
    """The command to run next."""
    if status["batches"]:
        return "teach"
    return "query" if status["labelled"] + status["skipped"] + status["audit_rows"] < status["rows"] else "predict"
