"""The answers, as a log that only grows. `latest` and `tallies` follow from it, in the same transaction."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any, NamedTuple
from uuid import uuid4

from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes, members
from queryforest.project.db import handouts
from queryforest.project.db.database import now
from queryforest.project.db.stored import decoded, encoded
from queryforest.project.settings import FIRST_LABELS, Settings

PERSON, MODEL = "person", "model"  # the sources of answers. Only a person's is in `live`, and so counts.
REVIEW = "review"  # the strategy of labels that were given with the earlier one in sight
PASSED = "passed"  # the purpose of a blind skip of a row that another person has labelled. It changes no label.
PAGE_KEY = "page "  # starts the key of each change that the labelling page sent
_SKIP, _NUMBER = "", "0"  # in the tallies, which count all of regression's labels as one


class Entry(NamedTuple):
    row: int
    label: Any  # a class, a frozenset of classes or a number, or None for a skip
    person: str
    time: str
    purpose: str
    batch: int | None
    strategy: str | None
    note: str | None
    teaching: int
    source: str
    undone: bool

    @property
    def live(self) -> bool:
        return self.source == PERSON and not self.undone


class NewEntry(NamedTuple):
    row: int
    label: Any
    purpose: str
    batch: int | None
    note: str | None


class Teaching(NamedTuple):
    number: int
    person: str
    time: str
    file: str | None
    size: int
    undoes: int | None
    digest: str | None  # of a change that came with a key
    undone: bool


_ENTRIES = """SELECT e.row, e.label, t.person, t.time, e.purpose, e.batch, b.strategy, e.note, e.teaching, e.source,
    EXISTS (SELECT 1 FROM teachings WHERE undoes = e.teaching)
    FROM entries e JOIN teachings t ON t.number = e.teaching LEFT JOIN batches b ON b.number = e.batch"""
_TEACHINGS = """SELECT number, person, time, file, size, undoes, digest,
    EXISTS (SELECT 1 FROM teachings u WHERE u.undoes = t.number) AS undone FROM teachings t"""
_AMONG = "IN (SELECT value FROM json_each(?))"


def append(
    db: Connection,
    settings: Settings,
    new: Sequence[NewEntry],
    person: str,
    source: str = PERSON,
    *,
    file: str | None = None,
    key: str | None = None,
    digest: str | None = None,
) -> int:
    """Log one teaching, and return its number."""
    values = [key or uuid4().hex, person, now(), file, digest, len(new)]
    number = db.execute("INSERT INTO teachings VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", values).lastrowid or 0
    texts = {label: None if label is None else encoded(label) for label in {each.label for each in new}}
    lines = ((row, number, texts[label], *rest, source) for row, label, *rest in new)
    db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", lines)
    _refresh(db, settings, number)
    return number


def set_aside(db: Connection, settings: Settings, number: int, person: str) -> None:
    """Log that a teaching is undone. Its rows get their earlier labels back, or are pending again."""
    db.execute("INSERT INTO teachings VALUES (NULL, ?, ?, ?, NULL, NULL, 0, ?)", [uuid4().hex, person, now(), number])
    _refresh(db, settings, number)
    # A row that was taught again since then stays answered.
    update = """UPDATE handouts SET teaching = (SELECT min(teaching) FROM live WHERE live.row = handouts.row
        AND live.teaching > :number) WHERE teaching = :number"""
    db.execute(update, {"number": number})


def undoable(db: Connection, number: int | None) -> int | None:
    """That teaching, or else the last that is not the page's, where other people's labels come in at any moment."""
    taught = f"person != ? AND key NOT GLOB '{PAGE_KEY}*'"
    which, value = (taught, FIRST_LABELS) if number is None else ("number = ?", str(number))
    select = f"{_TEACHINGS} WHERE {which} AND undoes IS NULL AND NOT undone ORDER BY number DESC LIMIT 1"
    found = db.execute(select, [value]).fetchone()
    return found and int(found[0])


def revision(db: Connection) -> int:
    """It rises with every change of the labels."""
    return int(db.execute("SELECT coalesce(max(number), 0) FROM teachings").fetchone()[0])


def tallies(db: Connection, settings: Settings, purpose: str | None = "training") -> Counter[Any]:
    """The rows of each class, and under None those skipped. For regression all labels count under 0."""
    counts: Counter[Any] = Counter()
    select = "SELECT label, count FROM tallies WHERE count > 0 AND coalesce(purpose = ?, 1)"
    for label, count in db.execute(select, [purpose]):
        counts[label_of(settings, label or None)] += count
    return counts


def classes(db: Connection, settings: Settings) -> Classes:
    growing = not (settings.classes or settings.regression)
    seen = Classes.of(set(tallies(db, settings, None)) - {None}).names if growing else ()
    renamed = tuple((old, new) for old, new in settings.renamed)
    named = [*settings.described, *(hint.label for hint in settings.present_hints)] if growing else []
    found = Classes(tuple(settings.classes or seen), bool(settings.classes), renamed, tags=settings.tags)
    return found.expecting(named)


def classes_in_use(db: Connection, settings: Settings) -> set[Any]:
    """Those that a label or a hint names."""
    labels = {*tallies(db, settings, None), *(hint.label for hint in settings.present_hints)} - {None}
    return {name for label in labels for name in members(label)}


def answers(db: Connection, settings: Settings) -> Answers:
    """The state that the learner works from."""
    order = "(SELECT min(teaching) FROM live WHERE live.row = latest.row), row"
    latest = db.execute(f"SELECT row, label, purpose FROM latest ORDER BY {order}").fetchall()
    names = _labels_of(settings, (label for _, label, _ in latest))
    given = {row: names[label] for row, label, purpose in latest if purpose == "training"}
    audited = {row: names[label] for row, label, purpose in latest if purpose == "audit"}
    labels = {row: label for row, label in given.items() if label is not None}
    select = """SELECT row FROM live
        WHERE teaching = (SELECT min(teaching) FROM live WHERE label IS NOT NULL AND purpose = 'training')"""
    first = tuple(row for (row,) in db.execute(select) if row in labels) or tuple(labels)
    confirmed = _given_twice(db, settings, given | audited)
    skipped = frozenset(given).difference(labels)
    known = Answers(
        classes(db, settings), labels, skipped, drawn=handouts.drawn(db), audited=audited, confirmed=confirmed
    )
    known = replace(known, hints=settings.present_hints, descriptions=settings.described)
    return (known if settings.regression else known.with_named_classes()).starting_with(first, handouts.handed(db))


def entries(db: Connection, settings: Settings, rows: Sequence[int] | None = None) -> list[Entry]:
    """The history of some rows or of all, oldest first, undone entries included."""
    where, values = ("", []) if rows is None else (f"WHERE e.row {_AMONG}", [json.dumps(rows)])
    return _read(db, settings, f"{_ENTRIES} {where} ORDER BY e.teaching, e.row", values)


def current(db: Connection, settings: Settings) -> list[Entry]:
    """The entry that counts for each labelled or skipped row, in the table's order."""
    join = "JOIN latest l ON l.row = e.row AND l.teaching = e.teaching ORDER BY e.row"
    return _read(db, settings, f"{_ENTRIES} {join}", [])


