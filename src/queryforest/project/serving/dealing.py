"""Which row a person gets next: an audit row, a second opinion or the best of the queue. And which rows return."""

from sqlite3 import Connection

from queryforest.engine.randomness import generator, make_key
from queryforest.project.db import handouts, leases, log
from queryforest.project.db.handouts import SECOND_OPINION
from queryforest.project.serving.queue import Queue
from queryforest.project.state import State
from queryforest.project.team import Team

_CATCHING_UP = 2  # Second opinions are offered this much more often than they fall due.


class Dealer:
    """Deals to one person, within one transaction. Each way to deal returns the row, or None if it has none."""

    def __init__(self, db: Connection, state: State, queue: Queue, person: str) -> None:
        self._db, self._rows, self._queue, self._person = db, state.n_rows, queue, person
        self._team = Team.load(db)
        self._random = generator(make_key(state.settings.seed, "page", handouts.count(db)))

    def deal(self, n: int, place: int) -> list[int]:
        """At most n rows, from this place in the person's hand on."""
        rows: list[int] = []
        # An audit row that was left goes to the next person, lest the audit lose the rows that people shy away from.
        for batch, row in leases.left_audits(self._db, n):
            leases.reopen(self._db, self._person, batch, row, place + len(rows))
            rows.append(row)
        while len(rows) < n and (dealt := self._next(place + len(rows))) is not None:
            rows.append(dealt)
        return rows

    def _next(self, place: int) -> int | None:
        if self._queue.proved:
            return self._second(place)
        ways = [self._ranked, self._unranked, self._second]
        if self._random.random() < self._team.audit_share:
            ways.insert(0, self._audit)
        if self._random.random() < _CATCHING_UP * self._team.double_share:
            ways.insert(0, self._second)
        return next((row for way in ways if (row := way(place)) is not None), None)

    def _ranked(self, place: int) -> int | None:
        if (found := self._queue.next_ranked(self._db)) is None:
            return None
        leases.lend(self._db, self._person, found[0], place, found[1], self._queue.strategy)
        return found[0]

    def _unranked(self, place: int) -> int | None:
        """Once the whole ranking is used up, a random row is better than a wait."""
        if (row := self._draw(leases.open_count(self._db, self._rows))) is not None:
            leases.lend(self._db, self._person, row, place, 0.0, "random")
        return row

    def _second(self, place: int) -> int | None:
        if (row := self._queue.next_second(self._db, self._person)) is not None:
            leases.lend(self._db, self._person, row, place, 0.0, SECOND_OPINION)
        return row

    def _audit(self, place: int) -> int | None:
        n_open = leases.open_count(self._db, self._rows)
        if (row := self._draw(n_open)) is not None:
            leases.lend_audit(self._db, self._person, row, place, n_open, self._rows)
        return row

    def _draw(self, n_open: int) -> int | None:
        """Any open row with the same chance, those in the queue included: the first free one of some random rows."""
        size = 0
        while n_open > 0 and size < self._rows:
            size = min(max(2 * size, 4 * self._rows // n_open), self._rows)
            if free := handouts.free(self._db, self._random.choice(self._rows, size, replace=False).tolist()):
                return free[0]
        return None


def hand_back(db: Connection, state: State, person: str, answered: list[tuple[int, int | None]]) -> None:
    """Put the rows that a person got from the page, and no longer has an answer for, at the front of their hand."""
    first, rows = min(leases.held(db, person).values(), default=0) - len(answered), [row for row, _ in answered]
    out = handouts.of_rows(db, rows)
    still = {entry.row for entry in log.entries(db, state.settings, rows) if entry.live and entry.person == person}
    for place, (row, batch) in enumerate(answered, first):
        own = next((each for each in out.get(row, []) if each.batch == batch), None)
        if batch is None or own is None or not own.on_page or own.person != person:
            continue
        passed_on = not own.pending and any(each.pending for each in out[row])  # after its lease had ended
        if not passed_on and row not in still:
            leases.reopen(db, person, batch, row, place)
    leases.renew(db, person)


def take_back(db: Connection, state: State, person: str, rows: list[int]) -> None:
    """Put rows whose lease has ended at the front of a person's hand, unless they have gone to someone else since."""
    out = handouts.of_rows(db, rows)
    answered = {entry.row for entry in log.entries(db, state.settings, list(out)) if entry.live}
    found = []
    for row in rows:
        if row in out and row not in answered and not any(each.pending for each in out[row]):
            audits = [each for each in out[row] if each.purpose == "audit"]  # An audit's row stays one.
            found += [each for each in audits or out[row] if each.on_page and each.person == person][-1:]
    for place, each in enumerate(found, min(leases.held(db, person).values(), default=0) - len(found)):
        leases.reopen(db, person, each.batch, each.row, place)
