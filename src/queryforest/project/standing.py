"""Where a job stands, from the database alone."""

from collections import Counter
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from queryforest.labels.classes import class_text, members
from queryforest.learner.goals.reporting import goal_report
from queryforest.project.agreement import disputes
from queryforest.project.db import figures, files, handouts, ledger, log, pursuits
from queryforest.project.db.handouts import OpenBatch
from queryforest.project.next_step import next_step
from queryforest.project.settings import FIRST_LABELS
from queryforest.project.state import State


def status_of(db: Connection, state: State, **fresh: Any) -> dict[str, Any]:
    """`fresh` has figures that take the place of the stored ones."""
    status, settings = standing_of(db, state) | fresh, state.settings
    status |= {"hints": _hints(status), "next": _next(status)}
    # To correct a label that came with the table is no dispute among people.
    disputed = sum(len(labels.keys() - {FIRST_LABELS}) > 1 for labels in disputes(db, settings).values())
    return status | {"step": next_step(status, handouts.last_batch(db), disputed, settings)._asdict()}


def standing_of(db: Connection, state: State) -> dict[str, Any]:
    """The status without what to do next."""
    settings = state.settings
    counts = log.tallies(db, settings)
    skipped = counts.pop(None, 0)
    by_class: Counter[Any] = Counter()
    for label, count in counts.items():
        by_class.update(dict.fromkeys(members(label), count))
    audited = sum(count for name, count in log.tallies(db, settings, "audit").items() if name is not None)
    return {
        "rows": state.n_rows,
        "labelled": counts.total(),
        "pending": len(handouts.pending_rows(db)),
        "skipped": skipped,
        "classes": {class_text(name): by_class[name] for name in log.classes(db, settings).names},
        "audit_rows": handouts.audit_count(db)[0],
        "audited": audited,
        "target": settings.target,
        "task": settings.task,
        "id": settings.id_name,
        "strategy": settings.strategy,
        "model": state.model_name,
        "ignore": list(settings.ignore),
        "batches": [
            batch._asdict() | {"file": _near_by(db, state, batch)} for batch in handouts.open_batches(db, on_page=False)
        ],
        "on_page": dict(handouts.pending_by_person(db, on_page=True)),
        "cost": _cost(db, settings.cost_column),
        "goal": goal_of(db, state),
        "advice": figures.fetch(db, "advice") if state.run_model is None else None,
        "estimate": figures.fetch(db, "estimate") if audited and state.run_model is None else None,
        **({"untagged": counts[frozenset()]} if settings.tags else {}),
    }


def goal_of(db: Connection, state: State) -> dict[str, Any] | None:
    pursuit = pursuits.load(db, state.settings)
    return goal_report(pursuit, log.answers(db, state.settings), state.n_rows) if pursuit else None


def quality_by_audit(figures: dict[str, Any]) -> str | None:
    """An estimate's chief figure as a sentence, if it has that figure."""
    if own := figures.get("micro_precision"):
        whole = f"{figures['accuracy']['low']:.1%} to {figures['accuracy']['high']:.1%} of its rows are wholly right"
        return f"By the audit, {own['low']:.1%} to {own['high']:.1%} of the model's tags are right, and {whole}."
    if own := figures.get("accuracy"):
        return f"By the audit, {own['low']:.1%} to {own['high']:.1%} of the model's labels are right."
    if own := figures.get("mae"):
        return f"By the audit, the model's numbers are off by {own['low']:.4g} to {own['high']:.4g} on average."
    return None


def _cost(db: Connection, column: str | None) -> dict[str, Any] | None:
    return None if column is None else {"column": column, "spent": ledger.spent(db), "pending": ledger.pending(db)}


def _near_by(db: Connection, state: State, batch: OpenBatch) -> str | None:
    """Where a batch's file is, if that is the working folder or the project's. Of paths it keeps only hashes."""
    near = (place / batch.file for place in (Path(), state.folder)) if batch.file else ()
    role = files.of_batch(batch.number)
    return next((str(path) for path in near if path.is_file() and files.has_path(db, role, path)), None)


def _hints(status: dict[str, Any]) -> list[str]:
    seen = [name for name, count in status["classes"].items() if count]
    if len(seen) != 1 or status["strategy"] == "rare" or status["task"] == "tags":
        return []
    cause = f'All labels so far are "{seen[0]}", so there is little to learn from until another class turns up.'
    return [f'{cause} To search for the few rows of one class from known positives alone, choose the strategy "rare".']


def _next(status: dict[str, Any]) -> str:
    """The command to run next."""
    if status["goal"] and status["goal"]["stage"] == "proved":
        return "export"
    if status["batches"]:
        return "teach"
    return "query" if status["labelled"] + status["skipped"] + status["audit_rows"] < status["rows"] else "predict"
