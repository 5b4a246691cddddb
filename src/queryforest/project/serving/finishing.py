"""What the page needs at the end of a job: how good the result is, the audit that this rests on, and the files."""

from pathlib import Path
from sqlite3 import Connection
from typing import Any

from queryforest.errors import ProjectError
from queryforest.evaluation.audit_sample import OF_SHARES
from queryforest.learner.saving import save_model
from queryforest.project.batches.own_guesses import Noted
from queryforest.project.db import leases, log
from queryforest.project.dispatch import hand_out_audit
from queryforest.project.predictions import of_pool
from queryforest.project.refresh import refresh_estimate
from queryforest.project.standing import goal_of, quality_by_audit, standing_of
from queryforest.project.state import State
from queryforest.project.workspace import Workspace
from queryforest.table.writing import write_table


def edition_of(db: Connection, state: State) -> int:
    """It rises with each change of the labels, the rows or the settings. `state.edition` leaves out the labels."""
    return state.edition + log.revision(db)


def outlook(workspace: Workspace) -> dict[str, Any]:
    """From the database alone, and so at once."""
    with workspace.reading() as (db, state):
        return {"goal": goal_of(db, state), "waiting": leases.waiting_audits(db)}


def quality(workspace: Workspace) -> dict[str, Any]:
    """What the audit says of the present model, which is fitted if need be."""
    with workspace.reading() as (db, state):
        status = standing_of(db, state)
    if not status["audited"]:
        return {"headline": None, "notes": []}
    stored = status["estimate"]
    estimate = stored if stored and stored["current"] else refresh_estimate(workspace)
    return {
        "headline": quality_by_audit(estimate["figures"]),
        "notes": [each for each in estimate["notes"] if each != OF_SHARES],
    }


def lay_out_audit(workspace: Workspace, n: int, person: str, stratify: str | None) -> None:
    """Draw audit rows until n wait on the page, so that asking twice draws them once."""
    with workspace.database.read() as db:
        waiting = leases.waiting_audits(db)
    if n > waiting:
        batch, _ = hand_out_audit(workspace, n - waiting, person, stratify=stratify, on_page=True)
        if batch is None and not waiting:
            raise ProjectError("No row is left to draw: each has an answer, or someone holds it.")


def write_predictions(workspace: Workspace, path: Path) -> None:
    noted = Noted(workspace)
    write_table(of_pool(noted), path)
    noted.save()


def write_model(workspace: Workspace, path: Path, threshold: dict[str, float] | None, edition: int | None) -> None:
    """A threshold holds only for the model of the `edition` at which it was found."""
    noted = Noted(workspace)
    with workspace.reading() as (db, state):
        if edition not in (None, edition_of(db, state)):
            raise ProjectError("The labels or the settings have changed since this threshold was found. Find it again.")
    save_model(noted.snapshot, path, threshold)
    noted.save()