def teachings(db: Connection) -> list[Teaching]:
    return [Teaching(*each) for each in db.execute(f"{_TEACHINGS} ORDER BY number")]


def relabelled(db: Connection) -> list[int]:
    """Rows that have had different labels, among them all on which people differ.

    Two people have answered such a row, so the answers of whoever gave the most need not be gone through.
    """
    busiest = "SELECT person FROM teachings GROUP BY person ORDER BY sum(size) DESC LIMIT 1"
    select = f"""SELECT DISTINCT row FROM teachings CROSS JOIN entries e ON teaching = number
        WHERE person != ({busiest}) AND EXISTS (SELECT 1 FROM entries WHERE row = e.row AND label != e.label)"""
    return handouts.numbers(db, select)


def numbers(db: Connection) -> list[float]:
    """The labels that count in a regression job."""
    return [decoded(label) for (label,) in db.execute("SELECT label FROM latest WHERE label IS NOT NULL")]


def with_key(db: Connection, key: str) -> Teaching | None:
    found = db.execute(f"{_TEACHINGS} WHERE key = ?", [key]).fetchone()
    return Teaching(*found) if found else None


def teachers_of(db: Connection, file: str | None) -> set[str]:
    """Who taught a file of this name."""
    return {name for (name,) in db.execute("SELECT person FROM teachings WHERE file = ?", [file])}


