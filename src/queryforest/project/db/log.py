"""The labels, as a log that only grows. `latest` and `tallies` follow from it, and are kept in the same transaction."""

import getpass
import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any, NamedTuple
from uuid import uuid4

from queryforest.errors import ProjectError
from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes, checked_labels, label_key
from queryforest.project.db import handouts
from queryforest.project.db.database import now
from queryforest.project.db.handouts import Handout
from queryforest.project.settings import Settings, encoded

FIRST_LABELS = "table"  # the person of the labels that came with the rows
REVIEW = "review"  # the strategy of labels that were given with the earlier one in sight
PASSED = "passed"  # the purpose of a blind skip of a row that another person has labelled. It changes no label.
PAGE_KEY = "page "  # starts the key of each change that the labelling page sent
_SKIP, _NUMBER = "", "0"  # in the tallies, which count all of regression's labels as one


@dataclass(frozen=True)
class Lesson:
    """What one `teach` brings."""

    rows: Sequence[int] = ()
    labels: Sequence[Any] = ()
    skips: Sequence[int] = ()
    notes: Mapping[int, str] = field(default_factory=dict)
    person: str | None = None  # None is the batch's holder or the login name, and adds nothing by repeating a label.
    source: str | None = None  # a file's name
    key: str | None = None  # A lesson whose key is in the log is not recorded again. A key is logged in any case.
    once: bool = False  # Nor is one with this set whose answers an earlier one gave, lest it revert corrections.
    review: bool = False  # The person saw the labels, so repeating one confirms it.
    blind: bool = False  # The person could not see other people's labels, so a skip does not withdraw them.


@dataclass(frozen=True)
class Outcome:
    """What a `teach` did. The counts are of rows."""

    number: int | None = None  # for `undo`, or None if nothing was recorded
    new: int = 0
    skipped: int = 0
    confirmed: int = 0  # the same label again, from another person or with a note
    unchanged: int = 0
    changed: tuple[tuple[int, Any, Any], ...] = ()  # each row's position, old label and new label (None for a skip)
    new_classes: tuple[Any, ...] = ()
    repeats: int | None = None  # the number of the teaching that gave these answers before


class Entry(NamedTuple):
    row: int
    label: Any  # None for a skip
    person: str
    time: str
    purpose: str
    batch: int | None
    strategy: str | None
    note: str | None
    teaching: int
    undone: bool


class Teaching(NamedTuple):
    number: int
    person: str
    time: str
    source: str | None
    size: int
    undoes: int | None
    undone: bool


_ENTRIES = """SELECT e.row, e.label, t.person, t.time, e.purpose, e.batch, b.strategy, e.note, e.teaching,
    EXISTS (SELECT 1 FROM teachings WHERE undoes = e.teaching)
    FROM entries e JOIN teachings t ON t.number = e.teaching LEFT JOIN batches b ON b.number = e.batch"""
_TEACHINGS = """SELECT number, person, time, source, size, undoes,
    EXISTS (SELECT 1 FROM teachings u WHERE u.undoes = t.number) AS undone FROM teachings t"""
_AMONG = "IN (SELECT value FROM json_each(?))"


def record(db: Connection, settings: Settings, lesson: Lesson, *, dry_run: bool = False) -> Outcome:
    """Check a lesson, and append those of its answers that add something."""
    known = classes(db, settings)
    given = _under_present_names(lesson.labels, settings, known) if settings.renamed else lesson.labels
    labels = checked_labels(lesson.rows, given, None if settings.regression else known)
    grown = known if settings.regression or known.fixed else Classes.of([*known.names, *labels.values()])
    answers = dict.fromkeys(lesson.skips) | labels
    stored = {label: None if label is None else encoded(label) for label in set(answers.values())}
    rows = list(answers)
    out, past = handouts.of_rows(db, rows), _by_row(entries(db, settings, rows))
    person = lesson.person or _holder(db, lesson, out, past) or logged_in()
    digest = _digest(answers, lesson) if lesson.once else None
    awaited = all(any(each.pending and each.person == person for each in out.get(row, [])) for row in rows)
    if repeated := _repeated(db, lesson, digest, awaited):
        return Outcome(unchanged=len(answers), repeats=repeated)
    counts: Counter[str] = Counter()
    changed, fresh, answered = [], [], []
    for row, label in answers.items():
        note, earlier = lesson.notes.get(row) or None, past.get(row, [])
        handout = _answered(out.get(row, []), person, earlier)
        waiting = handout is not None and handout.pending and not lesson.review
        passed = lesson.blind and label is None and _labelled_by_another(earlier, person)
        if passed:
            counts["unchanged"] += 1
        elif not earlier or earlier[-1].label != label:
            if earlier and earlier[-1].label is not None:
                changed.append((row, earlier[-1].label, label))
            else:
                counts["skipped" if label is None else "new"] += 1
        elif waiting or lesson.review or _adds_to(earlier, lesson.person, note):
            counts["confirmed"] += 1
        else:
            counts["unchanged"] += 1
            continue
        purpose = "audit" if any(each.purpose == "audit" for each in out.get(row, [])) else "training"
        fresh.append((row, stored[label], PASSED if passed else purpose, handout and handout.batch, note))
        if handout and waiting:
            answered.append((handout.batch, row))
    number = None
    if (fresh or lesson.key) and not dry_run:
        number = _begin(db, lesson.key, person, lesson.source, digest, len(fresh), None)
        if lesson.review:
            batch = handouts.hand_out(db, [], [], "training", REVIEW, person)
            fresh = [(row, label, purpose, batch, note) for row, label, purpose, _, note in fresh]
        db.executemany(f"INSERT INTO entries VALUES (?, {number}, ?, ?, ?, ?)", fresh)
        db.executemany(f"UPDATE handouts SET teaching = {number} WHERE batch = ? AND row = ?", answered)
        _refresh(db, settings, number)
    added = tuple(name for name in grown.names if name not in known.names)
    return Outcome(number, changed=tuple(changed), new_classes=added, **counts)


