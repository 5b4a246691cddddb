"""`Desk`: a project as the labelling page uses it. No call waits for a round or a fit."""

import hashlib
import json
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from sqlite3 import Connection
from typing import Any, NamedTuple, cast

from queryforest import checks
from queryforest.errors import LabelError, ProjectError
from queryforest.evaluation.reasons import important_columns
from queryforest.labels.classes import label_key
from queryforest.labels.parsing import parse_keyed
from queryforest.models.fitted import Fitted
from queryforest.models.foreign import Foreign
from queryforest.project import teaching
from queryforest.project.db import leases, log, people, reserved
from queryforest.project.dispatch import expire_leases
from queryforest.project.serving.background import Loop, reported
from queryforest.project.serving.dealing import Dealer, hand_back, take_back
from queryforest.project.serving.old_views import Overtaken, require_seen
from queryforest.project.serving.queue import Queue
from queryforest.project.serving.reversals import present_change, reverse
from queryforest.project.state import State
from queryforest.project.teaching import Lesson
from queryforest.project.team import Team
from queryforest.project.workspace import Workspace

_LEAST_QUEUE, _MOST_QUEUE = 500, 10_000
_GRACE = 120.0  # seconds after the start, in which no lease expires
_SWITCH = 0.0002  # seconds. A request takes the GIL back some hundred times, and by default waits 5 ms for each.
_FOLLOWING = 10.0  # seconds
_CLOSING = 5.0  # seconds for a step under way to end. One that is cut off loses nothing.


class Hand(NamedTuple):
    rows: list[int]
    preparing: bool  # The first round has not ended. Ask again soon.
    exhausted: bool  # There is no further row for this person.


class Answer(NamedTuple):
    row: int
    label: Any  # None for a skip
    note: str | None = None


class _Fit(NamedTuple):
    state: State
    revision: int  # of the log
    model: Fitted | Foreign | None
    telling: list[str]  # the columns that a forest learns from, the most telling first