def answered_in(db: Connection, teaching: int) -> list[tuple[int, int | None]]:
    """A teaching's rows with their batches, in the order in which they were handed out."""
    select = """SELECT e.row, e.batch FROM entries e LEFT JOIN handouts h USING (batch, row)
        WHERE e.teaching = ? ORDER BY h.place, e.row"""
    return db.execute(select, [teaching]).fetchall()


def some_labels(db: Connection, settings: Settings, most: int, rare: int = 0) -> dict[int, Any]:
    """About `most` of the training labels, by row, and all those that fewer than `rare` rows have."""
    share = most / max(tallies(db, settings).total(), 1)
    select = """SELECT row, label FROM latest WHERE purpose = 'training' AND label IS NOT NULL
        AND (label IN (SELECT label FROM tallies WHERE purpose = 'training' AND count < ?)
        OR row * 2654435761 % 4294967296 < ? * 4294967296)"""  # Knuth's multiplicative hash
    found = db.execute(select, [rare, share]).fetchall()
    names = _labels_of(settings, (label for _, label in found))
    return {row: names[label] for row, label in found}


def latest_of(db: Connection, settings: Settings, rows: Sequence[int]) -> dict[int, Any]:
    """The answer that counts, for those of these rows that have one."""
    found = db.execute(f"SELECT row, label FROM latest WHERE row {_AMONG}", [json.dumps(rows)]).fetchall()
    return {row: label_of(settings, label) for row, label in found}


def label_of(settings: Settings, stored: str | None) -> Any:
    """A stored label under its present name, or None for a skip."""
    return None if stored is None else settings.present_name(decoded(stored))


def _given_twice(db: Connection, settings: Settings, labels: dict[int, Any]) -> frozenset[int]:
    """A correction is not among them: its new label has been given once, like any other."""
    several = "SELECT row FROM entries GROUP BY row HAVING count(*) > 1"
    found = db.execute(f"SELECT row, label FROM live WHERE label IS NOT NULL AND row IN ({several})").fetchall()
    names = _labels_of(settings, (label for _, label in found))
    times = Counter(row for row, label in found if names[label] == labels.get(row))
    return frozenset(row for row, count in times.items() if count > 1)


def _labels_of(settings: Settings, stored: Iterable[str | None]) -> dict[str | None, Any]:
    return {each: label_of(settings, each) for each in set(stored)}


def _read(db: Connection, settings: Settings, select: str, values: list[str]) -> list[Entry]:
    found = db.execute(select, values).fetchall()
    names = _labels_of(settings, (each[1] for each in found))
    return [Entry(row, names[label], *rest, bool(undone)) for row, label, *rest, undone in found]  # type: ignore[call-arg]


def _refresh(db: Connection, settings: Settings, teaching: int) -> None:
    """Bring `latest` and `tallies` up to date for the rows of a teaching."""
    rows = f"row IN (SELECT row FROM entries WHERE teaching = {teaching})"
    name = f"CASE WHEN label IS NULL THEN '{_SKIP}' ELSE {repr(_NUMBER) if settings.regression else 'label'} END"
    tally = f"""INSERT INTO tallies SELECT purpose, {name}, ? * count(*) FROM latest WHERE {rows} GROUP BY 1, 2
        ON CONFLICT (purpose, label) DO UPDATE SET count = count + excluded.count"""
    db.execute(tally, [-1])
    db.execute(f"DELETE FROM latest WHERE {rows}")
    counting = f"live WHERE {rows} AND purpose != '{PASSED}'"
    db.execute(f"INSERT INTO latest SELECT row, max(teaching), label, purpose FROM {counting} GROUP BY row")
    db.execute(tally, [1])
