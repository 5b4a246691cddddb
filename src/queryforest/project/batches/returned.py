"""A file of labels, as it comes back from a spreadsheet or a lab, turned into a `Lesson`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from queryforest.errors import LabelError, Option, QueryForestWarning, Remedy
from queryforest.labels.classes import Classes, label_key, label_text, members
from queryforest.labels.parsing import Manner, parse_labels
from queryforest.project.batches import analytes, file_columns
from queryforest.project.batches.cell_check import cross_check
from queryforest.project.batches.file_columns import REVIEWED, Columns, find_column
from queryforest.project.batches.guesses import confidences_in, marks_of_file
from queryforest.project.batches.id_matching import Matches, match_ids
from queryforest.project.batches.repeats import without_stale
from queryforest.project.db import handouts, log
from queryforest.project.state import State
from queryforest.project.teaching import Lesson
from queryforest.reading.formats import TextTable, read_file
from queryforest.reading.numbers import read_numbers
from queryforest.reading.read_options import ReadOptions
from queryforest.table.writing import restored
from queryforest.wording import counted, listed

Faults = list[tuple[int, LabelError]]  # each with its line's place in the table
Remarks = list[QueryForestWarning | str]  # what was decided, for the user to see
_SHOWN = 5


@dataclass(frozen=True)
class Allowances:
    """What the user can say about a file of labels."""

    id_column: str | None = None
    label_column: str | None = None
    skip_unknown: bool = False
    average: bool = False
    new_class: bool = False
    ignore_cells: bool = False
    decimal: str | None = None
    from_model: bool = False
    checked: bool = False
    where: tuple[str, ...] = ()


@dataclass(frozen=True)
class Returned:
    lesson: Lesson
    empty: int  # lines without a label
    remarks: Remarks
    whole: bool  # The lesson has all that the user wrote into the file.
    sign: str  # by which the lesson's guesses were told
    bare: bool  # The file has none of the table's cells.
    source: str | None  # the column that says whose each line is
    confidences: dict[int, float]  # by row

    def as_guesses(self, sign: str) -> "Returned":
        return replace(self, lesson=self.lesson.guessing(list(self.lesson.answers)), sign=sign)


class _Read(NamedTuple):
    rows: dict[int, int]  # by a line's place
    given: dict[int, dict[int, Any]]  # by row, the label on each of its lines
    answers: dict[int, Any]  # by row
    unit: str | None
    gaps: int  # lines with a word such as NA
    remarks: Remarks


def read_text(state: State, path: Path, options: ReadOptions) -> TextTable:
    """A file with every cell as it is spelt."""
    return read_file(path, replace(options, all_text=True, like=state.schema.reading, known=state.cells))


def parse(db: Connection, state: State, table: TextTable, allowed: Allowances) -> Returned:
    """The lesson in a table of text, or an error that lists every bad line."""
    settings, whole_file = state.settings, table.frame
    if allowed.average and not settings.regression:
        raise LabelError("Classes have no mean, so only a regression project can average. Nothing was saved.")
    names = file_columns.sort_columns(settings, table, allowed.id_column, allowed.label_column)
    filled = whole_file[names.label].is_not_null()
    table = replace(table, frame=whole_file.filter(filled), lines=table.lines.filter(filled))
    classes = None if settings.regression else log.classes(db, settings)
    read = _read_lines(db, state, table, names, classes, allowed)
    answers, given, remarks, others = read.answers, read.given, read.remarks, table.frame.select(names.others)

    if reviewed := find_column(settings.spare_name(REVIEWED), names.others):
        now, before = table.frame[names.label].to_list(), table.frame[reviewed].to_list()
        untouched = [row for row, lines in given.items() if all(now[at] == before[at] for at in lines)]
        answers = without_stale(db, settings, answers, untouched)
        if stale := len(given) - len(answers):
            remarks.append(f"Unedited lines whose label has changed since the review began were left out ({stale:,}).")
    notes = _notes(table.frame[names.note].to_list(), {row: given[row] for row in answers}) if names.note else {}
    lesson = Lesson.of(answers, notes, file=table.file, review=bool(reviewed), unit=read.unit)

    named = [] if classes is None else [*classes.names, *(n for a in {*answers.values()} - {None} for n in members(a))]
    marks = marks_of_file(others, names.label, settings.target, named)
    if not allowed.checked:
        guessed = marks.guessed(table.frame).to_list()
        rows = [row for row in answers if allowed.from_model or all(guessed[at] for at in given[row])]
        lesson = lesson.guessing(rows)
    stated = confidences_in(others)
    sure = {} if stated is None else {row: stated[at] for at, row in read.rows.items() if stated[at] is not None}

    if names.note and (lone_notes := whole_file[names.note].filter(~filled).count()):
        remarks.append(f"Notes on lines without a label are not kept ({lone_notes:,}).")
    ours = bool(reviewed) or handouts.handed(db).issuperset(answers)
    added = whole_file.select(name for name in names.others if name not in marks.columns)
    if strays := file_columns.stray_columns(settings, added, names.note) if ours else []:
        remarks.append(_unkept(strays, settings.spare_name("note")))
    if "purpose" in names.others:
        remarks += _audit_remarks(db, table.frame["purpose"], read.rows, lesson)
    whole = ours and not strays and len(given) == len(whole_file) and not lesson.guesses
    empty = len(whole_file) - len(table.frame) + read.gaps
    return Returned(lesson, empty, remarks, whole, marks.sign, not names.own, marks.source, sure)


def _read_lines(
    db: Connection, state: State, table: TextTable, names: Columns, classes: Classes | None, allowed: Allowances
) -> _Read:
    """Find each line's row and label. Every line of `table` has something in the labels' column."""
    settings, frame = state.settings, table.frame
    cells = pl.DataFrame([] if allowed.ignore_cells else [frame[name].alias(own) for name, own in names.own.items()])
    found = match_ids(db, state, frame[names.id].to_list(), cells)
    strangers, edits = cross_check(state, cells, found.rows)
    left_out = found.unknown if allowed.skip_unknown else {}
    texts = {at: text for at, text in enumerate(frame[names.label]) if at not in left_out}
    parsed = parse_labels(Counter(texts.values()), classes, _manner(state, table, allowed))
    given: dict[int, dict[int, Any]] = {}
    for at, row in found.rows.items():
        if texts[at] in parsed.labels:
            given.setdefault(row, {})[at] = parsed.labels[texts[at]]

    extra = frame.select(name for name in names.others if name != names.note)
    divider = analytes.find_divider(extra, frame[names.label], found.rows, parsed.labels, settings.target)
    if settings.regression and divider and divider.unlike and not (allowed.checked and allowed.average):
        raise divider.refusal(table.file, allowed.average)
    answers, conflicts = _one_label_each(given, table, names.id, settings.regression, allowed.average)
    if divider:
        conflicts = [(at, LabelError(*fault.args, divider.remedy)) for at, fault in conflicts]
    bad_labels = [(at, parsed.faults[text]) for at, text in texts.items() if text in parsed.faults]
    bad_labels += _spilled_tags(table, names.label, names.note, classes)
    _refuse_faults(table, [*_id_faults(found, strangers, allowed), *bad_labels, *conflicts])

    remarks: Remarks = [*table.warnings, *_accent_remarks(table, parsed.labels)]
    unit = None
    if settings.regression:
        extra = extra.filter(pl.int_range(pl.len()).is_in([at for lines in given.values() for at in lines]))
        unit = analytes.unit_of_lines(extra, names.label, parsed.unit, table.file, allowed.checked)
        remarks += divider.of_mean() if divider and allowed.average else []
        remarks += [] if divider or allowed.where else analytes.of_mixed_lines(extra)
    remarks += _id_remarks(state, table, names.id, found, edits, allowed)
    remarks += parsed.gap_warning(names.label, Option("new_class", True) if classes and not classes.fixed else None)
    return _Read(found.rows, given, answers, unit, sum(parsed.gaps.values()), remarks)


def _manner(state: State, table: TextTable, allowed: Allowances) -> Manner:
    separator, first = table.found.get("separator"), state.schema.reading
    stored = first and first.decimal_of(state.settings.target)
    assumed = {} if separator == ";" else {".": "."}
    if stored == "," and (separator == ";" or not _has_points(table.frame)):
        assumed = {".": ",", ",": ","}
    doubts, retyped = not allowed.new_class, table.found.get("format") == "CSV"
    literal = allowed.new_class and not (state.settings.regression or state.settings.classes)
    return Manner(True, doubts, literal, retyped, allowed.decimal, assumed)


def _has_points(frame: pl.DataFrame) -> bool:
    """Whether some cell has a decimal point, as the batches that we write do."""
    return any("." in read_numbers(column.drop_nulls()).marks for column in frame.head(1000))


def _spilled_tags(table: TextTable, label_name: str, note_name: str | None, classes: Classes | None) -> Faults:
    """Where tags are typed with the file's separator and no quotes, the second lands in the next column."""
    if not (classes and classes.tags and note_name and table.found.get("separator") in (";", ",")):
        return []
    if table.frame.get_column_index(note_name) != table.frame.get_column_index(label_name) + 1:
        return []
    how = 'Put quotes around several tags, as in "a;b". If it is a note, reword it.'
    keys = {*map(label_key, classes.spellings)}
    spilled = [(at, note) for at, note in enumerate(table.frame[note_name]) if label_key(note) in keys]
    return [(at, LabelError(f'The tag "{note}" is in the column "{note_name}".', how)) for at, note in spilled]