def undo(db: Connection, settings: Settings, number: int | None, person: str | None) -> Teaching:
    """Set a teaching aside. Its rows get their earlier labels back, or are pending again.

    By default it is the last that is not the page's, since other people's labels come in there at any moment.
    """
    taught = f"person != ? AND key NOT GLOB '{PAGE_KEY}*'"
    which, value = (taught, FIRST_LABELS) if number is None else ("number = ?", str(number))
    select = f"{_TEACHINGS} WHERE {which} AND undoes IS NULL AND NOT undone ORDER BY number DESC LIMIT 1"
    if (chosen := db.execute(select, [value]).fetchone()) is None:
        what = "no `teach` to undo" if number is None else f"no teaching {number}, or it is undone already"
        raise ProjectError(f"There is {what}. `history` lists them.")
    last = Teaching(*chosen)
    _begin(db, None, person or logged_in(), None, None, 0, last.number)
    _refresh(db, settings, last.number)
    # A row that was taught again since then stays answered.
    db.execute(
        """UPDATE handouts SET teaching = (SELECT min(teaching) FROM live WHERE live.row = handouts.row
        AND live.teaching > :number) WHERE teaching = :number""",
        {"number": last.number},
    )
    if settings.classes and (strays := set(tallies(db, settings, None)) - {None, *settings.classes}):
        raise ProjectError(
            f"That would bring back the label {strays.pop()!r}, which is no longer a class. "
            "Add it with `configure --classes` first. Nothing was changed."
        )
    return last


def revision(db: Connection) -> int:
    """It rises with every change of the labels."""
    return int(db.execute("SELECT coalesce(max(number), 0) FROM teachings").fetchone()[0])


def tallies(db: Connection, settings: Settings, purpose: str | None = "training") -> Counter[Any]:
    """The rows of each class, and under None those skipped. For regression all labels count under 0."""
    counts: Counter[Any] = Counter()
    select = "SELECT label, count FROM tallies WHERE count > 0 AND coalesce(purpose = ?, 1)"
    for label, count in db.execute(select, [purpose]):
        counts[settings.label(label or None)] += count
    return counts


def classes(db: Connection, settings: Settings) -> Classes:
    if settings.classes:
        return Classes(tuple(settings.classes), fixed=True)
    return Classes() if settings.regression else Classes.of(set(tallies(db, settings, None)) - {None})


def answers(db: Connection, settings: Settings) -> Answers:
    """The state that the learner works from."""
    order = "(SELECT min(teaching) FROM live WHERE live.row = latest.row), row"
    latest = db.execute(f"SELECT row, label, purpose FROM latest ORDER BY {order}").fetchall()
    names = settings.labels(label for _, label, _ in latest)
    given = {row: names[label] for row, label, purpose in latest if purpose == "training"}
    audited = {row: names[label] for row, label, purpose in latest if purpose == "audit"}
    labels = {row: label for row, label in given.items() if label is not None}
    select = """SELECT row FROM live
        WHERE teaching = (SELECT min(teaching) FROM live WHERE label IS NOT NULL AND purpose = 'training')"""
    first = tuple(row for (row,) in db.execute(select) if row in labels) or tuple(labels)
    select = """SELECT row FROM latest l JOIN live e USING (row, label) LEFT JOIN batches b ON b.number = e.batch
        GROUP BY row HAVING count(*) > 1 OR max(b.strategy = ?)"""
    confirmed = frozenset(row for (row,) in db.execute(select, [REVIEW]))
    skipped = frozenset(given).difference(labels)
    known = Answers(
        classes(db, settings), labels, skipped, drawn=handouts.drawn(db), audited=audited, confirmed=confirmed
    )
    return known.starting_with(first, handouts.of_rows(db, first))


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


