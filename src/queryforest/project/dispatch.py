"""Choosing rows and recording them as handed out, so that no two people get the same."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.randomness import generator, make_key
from queryforest.errors import Action, ProjectError, Remedy
from queryforest.learner.auditing import draw_audit
from queryforest.learner.batch import Batch
from queryforest.learner.budgeting import audit_size, most_rows, next_within
from queryforest.learner.goals.steering import Next
from queryforest.learner.snapshot import Snapshot
from queryforest.project.db import handouts, leases, log, people, pursuits
from queryforest.project.db.database import Database
from queryforest.project.db.handouts import SECOND_OPINION
from queryforest.project.state import State
from queryforest.project.teaching import checked_person, known_person
from queryforest.project.team import Team
from queryforest.project.workspace import Workspace
from queryforest.table.ids.finder import Rows


def hand_out(
    workspace: Workspace,
    n: int | None,
    person: str | None,
    *,
    budget: float | None = None,
    exclude: object = (),
    seed: int | None = None,
    allowed: NDArray[np.bool_] | None = None,
) -> tuple[int | None, Batch]:
    """A batch's number and its rows. The round runs outside any transaction, so that it holds up no `teach`."""
    workspace.database.require_writable()
    person, n, spare = checked_person(person), most_rows(n, budget), 0
    expire_leases(workspace.database)
    while True:
        with workspace.turn():
            asked = n + spare
            state, snapshot, (picks, *_) = choose(workspace, asked, exclude, seed, allowed, budget)
            batch = snapshot.batch(picks)  # before anything is recorded, since the rows' files may be damaged
            if not (found := len(batch)):
                return None, batch
            with workspace.database.write() as db:
                kept = np.flatnonzero(np.isin(picks.rows, handouts.free(db, picks.rows.tolist())))[:n]
                if len(kept) < min(n, found) and (found == asked or not len(kept)):
                    spare = 2 * spare + 4 * (found - len(kept))  # A busy page would overtake every round.
                    continue
                if len(kept) < found:
                    batch = Batch(batch.rows[kept], batch.ids[kept], batch.table[kept], batch.scores[kept])
                design = {"n": min(n, state.n_rows)} if budget is None else {"budget": float(budget)}
                person = known_person(db, person)
                return handouts.hand_out(db, _scores(batch), state.settings.strategy, person, **design), batch


def hand_out_audit(
    workspace: Workspace,
    n: int,
    person: str | None,
    *,
    budget: float | None = None,
    exclude: object = (),
    seed: int | None = None,
    stratify: object = None,
    on_page: bool = False,
) -> tuple[int | None, Batch]:
    """As `hand_out`. If one of the rows is taken meanwhile, all are drawn again, so that their weights hold."""
    workspace.database.require_writable()
    person, n = checked_person(person), most_rows(n, budget)
    expire_leases(workspace.database)
    while True:
        with workspace.turn():
            state, snapshot, barred, _ = _view(workspace, exclude, seed)
            batch = snapshot.batch(draw_audit(snapshot, audit_size(snapshot, n, budget, barred), stratify, barred))
            if not (weights := _scores(batch)):
                return None, batch
            with workspace.database.write() as db:
                if len(handouts.free(db, list(weights))) < len(weights):
                    continue
                person = known_person(db, person)
                if on_page:
                    return leases.lay_out_audit(db, weights, person, state.n_rows), batch
                return handouts.hand_out(db, weights, None, person, table_rows=state.n_rows), batch


def _scores(batch: Batch) -> dict[int, float]:
    return dict(zip(batch.rows.tolist(), np.nan_to_num(batch.scores).tolist(), strict=True))


def choose(
    workspace: Workspace,
    n: int,
    exclude: object = (),
    seed: int | None = None,
    allowed: NDArray[np.bool_] | None = None,
    budget: float | None = None,
) -> tuple[State, Snapshot, Next]:
    """The next rows, without handing them out. Checks that were drawn for a goal are on disk when it returns."""
    while True:
        state, snapshot, barred, version = _view(workspace, exclude, seed)
        found, refusal = next_within(snapshot, n, budget, barred, allowed)
        if (pursuit := found.pursuit) is not None:
            if state.run_model is not None:  # `status` goes on showing the plan, also without this model.
                remark = f"This outlook was computed with {state.model_name}, which is not the project's own model."
                pursuit = replace(pursuit, remarks=(*pursuit.remarks, remark))
            with workspace.writing() as (db, today):
                if today is not state or pursuits.version(db) != version:
                    continue
                pursuits.save(db, pursuit, snapshot.pursuit)
        if refusal:
            raise refusal
        return state, snapshot, found


def _view(workspace: Workspace, exclude: object, seed: int | None) -> tuple[State, Snapshot, Rows, str | None]:
    """With the rows that are pending or excluded, and the version of the work toward the goal."""
    with workspace.reading() as (db, state):
        out, snapshot = np.array(handouts.pending_rows(db), np.int64), workspace.snapshot_in(db, state)
        version = pursuits.version(db)
    snapshot = snapshot if seed is None else replace(snapshot, seed=checks.seed(seed))
    return state, snapshot, np.concatenate([out, state.ids.excluded(exclude)]), version


def hand_out_again(workspace: Workspace, n: int, person: str, seed: int | None) -> tuple[int, list[int]]:
    """A batch of training rows that only others have labelled. They are drawn at random, so that kappa is fair."""
    n, person = checks.whole_number("n", n), checks.name("person", person)
    with workspace.writing() as (db, state):
        person = people.known_as(db, person)
        seen = {entry.row for entry in log.entries(db, state.settings) if entry.person == person and entry.live}
        seen.update(handouts.pending_rows(db))
        if not (rows := sorted(log.answers(db, state.settings).labels.keys() - seen)):
            raise ProjectError(
                f"No row awaits a second opinion from {person}: none has a label from others alone and is not pending.",
                Remedy("Check the name, or get new rows with {}.", Action("query")),
                "No batch was written.",
            )
        key = make_key(state.settings.seed if seed is None else checks.seed(seed), SECOND_OPINION, len(seen))
        rows = generator(key).permutation(rows)[:n].tolist()
        return handouts.hand_out(db, dict.fromkeys(rows, 0.0), SECOND_OPINION, person), rows


def expire_leases(database: Database) -> None:
    """Release the page's rows whose holders have been silent for too long. Mostly there are none, and it only reads."""
    with database.read() as db:
        if not leases.overdue(db, Team.load(db).lease_minutes):
            return
    with database.write() as db:
        for batch in leases.overdue(db, Team.load(db).lease_minutes):
            handouts.release(db, None, batch)