def _id_faults(found: Matches, strangers: dict[int, str], allowed: Allowances) -> Faults:
    leave = Remedy("To leave out unknown ids, give {}.", Option("skip_unknown", True))
    accept = Remedy(
        "Is this a batch of another project, or was one column sorted without the others? "
        "If the ids and labels are right, give {}.",
        Option("ignore_cells", True),
    )
    kinds = (found.ambiguous, None), ({} if allowed.skip_unknown else found.unknown, leave), (strangers, accept)
    return [(at, LabelError(cause, remedy)) for causes, remedy in kinds for at, cause in causes.items()]


def _id_remarks(
    state: State, table: TextTable, id_name: str, found: Matches, edits: dict[int, str], allowed: Allowances
) -> list[str]:
    remarks = []
    if allowed.id_column and not state.settings.id_column and id_name != state.settings.id_name:
        remarks.append(f'The project has no id column, so "{id_name}" is taken for row numbers, counted from 0.')
    if found.unknown:
        remarks.append(f"Lines with an unknown id were left out ({len(found.unknown):,}).")
    for at in found.respelt[:1]:
        example = f'"{table.frame[id_name][at]}" to "{state.ids.texts([found.rows[at]])[0]}"'
        remarks.append(f"Ids that a spreadsheet changed were matched ({len(found.respelt):,}), such as {example}.")
    for at, how in list(edits.items())[:1]:
        remarks.append(f"{table.place(at)}: {how}. Changed cells are not saved ({len(edits):,} in all).")
    return remarks


