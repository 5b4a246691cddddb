"""The way into the log. Every front's answers become a `Lesson`, and `record` logs those that add something."""

import getpass
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from sqlite3 import Connection
from typing import Any

from queryforest import checks
from queryforest.errors import Action, LabelError, Option, ProjectError, QueryForestWarning, Remedy
from queryforest.labels.classes import Classes, as_given, checked_labels, members, warn_of_skip_class
from queryforest.project.db import handouts, log, people, taught_units
from queryforest.project.db.handouts import Handout
from queryforest.project.db.log import MODEL, PASSED, REVIEW, Entry, NewEntry
from queryforest.project.settings import Settings
from queryforest.wording import listed


@dataclass(frozen=True)
class Lesson:
    """What one `teach` brings."""

    rows: Sequence[int] = ()
    labels: Sequence[Any] = ()
    skips: Sequence[int] = ()
    notes: Mapping[int, str] = field(default_factory=dict)
    person: str | None = None  # None is the batch's holder or the login name, and adds nothing by repeating a label.
    guesses: Mapping[int, Any] = field(default_factory=dict)  # a model's, which are logged and count for nothing
    file: str | None = None  # the name of the file that they came in
    key: str | None = None  # A lesson with a key is logged even if it adds nothing, so that it is known again.
    digest: str | None = None  # tells a repeat from another lesson with the same key
    review: bool = False  # The person saw the labels, so repeating one confirms it.
    blind: bool = False  # The person could not see other people's labels, so a skip does not withdraw them.
    unit: str | None = None  # of its numbers, if its file names one

    @classmethod
    def of(cls, answers: Mapping[int, Any], notes: Mapping[int, str], **about: Any) -> "Lesson":
        """From each row's label, where None is a skip."""
        labels = {row: label for row, label in answers.items() if label is not None}
        return cls(list(labels), list(labels.values()), [row for row in answers if row not in labels], notes, **about)

    @property
    def answers(self) -> dict[int, Any]:
        return dict.fromkeys(self.skips) | dict(zip(self.rows, self.labels, strict=True))

    def guessing(self, rows: Collection[int]) -> "Lesson":
        """With the answers of these rows as a model's."""
        if not rows:
            return self
        answers = self.answers
        guesses = {row: label for row in rows if (label := answers.pop(row, None)) is not None}
        own = Lesson.of(answers, self.notes)
        return replace(self, rows=own.rows, labels=own.labels, skips=own.skips, guesses={**self.guesses, **guesses})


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
    guessed: int = 0  # kept as a model's guesses


@dataclass(frozen=True)
class Taught:
    """What a file, or an export of Label Studio's, brought."""

    outcomes: tuple[tuple[str | None, Outcome], ...]  # each teaching, with its annotator if the file names one
    repeated: int = 0  # answers that were taught before
    unanswered: int = 0  # rows with neither a label nor a skip, which stay as they were
    disputed: int = 0  # rows on which annotators differ
    audited: int = 0  # audit rows among those taught
    left_out: int = 0  # tasks of other projects
    outdated: int = 0  # repeated answers whose rows were corrected since. The corrections stay.
    ids: Mapping[int, str] = field(default_factory=dict)  # of the rows whose labels changed, by position


def record(
    db: Connection, settings: Settings, lesson: Lesson, *, held_back: Collection[int] = (), dry_run: bool = False
) -> Outcome:
    """Check a lesson, and log those of its answers that add something and whose rows are not `held_back`."""
    known = log.classes(db, settings)
    _check_unit(db, lesson)
    labels = checked_labels(lesson.rows, lesson.labels, None if settings.regression else known)
    grown = known if settings.regression or known.fixed else Classes.of([*known.names, *labels.values()])
    answers = dict.fromkeys(lesson.skips) | labels
    out, past = handouts.of_rows(db, list(answers)), history_by_row(db, settings, list(answers))
    person = author(db, lesson, out, past)
    guesses = [] if dry_run else new_guesses(db, settings, lesson)
    number = log.append(db, settings, guesses, person, MODEL, file=lesson.file) if guesses else None
    counts: Counter[str] = Counter()
    changed, fresh, answered = [], [], []
    for row, label in answers.items():
        note, earlier, own = lesson.notes.get(row) or None, past.get(row, []), out.get(row, [])
        handout = _answered(own, person, earlier)
        waiting = handout is not None and handout.pending and not lesson.review
        effect = "unchanged" if row in held_back else _effect(lesson, person, label, note, earlier, waiting)
        if effect == "changed":
            changed.append((row, as_given(earlier[-1].label), as_given(label)))
        else:
            counts["unchanged" if effect == PASSED else effect] += 1
        if effect != "unchanged":
            purpose = "audit" if any(each.purpose == "audit" for each in own) else "training"
            batch = handout.batch if handout else None
            fresh.append(NewEntry(row, label, PASSED if effect == PASSED else purpose, batch, note))
            answered += [handout] if handout and waiting else []
    if (fresh or lesson.key) and not dry_run:
        number = _save(db, settings, lesson, person, fresh, answered)
    added = tuple(name for name in grown.names if name not in known.names)
    warn_of_skip_class(added)
    if lesson.person and not lesson.key:  # The page and Label Studio know who labelled.
        _warn_of_holders(answered, person, dry_run)
    return Outcome(number, changed=tuple(changed), new_classes=added, guessed=len(lesson.guesses), **counts)


