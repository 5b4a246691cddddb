"""`Desk`: a project as the labelling page uses it. No call waits for a round or a fit."""

import hashlib
import json
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from queryforest import checks
from queryforest.errors import LabelError, ProjectError
from queryforest.evaluation.reasons import important_columns
from queryforest.labels.classes import label_key
from queryforest.project.db import handouts, leases, log
from queryforest.project.project import Project
from queryforest.project.serving.background import Loop, reported
from queryforest.project.serving.dealing import Dealer
from queryforest.project.serving.queue import Stock
from queryforest.project.serving.team import Team
from queryforest.project.state import State

if TYPE_CHECKING:
    from queryforest.models.model import Model


_LEAST_STOCK, _MOST_STOCK = 500, 10_000
_GRACE = 120.0  # seconds after the start, in which no lease expires
_SWITCH = 0.0002  # seconds. A request takes the GIL back some hundred times, and by default waits 5 ms for each.
_CLOSING = 5.0  # seconds for a step under way to end. One that is cut off loses nothing.


class Hand(NamedTuple):
    rows: list[int]
    preparing: bool  # The first round has not ended. Ask again soon.
    exhausted: bool  # There is no further row for this person.


class Answer(NamedTuple):
    row: int
    label: Any  # None for a skip
    note: str | None = None


class Desk:
    """Hands out rows and takes labels, from any number of threads. All that matters is in the project's database.

    One thread keeps the stock. Another fits the predictor and does other slow work, which so never holds up a round.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self._turn = threading.Lock()  # SQLite's own wait for a writer sleeps, and serves nobody in order.
        self._stock: Stock | None = None
        self._stocked: object = None  # what the stock was made from
        self._fit: tuple[State, int, Model | None, list[str]] | None = None  # with the revision and the telling columns
        self._work: deque[Callable[[], object]] = deque()
        self._stocking = Loop("Choosing the next rows", self._restock)
        self._fitting = Loop("Fitting the model", self._catch_up)
        self._open, self._started = ExitStack(), time.monotonic()

    def start(self) -> None:
        with self._writing() as (db, _):
            leases.prepare(db)
        self._open.enter_context(self.project._database.kept_open())
        self._open.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH)
        self._stocking.start()
        self._fitting.start()

    def close(self) -> None:
        """People keep their rows, for the next start."""
        for loop in (self._stocking, self._fitting):
            loop.stop()
        for loop in (self._stocking, self._fitting):
            loop.join(_CLOSING)
        self._open.close()

    @property
    def failure(self) -> str | None:
        """What goes wrong in the background at present. It is logged too, and tried again."""
        return self._stocking.failure or self._fitting.failure

    @property
    def team(self) -> Team:
        with self.project._database.read() as db:
            return Team.load(db)

    def set_team(self, team: Team) -> None:
        with self._writing() as (db, _):
            team.save(db)
        self._stocking.wake(hurry=True)

    def hand(self, person: str, n: int) -> Hand:
        """Top a person's hand up to n rows, and renew its lease. Returns all the rows that they hold, in order."""
        person, n = checks.name("person", person), checks.whole_number("n", n, least=0)
        with self._writing() as (db, state):
            held, stock = leases.held(db, person), self._stock
            rows = list(held)
            if stock is not None and len(rows) < n:
                rows += Dealer(db, state, stock, person).deal(n - len(rows), max(held.values(), default=0) + 1)
            leases.renew(db, person)
        if stock is not None and _runs_low(stock):
            self._stocking.wake(hurry=True)
        return Hand(rows, len(rows) < n and stock is None, len(rows) < n and stock is not None)

    def release(self, person: str, rows: Sequence[int] | None = None) -> int:
        """Return some or all of a person's rows to the pool. Returns how many."""
        with self._writing() as (db, _):
            return leases.release(db, checks.name("person", person), None if rows is None else list(rows))

    def record(self, key: str, person: str, answers: Iterable[Any], review: bool = False) -> tuple[int, bool]:
        """Put answers on disk, unless this key is there already. Returns the teaching's number, and whether it was.

        An answer is a row, a label or None for a skip, and a note. The person need not hold the row.
        """
        key, person, given = _stored(key), checks.name("person", person), [Answer(*each) for each in answers]
        digest = hashlib.sha256(json.dumps([person, given, review], default=str).encode()).hexdigest()
        with self._writing() as (db, state):
            if earlier := db.execute("SELECT number, digest FROM teachings WHERE key = ?", [key]).fetchone():
                if earlier[1] != digest:
                    raise LabelError("This key belongs to another change. Give each its own. Nothing was saved.")
                return earlier[0], True
            number = log.record(db, state.settings, _lesson(key, person, given, review, state.n_rows)).number
            db.execute("UPDATE teachings SET digest = ? WHERE number = ?", [digest, number])
            leases.renew(db, person)
        self._stocking.wake()
        return cast(int, number), False

    def undo(self, person: str, key: str) -> list[int]:
        """Take back a person's change, and return its rows. Unless it was a review, they go first in the hand."""
        key, person = _stored(key), checks.name("person", person)
        with self._writing() as (db, state):
            teaching = log.with_key(db, key)
            if teaching is None or teaching.person != person:
                raise ProjectError(f"{person} has made no such change, so there is nothing to undo.")
            select = """SELECT e.row, e.batch FROM entries e LEFT JOIN handouts h USING (batch, row)
                WHERE e.teaching = ? ORDER BY h.place, e.row"""
            answered = db.execute(select, [teaching.number]).fetchall()
            if not teaching.undone:
                log.undo(db, state.settings, teaching.number, person)
                _hand_back(db, person, answered)
        self._stocking.wake()
        return [row for row, _ in answered]

    def audit_rows(self, rows: Sequence[int]) -> set[int]:
        """Those of these rows that are in an audit."""
        select = "SELECT row FROM handouts WHERE row IN (SELECT value FROM json_each(?)) AND weight IS NOT NULL"
        with self.project._database.read() as db:
            return {row for (row,) in db.execute(select, [json.dumps([int(row) for row in rows])])}

    def fitted(self) -> "Model | None":
        """The latest predictor. None without labels, and until one is fitted to the present rows and settings."""
        fit = self._fit
        return fit[2] if fit is not None and fit[0].edition == self.project._state().edition else None

    def column_order(self) -> list[str]:
        """Every column's name: those that the model uses, the most telling first, the other inputs, and the rest."""
        fit, state = self._fit, self.project._state()
        inputs = state.schema.input_columns
        still = set(inputs)
        telling = [name for name in fit[3] if name in still] if fit else []
        return list(dict.fromkeys([*telling, *inputs, *state.settings.columns]))

    def in_background(self, work: Callable[[], object]) -> None:
        """Run slow work once, after the work that was given before it. A failure is logged."""
        self._work.append(work)
        self._fitting.wake(hurry=True)

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, State]]:
        with self._turn, self.project._writing() as both:
            yield both

    def _restock(self) -> None:
        self._expire()
        with self.project._reading() as (db, state):
            # The sum of the open and the pending rows would miss a release, so the open ones are counted.
            source = state.edition, log.revision(db), Team.load(db), leases.open_count(db, state.n_rows)
        last = self._stock
        if last is None or source != self._stocked or _runs_low(last):
            size = min(max(4 * last.used, _LEAST_STOCK), _MOST_STOCK) if last else _LEAST_STOCK
            self._stock, self._stocked = Stock.of(self.project, size), source
            self._fitting.wake()

    def _expire(self) -> None:
        """People could give no sign while the desk was closed, so they get a while to come back."""
        if time.monotonic() - self._started > min(_GRACE, 60 * self.team.lease_minutes):
            with self._turn:
                leases.expire(self.project._database)

    def _catch_up(self) -> None:
        if self._stock is None and not self._stocking.failure:
            return
        for _ in range(len(self._work)):
            try:
                self._work.popleft()()
            except Exception as error:
                reported("Work in the background", error)
        self._refit()

    def _refit(self) -> None:
        with self.project._reading() as (db, state):
            revision = log.revision(db)
            if self._fit is not None and self._fit[:2] == (state, revision):
                return
            learner = self.project._learner_of(db, state)
        model = learner.model() if learner.answers.labels else None
        same = self._fit is not None and self._fit[2] is model  # An audit label or a skip changes no model.
        self._fit = state, revision, model, self._fit[3] if self._fit and same else list(important_columns(learner))