class Desk:
    """Hands out rows and takes labels, from any number of threads. All that matters is in the project's database.

    One thread keeps the queue. Another fits the predictor and does other slow work, so that no round waits for it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._turn = threading.Lock()  # SQLite's own wait for a writer sleeps, and serves nobody in order.
        self._queue: Queue | None = None
        self._queued: object = None  # what the queue was made from
        self._fit: _Fit | None = None
        self._work: deque[Callable[[], object]] = deque()
        self._queueing = Loop("Choosing the next rows", self._refill)
        self._fitting = Loop("Fitting the model", self._catch_up)
        self._open, self._started = ExitStack(), time.monotonic()

    def start(self) -> None:
        with self._writing() as (db, _):
            leases.prepare(db)
        self._open.enter_context(self.workspace.database.kept_open())
        self._open.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH)
        self._queueing.start()
        self._fitting.start()

    def close(self) -> None:
        """People keep their rows, for the next start."""
        for loop in (self._queueing, self._fitting):
            loop.stop()
        for loop in (self._queueing, self._fitting):
            loop.join(_CLOSING)
        self._open.close()

    @property
    def failure(self) -> str | None:
        """What goes wrong in the background at present. It is logged too, and tried again."""
        return self._queueing.failure or self._fitting.failure

    @property
    def team(self) -> Team:
        with self.workspace.database.read() as db:
            return Team.load(db)

    def set_team(self, team: Team, seen: Team | None = None) -> None:
        with self._writing() as (db, _):
            if seen is not None and Team.load(db) not in (seen, team):
                raise Overtaken("These settings were changed elsewhere in the meantime. Nothing was saved.")
            team.save(db)
        self._queueing.wake(hurry=True)

    def follow(self) -> None:
        """Wait, for a while, until rows are dealt by the settings as they are now."""
        edition, end = self.workspace.state().edition, time.monotonic() + _FOLLOWING
        self._queueing.wake(hurry=True)
        while (self._queue is None or self._queue.edition < edition) and not self.failure and time.monotonic() < end:
            time.sleep(0.02)

    def hand(self, person: str, n: int, drafted: Sequence[int] = ()) -> Hand:
        """Top a person's hand up to n rows, and renew its lease. Returns all the rows that they hold, in order.

        `drafted` are the rows on which they have begun. Those whose lease has ended come back first, if still free.
        """
        person, n = checks.name("person", person), checks.whole_number("n", n, least=0)
        with self._writing() as (db, state):
            person = people.known_as(db, person)
            held, queue = leases.held(db, person), self._queue
            if lapsed := [row for row in dict.fromkeys(drafted) if row not in held]:
                take_back(db, state, person, lapsed)
                held = leases.held(db, person)
            rows = list(held)
            if queue is not None and len(rows) < n:
                rows += Dealer(db, state, queue, person).deal(n - len(rows), max(held.values(), default=0) + 1)
            leases.renew(db, person)
        if queue is not None and _runs_low(queue):
            self._queueing.wake(hurry=True)
        return Hand(rows, len(rows) < n and queue is None, len(rows) < n and queue is not None)

    def release(self, person: str, rows: Sequence[int] | None = None) -> int:
        """Return some or all of a person's rows to the pool. Returns how many."""
        with self._writing() as (db, _):
            person = people.known_as(db, checks.name("person", person))
            return leases.release(db, person, None if rows is None else list(rows))

    def record(
        self,
        key: str,
        person: str,
        answers: Iterable[Any],
        review: bool = False,
        seen: Mapping[int, int] | None = None,
        explored: bool = False,
    ) -> tuple[int, bool]:
        """Put answers on disk, unless this key is there already. Returns the teaching's number, and whether it was.

        An answer is a row, a label as text or None for a skip, and a note. The person need not hold the row.
        `seen` is as in `require_seen`. With `explored` a search found the rows, and they must still be free.
        """
        key, person, given = _stored(key), checks.name("person", person), [Answer(*each) for each in answers]
        digest = _digest(person, given, review)
        with self._writing() as (db, state):
            meant = _parsed(db, state, given)
            if earlier := log.with_key(db, key):
                if earlier.digest not in (digest, _digest(person, meant, review)):  # Format 1 kept the latter.
                    raise LabelError("This key belongs to another change. Give each its own. Nothing was saved.")
                return earlier.number, True
            person = people.known_as(db, person)
            if explored:
                reserved.require_open(db, state.ids.texts, person, [each.row for each in meant])
            notes = {each.row: str(each.note) for each in meant if label_key(each.note) is not None}
            labels = {each.row: each.label for each in meant}
            lesson = Lesson.of(labels, notes, person=person, key=key, digest=digest, review=review, blind=not review)
            require_seen(db, state.settings, lesson, seen or {})
            number = teaching.record(db, state.settings, lesson).number
            leases.renew(db, person)
        self._queueing.wake()
        return cast(int, number), False

    def undo(self, person: str, key: str) -> list[int]:
        """Take back a person's change, and return its rows. Unless it was a review, they go first in the hand."""
        key, person = _stored(key), checks.name("person", person)
        with self._writing() as (db, state):
            change, person = present_change(db, key), people.known_as(db, person)
            if change is None or change.person != person:
                raise ProjectError(f"{person} has made no such change, so there is nothing to undo.")
            answered = log.answered_in(db, change.number)
            if not change.undone:
                teaching.undo(db, state.settings, change.number, person)
                hand_back(db, state, person, answered)
        self._queueing.wake()
        return [row for row, _ in answered]

    def reverse(self, number: int, undo: bool, person: str, seen: int | None = None) -> int:
        """Undo or redo anybody's change."""
        with self._writing() as (db, state):
            number = reverse(db, state, number, undo, checks.name("person", person), seen)
        self._queueing.wake()
        return number

    def fitted(self) -> Fitted | Foreign | None:
        """The latest predictor. None without labels, and until one is fitted to the present rows and settings."""
        fit = self._fit
        return fit.model if fit is not None and fit.state.edition == self.workspace.state().edition else None

    def column_order(self) -> list[str]:
        """Every column's name: those that the model uses, the most telling first, the other inputs, and the rest."""
        fit, state = self._fit, self.workspace.state()
        inputs = state.schema.input_columns
        still = set(inputs)
        telling = [name for name in fit.telling if name in still] if fit else []
        return list(dict.fromkeys([*telling, *inputs, *state.settings.columns]))

    def in_background(self, work: Callable[[], object]) -> None:
        """Run slow work once, after the work that was given before it. A failure is logged."""
        self._work.append(work)
        self._fitting.wake(hurry=True)

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, State]]:
        with self._turn, self.workspace.writing() as both:
            yield both

    def _refill(self) -> None:
        self._expire()
        with self.workspace.reading() as (db, state):
            # The sum of the open and the pending rows would miss a release, so the open ones are counted.
            source = state.edition, log.revision(db), Team.load(db), leases.open_count(db, state.n_rows)
        last = self._queue
        if last is None or source != self._queued or _runs_low(last):
            size = min(max(4 * last.used, _LEAST_QUEUE), _MOST_QUEUE) if last else _LEAST_QUEUE
            self._queue, self._queued = Queue.of(self.workspace, size), source
            self._fitting.wake()

    def _expire(self) -> None:
        """People could give no sign while the desk was closed, so they get a while to come back."""
        if time.monotonic() - self._started > min(_GRACE, 60 * self.team.lease_minutes):
            with self._turn:
                expire_leases(self.workspace.database)

    def _catch_up(self) -> None:
        if self._queue is None and not self._queueing.failure:
            return
        for _ in range(len(self._work)):
            try:
                self._work.popleft()()
            except Exception as error:
                reported("Work in the background", error)
        self._refit()

    def _refit(self) -> None:
        last = self._fit
        with self.workspace.reading() as (db, state):
            revision = log.revision(db)
            if last is not None and (last.state, last.revision) == (state, revision):
                return
            snapshot = self.workspace.snapshot_in(db, state)
        model = snapshot.model() if snapshot.has_model else None
        # An audit label or a skip changes no model.
        telling = last.telling if last is not None and last.model is model else list(important_columns(snapshot))
        self._fit = _Fit(state, revision, model, telling)


def _runs_low(queue: Queue) -> bool:
    """A queue that is smaller than asked for held every open row, so a new round would add none."""
    return queue.size >= _LEAST_QUEUE and queue.used > queue.size / 2


def _stored(key: str) -> str:
    return log.PAGE_KEY + checks.name("key", key)


def _digest(person: str, answers: list[Answer], review: bool) -> str:
    return hashlib.sha256(json.dumps([person, answers, review], default=str).encode()).hexdigest()


def _parsed(db: Connection, state: State, answers: list[Answer]) -> list[Answer]:
    """The answers, with the class that each text stands for. A number is read when it is recorded, as Python's is."""
    rows = [checks.whole_number("A row", each.row, least=0) for each in answers]
    if not rows:
        raise LabelError("There are no answers. Nothing was saved.")
    if max(rows) >= state.n_rows:
        raise LabelError(f"There is no row {max(rows)}: the table has {state.n_rows:,}. Nothing was saved.")
    if len(set(rows)) < len(rows):
        raise LabelError("A row has two answers. Nothing was saved.")
    texts = {each.label for each in answers} - {None}
    meant = {} if state.settings.regression else parse_keyed(texts, log.classes(db, state.settings))
    return [Answer(row, meant.get(each.label, each.label), each.note) for row, each in zip(rows, answers, strict=True)]
