"""A file of labels, as it comes back from a spreadsheet or a lab, turned into a `Lesson`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from statistics import fmean
from typing import Any

import polars as pl

from queryforest.errors import LabelError, ProjectError, TableError
from queryforest.labels.classes import class_text
from queryforest.project.batches.cell_check import compare
from queryforest.project.batches.id_matching import match_ids
from queryforest.project.batches.old_labels import Meanings, read_classes, read_quantities
from queryforest.project.batches.reviewed import REVIEWED, without_stale
from queryforest.project.db import files, handouts, log
from queryforest.project.db.log import Lesson
from queryforest.project.settings import Settings
from queryforest.project.state import State
from queryforest.reading.formats import Reading, read_file
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.sheets import SeveralSheets
from queryforest.table.writing import restored
from queryforest.wording import counted, suggestion

_NOTE_NAMES = ("note", "notes", "note_")
_MISREAD_MARK = "\ufeff".encode().decode("latin-1")  # A spreadsheet that took our UTF-8 for Latin-1 keeps it.


@dataclass(frozen=True)
class Rules:
    """What the user can say about a file of labels."""

    id_column: str | None = None
    label_column: str | None = None
    skip_unknown: bool = False
    average: bool = False
    new_class: bool = False
    ignore_cells: bool = False
    decimal: str | None = None


@dataclass(frozen=True)
class Returned:
    lesson: Lesson
    empty: int  # lines without a label
    remarks: tuple[str, ...]  # what was decided, for the user to see


def read_text(path: Path, options: ReadOptions | None = None) -> Reading:
    """A file with every cell as it is spelt."""
    return read_file(path, replace(options or ReadOptions(), all_text=True))


def parse(db: Connection, state: State, reading: Reading, rules: Rules) -> Returned:
    """The lesson in a table of text, or an error that lists every bad line."""
    settings = state.settings
    if rules.average and not settings.regression:
        raise LabelError("--average is for a regression project: classes have no mean. Nothing was saved.")
    id_name, label_name = _key_columns(settings, reading, rules)
    own = own_columns(settings, reading.frame, (id_name, label_name))
    note_name = _note_column([name for name in reading.frame.columns if name not in (id_name, label_name, *own)])
    filled = reading.frame[label_name].is_not_null()
    remarks = list(reading.warnings)
    if rules.id_column and not settings.id_column and id_name != settings.id_name:
        remarks.append(f'The project has no id column, so "{id_name}" is taken for row numbers, counted from 0.')
    if note_name and (lone := reading.frame[note_name].filter(~filled).count()):
        remarks.append(f"Notes on lines without a label are not kept ({lone:,}).")
    empty = len(filled) - int(filled.sum())
    reading = replace(reading, frame=reading.frame.filter(filled), lines=reading.lines.filter(filled))
    cells = pl.DataFrame([] if rules.ignore_cells else [reading.frame[name].alias(own[name]) for name in own])

    found = match_ids(db, state, reading.frame[id_name].to_list(), cells)
    faults = [*found.ambiguous.items(), *(() if rules.skip_unknown else found.unknown.items())]
    if rules.skip_unknown and found.unknown:
        remarks.append(f"Lines with an unknown id were left out ({len(found.unknown):,}).")
    if found.respelt:
        at = found.respelt[0]
        remarks.append(
            f"Ids that a spreadsheet changed were matched ({len(found.respelt):,}), such as "
            f'"{reading.frame[id_name][at]}" to "{state.ids.texts([found.rows[at]])[0]}".'
        )
    if cells.width and found.rows:
        strangers, edits = _cross_check(state, cells, found.rows)
        faults += strangers.items()
        remarks += [
            f"{reading.place(at)}: {how}. Changed cells are not saved ({len(edits):,} in all)."
            for at, how in list(edits.items())[:1]
        ]
    else:
        strangers = {}

    left_out = found.unknown if rules.skip_unknown else {}
    texts = {at: text for at, text in enumerate(reading.frame[label_name]) if at not in left_out}
    meanings = _meanings(db, settings, list(texts.values()), reading, rules)
    faults += [(at, meanings.faults[text]) for at, text in texts.items() if text in meanings.faults]
    given: dict[int, dict[int, Any]] = {}
    for at, row in found.rows.items():
        if texts[at] in meanings.labels:
            given.setdefault(row, {})[at] = meanings.labels[texts[at]]
    answers, conflicts = _one_label_each(given, reading, id_name, settings.regression, rules.average)
    if faults := faults + conflicts:
        hints = []
        if found.unknown and not rules.skip_unknown:
            hints.append("To leave out unknown ids, give --skip-unknown.")
        if strangers:
            hints.append(
                "Is this a batch of another project, or was one column sorted without the others? "
                "If the ids and labels are right, give --ignore-cells."
            )
        raise _refusal(reading, faults, hints)

    others = [name for name in reading.frame.columns if name not in own]
    if reviewed := find_column(settings.spare_name(REVIEWED), others):
        before = reading.frame[reviewed].to_list()
        untouched = [row for row, lines in given.items() if all(texts[at] == before[at] for at in lines)]
        answers = without_stale(db, settings, answers, untouched)
        if stale := len(given) - len(answers):
            remarks.append(f"Unedited lines whose label has changed since the review began were left out ({stale:,}).")
        given = {row: given[row] for row in answers}
    labels = {row: label for row, label in answers.items() if label is not None}
    notes = _notes(reading.frame[note_name].to_list(), given) if note_name else {}
    skips = [row for row in answers if row not in labels]
    if "purpose" in reading.frame.columns and "purpose" not in own:
        marked = {row for at, row in found.rows.items() if reading.frame["purpose"][at] == "audit"}
        if trained := len(marked.intersection(labels).difference(handouts.drawn(db))):
            remarks.append(
                f'Rows marked "audit" that are in no audit of this project become training rows ({trained:,}).'
            )
    lesson = Lesson(list(labels), list(labels.values()), skips, notes, source=reading.file, review=bool(reviewed))
    return Returned(lesson, empty, (*remarks,))


def is_spent_batch(db: Connection, state: State, path: Path) -> bool:
    """Whether a file is a batch whose labels have all been taught. Labels that have not been are an error."""
    refusal = ProjectError(
        f"{path} cannot be written: it holds labels that have not been taught. Teach it first, or choose another path."
    )
    spent, batches = [], 0
    for reading in _sheets(path):
        try:
            lesson = parse(db, state, reading, Rules(new_class=True, ignore_cells=True)).lesson
        except TableError:
            spent.append(False)
            continue
        except LabelError:
            raise refusal from None
        batches += 1
        answers = dict.fromkeys(lesson.skips) | dict(zip(lesson.rows, lesson.labels, strict=True))
        taught = [entry for entry in log.entries(db, state.settings, list(answers)) if not entry.undone]
        if lesson.review:  # A correction may be a label that the row had long ago.
            latest = {entry.row: entry for entry in taught}
            taught = [entry for entry in taught if entry.strategy == log.REVIEW or entry is latest[entry.row]]
        if not set(answers.items()) <= {(entry.row, entry.label) for entry in taught}:
            raise refusal
        noted = set(lesson.notes.items()) <= {(entry.row, entry.note) for entry in taught}
        handed = len(handouts.of_rows(db, list(answers))) == len(answers) == len(reading.frame)
        spent.append(noted and (handed or lesson.review))
    if not batches and files.has_path(db, files.BATCH, path):
        raise ProjectError(
            f"{path} cannot be written: it was a batch, was changed since, and may hold labels. "
            "Delete it, or choose another path."
        )
    return spent == [True]


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    """The column of this name, or the only one that differs from it in letter case or spaces."""
    near = [wanted] if wanted in names else [name for name in names if _folded(name) == _folded(wanted)]
    return near[0] if len(near) == 1 else None


def own_columns(settings: Settings, frame: pl.DataFrame, besides: Sequence[str]) -> dict[str, str]:
    """The file's columns that the table has too, each with the table's name for it."""
    names = [name for name in frame.columns if name not in besides]
    present, wanted = set(names), set(settings.columns) - {settings.id_column}
    respelt = {_folded(name): name for name in names if name not in wanted}
    found = {name if name in present else respelt.get(_folded(name)): name for name in sorted(wanted)}
    return {name: found[name] for name in names if name in found}


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+(?=.)", "", restored(name.removeprefix(_MISREAD_MARK)).casefold())


def _sheets(path: Path) -> list[Reading]:
    """Every table in a file, which need not hold any."""
    sheets: list[str | None] = [None]
    readings = []
    while sheets:
        try:
            readings.append(read_text(path, ReadOptions(sheet=sheets.pop())))
        except SeveralSheets as several:
            sheets += several.names
        except TableError:
            continue
    return readings


def _key_columns(settings: Settings, reading: Reading, rules: Rules) -> tuple[str, str]:
    found, inputs = [], set(settings.columns) - {settings.id_column}
    if rules.id_column in inputs:
        raise TableError(
            f'The project\'s rows are named by "{settings.id_name}", not by "{rules.id_column}". '
            "Change that with `configure --id`. Nothing was saved."
        )
    for given, usual, flag in (
        (rules.id_column, settings.id_name, "--id-column"),
        (rules.label_column, settings.target, "--label-column"),
    ):
        names = [name for name in reading.frame.columns if given or name not in inputs]
        if (name := find_column(given or usual, names)) is None:
            raise TableError(
                f'{reading.file} has no column "{given or usual}". Name the one to use with {flag}. '
                f"{suggestion(given or usual, reading.frame.columns)}"
            )
        found.append(name)
    if found[0] == found[1]:
        raise TableError(f'"{found[0]}" cannot hold both the ids and the labels. Nothing was saved.')
    return found[0], found[1]


def _note_column(names: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(name, names) for name in _NOTE_NAMES)), None)


def _meanings(db: Connection, settings: Settings, texts: list[str], reading: Reading, rules: Rules) -> Meanings:
    if settings.regression:
        return read_quantities(texts, rules.decimal, reading.found.get("separator"))
    untyped = reading.found.get("format") == "CSV"
    return read_classes(texts, log.classes(db, settings), settings, new_class=rules.new_class, untyped=untyped)


def _cross_check(state: State, cells: pl.DataFrame, rows: dict[int, int]) -> tuple[dict[int, str], dict[int, str]]:
    """The lines whose cells are not those of the row that they name, and those in which one cell was merely edited."""
    places = list(rows)
    given, stored = cells[places], state.table.frame(cells.columns, list(rows.values()))
    same, differs = compare(given, stored)
    by_column, by_line = differs.sum(axis=0), differs.sum(axis=1)
    moved = (by_column >= 3) & (4 * by_column >= by_column + same.sum(axis=0))
    strange = (by_line >= 2) | ~same.any(axis=1) | differs[:, moved].any(axis=1)
    strangers: dict[int, str] = {}
    edits: dict[int, str] = {}
    for line in by_line.nonzero()[0].tolist():
        column = int(differs[line].argmax())
        (strangers if strange[line] else edits)[places[line]] = (
            f'"{cells.columns[column]}" is "{given[line, column]:.40}" here, '
            f'and "{"" if stored[line, column] is None else stored[line, column]!s:.40}" in the project\'s row'
        )
    return {at: f"{how}." for at, how in strangers.items()}, edits


def _one_label_each(
    given: dict[int, dict[int, Any]], reading: Reading, id_name: str, regression: bool, average: bool
) -> tuple[dict[int, Any], list[tuple[int, str]]]:
    answers, conflicts = {}, []
    remedy = "Keep one, or give --average." if regression and not average else "Keep one."
    for row, labels in given.items():
        first, label = next(iter(labels.items()))
        others = [at for at in labels if labels[at] != label]
        if others and average and None not in labels.values():
            label, others = fmean(labels.values()), []
        answers[row] = label
        for at in others:
            here, there = ("skip" if each is None else class_text(each) for each in (labels[at], label))
            conflicts.append((at, f'"{reading.frame[id_name][at]}" has "{here}" here and "{there}" in '
                              f"{reading.unit} {reading.lines[first]}. {remedy}"))  # fmt: skip
    return answers, conflicts


def _notes(texts: list[str | None], given: dict[int, dict[int, Any]]) -> dict[int, str]:
    kept = {row: dict.fromkeys(restored(text) for at in lines if (text := texts[at])) for row, lines in given.items()}
    return {row: "; ".join(notes) for row, notes in kept.items() if notes}


def _refusal(reading: Reading, faults: list[tuple[int, str]], hints: list[str]) -> LabelError:
    count = len({at for at, _ in faults})
    lines = [f"{reading.place(at)}: {fault}" for at, fault in sorted(faults)]
    head = f"{counted(count, reading.unit)} of {reading.file} cannot be taught."
    return LabelError("\n".join([head, *lines, *hints, "Nothing was saved."]))