def _runs_low(stock: Stock) -> bool:
    """A stock that is smaller than asked for held every open row, so a new round would add none."""
    return stock.size >= _LEAST_STOCK and stock.used > stock.size / 2


def _stored(key: str) -> str:
    return log.PAGE_KEY + checks.name("key", key)


def _lesson(key: str, person: str, answers: list[Answer], review: bool, n_rows: int) -> log.Lesson:
    rows = [checks.whole_number("A row", each.row, least=0) for each in answers]
    if not rows:
        raise LabelError("There are no answers. Nothing was saved.")
    if max(rows) >= n_rows:
        raise LabelError(f"There is no row {max(rows)}: the table has {n_rows:,}. Nothing was saved.")
    if len(set(rows)) < len(rows):
        raise LabelError("A row has two answers. Nothing was saved.")
    by_row = dict(zip(rows, answers, strict=True))
    labels = {row: each.label for row, each in by_row.items() if each.label is not None}
    notes = {row: str(each.note) for row, each in by_row.items() if label_key(each.note) is not None}
    skips = [row for row in rows if row not in labels]
    return log.Lesson(
        list(labels), list(labels.values()), skips, notes, person, key=key, review=review, blind=not review
    )


def _hand_back(db: Connection, person: str, answered: list[tuple[int, int | None]]) -> None:
    """Put the rows that a person got from the page, and no longer has an answer for, at the front of their hand."""
    first = min(leases.held(db, person).values(), default=0) - len(answered)
    out = handouts.of_rows(db, [row for row, _ in answered])
    select = "SELECT 1 FROM live JOIN teachings ON number = teaching WHERE row = ? AND person = ?"
    for place, (row, batch) in enumerate(answered, first):
        own = next((each for each in out.get(row, []) if each.batch == batch), None)
        if batch is None or own is None or not own.on_page or own.person != person:
            continue
        passed_on = not own.pending and any(each.pending for each in out[row])  # after its lease had ended
        if not passed_on and not db.execute(select, [row, person]).fetchone():
            leases.reopen(db, person, batch, row, place)
    leases.renew(db, person)