def new_guesses(db: Connection, settings: Settings, lesson: Lesson) -> list[NewEntry]:
    """Those that the log does not hold yet."""
    past = log.entries(db, settings, list(lesson.guesses)) if lesson.guesses else []
    held = {(each.row, each.label) for each in past if each.source == MODEL and not each.undone}
    fresh = (pair for pair in lesson.guesses.items() if pair not in held)
    return [NewEntry(row, label, "training", None, lesson.notes.get(row)) for row, label in fresh]


def undo(db: Connection, settings: Settings, number: int | None, person: str | None) -> int:
    """Set a teaching aside, by default the last, and return its number."""
    if (chosen := log.undoable(db, number)) is None:
        what = "no `teach` to undo" if number is None else f"no teaching {number}, or it is undone already"
        raise ProjectError(f"There is {what}.", Remedy("{} lists them.", Action("history")))
    log.set_aside(db, settings, chosen, people.known_as(db, person or logged_in()))
    back = {name for label in log.tallies(db, settings, None) if label is not None for name in members(label)}
    if settings.classes and (strays := back.difference(settings.classes)):
        raise ProjectError(
            f"That would bring back the label {strays.pop()!r}, which is no longer a class.",
            Remedy("Add it with {} first.", Action("configure", Option("classes"))),
            "Nothing was changed.",
        )
    return chosen


def history_by_row(db: Connection, settings: Settings, rows: Sequence[int]) -> dict[int, list[Entry]]:
    """The answers that these rows have had, oldest first, so that the last is the one that counts."""
    found: dict[int, list[Entry]] = {}
    for entry in log.entries(db, settings, rows):
        if entry.live and entry.purpose != PASSED:
            found.setdefault(entry.row, []).append(entry)
    return found


def author(db: Connection, lesson: Lesson, out: dict[int, list[Handout]], past: dict[int, list[Entry]]) -> str:
    return lesson.person or _holder(db, lesson, out, past) or people.known_as(db, logged_in())


def checked_person(person: str | None) -> str | None:
    return None if person is None else checks.name("person", person)


def known_person(db: Connection, person: str | None) -> str | None:
    return person and people.known_as(db, person)


def logged_in() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def _effect(lesson: Lesson, person: str, label: Any, note: str | None, earlier: list[Entry], waiting: bool) -> str:
    """What an answer does to its row: one of `Outcome`'s counts, or PASSED."""
    last = earlier[-1] if earlier else None
    if last is not None and last.label == label:
        return "confirmed" if waiting or lesson.review or _adds_to(earlier, lesson.person, note) else "unchanged"
    if last is None or last.label is None:
        return "skipped" if label is None else "new"
    return PASSED if label is None and lesson.blind and last.person != person else "changed"


def _save(
    db: Connection, settings: Settings, lesson: Lesson, person: str, fresh: list[NewEntry], answered: list[Handout]
) -> int:
    if lesson.review:
        batch = handouts.hand_out(db, {}, REVIEW, person)
        fresh = [each._replace(batch=batch) for each in fresh]
    number = log.append(db, settings, fresh, person, file=lesson.file, key=lesson.key, digest=lesson.digest)
    handouts.close(db, answered, number)
    if lesson.unit:
        taught_units.remember(db, number, lesson.unit)
    return number


def _warn_of_holders(answered: list[Handout], person: str, dry_run: bool) -> None:
    if others := sorted({each.person for each in answered if each.person and not each.on_page} - {person}):
        cause = f"Rows that were handed to {listed(others, 3)} are taught in the name of {person}."
        remedy = Remedy("If that name is wrong, take this back with {}, and teach them again.", Action("undo"))
        warnings.warn(QueryForestWarning(cause, None if dry_run else remedy), stacklevel=3)


def _check_unit(db: Connection, lesson: Lesson) -> None:
    if lesson.unit and lesson.rows and (earlier := taught_units.in_use(db)) and lesson.unit not in earlier:
        raise LabelError(
            f"The numbers in {lesson.file} are in {lesson.unit}, and the earlier ones are in {earlier[0]}.",
            "Convert them.",
            Remedy("If that is the same unit, give {}.", Action("teach_file", Option("checked", True))),
            "Nothing was saved.",
        )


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
    holders: set[Any] = {each.person for own in out.values() for each in own if each.pending}
    if any(each.pending and row in past for row, own in out.items() for each in own):
        # A file with labelled rows that the second person never got is the first person's, corrected.
        holders = holders.intersection(*({each.person for each in out.get(row, [])} for row in past))
    if not holders:
        taught = log.teachers_of(db, lesson.file)
        holders = taught.intersection(*({each.person for each in own} for own in out.values())) if out else set()
    return holders.pop() if len(holders) == 1 else None


def _adds_to(earlier: list[Entry], person: str | None, note: str | None) -> bool:
    """Whether repeating a row's label says something new: a note, or that this person agrees."""
    own = earlier if person is None else [entry for entry in earlier if entry.person == person]
    return not own or own[-1].label != earlier[-1].label or note not in (None, *(entry.note for entry in own))