def _accent_remarks(table: TextTable, labels: Iterable[str]) -> list[str]:
    """The few words that show how a file was decoded need not be its labels, which matter most."""
    told = [text for text in map(str, table.warnings) if "is not UTF-8" in text]
    unseen = [f'"{text:.60}"' for text in labels if told and not text.isascii() and text not in told[0]]
    return [f"In that encoding, the labels include {listed(unseen, _SHOWN)}."] if unseen else []


def _unkept(columns: list[str], note_name: str) -> str:
    names = listed([f'"{name}"' for name in columns], _SHOWN)
    return f'What is in {names} is not kept. To keep a column of comments with the labels, name it "{note_name}".'


def _audit_remarks(db: Connection, purposes: pl.Series, rows: dict[int, int], lesson: Lesson) -> list[str]:
    marked = {row for at, row in rows.items() if purposes[at] == "audit"}
    trained = len(marked.intersection(lesson.rows).difference(handouts.drawn(db)))
    remark = f'Rows marked "audit" that are in no audit of this project become training rows ({trained:,}).'
    return [remark] if trained else []


def _one_label_each(
    given: dict[int, dict[int, Any]], table: TextTable, id_name: str, regression: bool, average: bool
) -> tuple[dict[int, Any], Faults]:
    answers, conflicts = {}, []
    mean = Remedy("To take the mean of an id's numbers, give {}.", Option("average", True))
    for row, labels in given.items():
        first, label = next(iter(labels.items()))
        others = [at for at in labels if labels[at] != label]
        if others and average and None not in labels.values():
            label, others = fmean(labels.values()), []
        answers[row] = label
        for at in others:
            here, there = ("skip" if each is None else label_text(each) for each in (labels[at], label))
            cause = (
                f'"{table.frame[id_name][at]}" has "{here}" here and "{there}" in {table.unit} {table.lines[first]}.'
            )
            conflicts.append((at, LabelError(f"{cause} Keep one.", mean if regression and not average else None)))
    return answers, conflicts


def _notes(texts: list[str | None], given: dict[int, dict[int, Any]]) -> dict[int, str]:
    kept = {row: dict.fromkeys(restored(text) for at in lines if (text := texts[at])) for row, lines in given.items()}
    return {row: "; ".join(notes) for row, notes in kept.items() if notes}


def _refuse_faults(table: TextTable, faults: Faults) -> None:
    if faults:
        head = f"{counted(len({at for at, _ in faults}), table.unit)} of {table.file} cannot be taught."
        placed = [(table.place(at), fault) for at, fault in sorted(faults, key=lambda each: each[0])]
        raise LabelError.gathered(head, placed, "Nothing was saved.")