def people(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT person FROM teachings ORDER BY person")]


def with_key(db: Connection, key: str) -> Teaching | None:
    found = db.execute(f"{_TEACHINGS} WHERE key = ?", [key]).fetchone()
    return Teaching(*found) if found else None


def logged_in() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def _read(db: Connection, settings: Settings, select: str, values: list[str]) -> list[Entry]:
    found = db.execute(select, values).fetchall()
    names = settings.labels(each[1] for each in found)
    return [Entry(row, names[label], *rest, bool(undone)) for row, label, *rest, undone in found]  # type: ignore[call-arg]


def _under_present_names(labels: Sequence[Any], settings: Settings, known: Classes) -> list[Any]:
    """A batch that went out before a class was renamed comes back with the old name, in any spelling."""
    taken = set(map(label_key, known.names))
    moved = {label_key(old): new for old, new in settings.renamed if label_key(old) not in taken}
    return [moved.get(label_key(label), settings.present_name(label)) for label in labels]


def _by_row(history: list[Entry]) -> dict[int, list[Entry]]:
    found: dict[int, list[Entry]] = {}
    for entry in history:
        if not entry.undone and entry.purpose != PASSED:
            found.setdefault(entry.row, []).append(entry)
    return found


def _labelled_by_another(earlier: list[Entry], person: str) -> bool:
    return bool(earlier) and earlier[-1].label is not None and earlier[-1].person != person


def _answered(out: list[Handout], person: str, earlier: list[Entry]) -> Handout | None:
    """The handout that a person's label answers: their own, else the earliest that waits, else the last."""
    if any(entry.person == person and entry.label is not None for entry in earlier):
        out = [each for each in out if each.person in (None, person)]  # Nobody gives their own second opinion.
    waiting = [each for each in out if each.pending]
    own = [each for each in out if each.person == person]
    return next(iter([each for each in own if each.pending] or own[-1:] or waiting or out[-1:]), None)


def _holder(db: Connection, lesson: Lesson, out: dict[int, list[Handout]], past: dict[int, list[Entry]]) -> str | None:
    """The one person to whom a lesson's rows were handed, if they are pending or their file comes back once more."""
    if lesson.review:
        return None
    out = {row: kept for row, own in out.items() if (kept := [each for each in own if not each.on_page])}
    holders = {each.person for own in out.values() for each in own if each.pending}
    if any(each.pending and row in past for row, own in out.items() for each in own):
        # A file with labelled rows that the second person never got is the first person's, corrected.
        holders = holders.intersection(*({each.person for each in out.get(row, [])} for row in past))
    if not holders:
        taught = {name for (name,) in db.execute("SELECT person FROM teachings WHERE source = ?", [lesson.source])}
        holders = taught.intersection(*({each.person for each in own} for own in out.values())) if out else set()
    return holders.pop() if len(holders) == 1 else None


def _adds_to(earlier: list[Entry], person: str | None, note: str | None) -> bool:
    """Whether repeating a row's label says something new: a note, or that this person agrees."""
    own = earlier if person is None else [entry for entry in earlier if entry.person == person]
    return not own or own[-1].label != earlier[-1].label or note not in (None, *(entry.note for entry in own))


def _digest(answers: Mapping[int, Any], lesson: Lesson) -> str:
    lines = [[row, answers[row], lesson.notes.get(row)] for row in sorted(answers)]
    return hashlib.sha256(encoded([REVIEW, lines] if lesson.review else lines).encode()).hexdigest()


def _repeated(db: Connection, lesson: Lesson, digest: str | None, awaited: bool) -> int | None:
    """The teaching that this one repeats. An awaited second opinion that agrees throughout is told by its file."""
    select = """SELECT number FROM teachings t WHERE key = :key OR digest = :digest AND coalesce(person = :person, 1)
        AND coalesce(source = :source, 1)
        AND NOT EXISTS (SELECT 1 FROM teachings u WHERE u.undoes = t.number)"""
    source = lesson.source if awaited else None
    values = {"key": lesson.key, "digest": digest, "person": lesson.person, "source": source}
    found = db.execute(select, values).fetchone()
    return found and int(found[0])


def _begin(
    db: Connection, key: str | None, person: str, source: str | None, digest: str | None, size: int, undoes: int | None
) -> int:
    values = [key or uuid4().hex, person, now(), source, digest, size, undoes]
    return db.execute("INSERT INTO teachings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0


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
