"""A file or a frame as a project takes it in: its rows as a stream, and the labels in its target column."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.errors import Action, LabelError, Option, QueryForestWarning, Remedy, TableError
from queryforest.labels.classes import Classes
from queryforest.labels.parsing import parse_target
from queryforest.project.batches.guesses import Marks, kept_as_guesses, marks_of_table
from queryforest.project.settings import FIRST_LABELS
from queryforest.project.storage.frame_intake import stream_of
from queryforest.project.storage.stored_ids import check_ids
from queryforest.project.teaching import Lesson
from queryforest.reading.formats import FileTable
from queryforest.reading.opening import open_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.addresses import database_at, located
from queryforest.table.plain_cells import lists_as_text
from queryforest.table.streaming.census import tally
from queryforest.table.streaming.stream import Recipe, Stream, numbered
from queryforest.wording import listed, suggestion

_SHOWN = 5
_CHECKED = Option("checked", True)


@dataclass(frozen=True)
class Intake:
    rows: Stream  # without the target
    named: bool
    cells: Stream | None  # of the target
    path: Path | None  # A frame and a database have none.
    file: FileTable | None = None
    nominal: tuple[str, ...] = ()  # by the frame's types, which `rows` no longer show
    marks: Marks = field(default_factory=Marks)  # of a model's output. They are among `cells`, and not `rows`.

    def keep(self, wanted: NDArray[np.bool_]) -> "Intake":
        return replace(self, rows=self.rows.keep(wanted), cells=None if self.cells is None else self.cells.keep(wanted))

    def lesson(self, start: int, classes: Classes | None) -> Lesson:
        if self.cells is None:
            return Lesson()
        source = self.path or (Path(self.file.grid.file) if self.file else None)
        lesson = first_labels(self.cells.select(self.cells.columns[:1]), start, classes, source)
        lesson = replace(lesson, unit=self.file.notes[self.cells.columns[0]].unit if self.file else None)
        if not self.marks.columns:
            return lesson
        guessed = pl.concat(map(self.marks.guessed, self.cells))
        lesson = lesson.guessing((guessed.arg_true().cast(pl.Int64) + start).to_list())
        names = listed([f'"{name}"' for name in self.marks.columns], _SHOWN)
        said = [f"Left out, as what a model adds to its output: {names}."]
        if lesson.guesses:
            said.insert(0, kept_as_guesses(len(lesson.guesses), lesson.file or "the table", self.marks.sign))
        how = Remedy("If a person has really checked rows, give those to {}.", Action("teach_file", _CHECKED))
        warnings.warn(QueryForestWarning(" ".join(said), how if lesson.guesses else None), stacklevel=2)
        return lesson


@contextmanager
def take_in(data: Any, target: str, regression: bool, id_column: str | None, reading: ReadOptions) -> Iterator[Intake]:
    """The rows can be read until the block ends."""
    kinds = {**reading.kinds, target: "numeric" if regression else "nominal"}
    reading = replace(reading, measured=target if regression else None)
    with open_rows(data, replace(reading, kinds=kinds, as_text=() if id_column is None else (id_column,))) as table:
        if isinstance(table, FileTable):
            place = located(data)
            path = place if isinstance(place, Path) and not database_at(place) else None
            rows = table.stream
            if not path and id_column and table.grid.types.get(id_column) == pl.Int64:  # so that tables can be joined
                rows = rows.change(Recipe(id_column, pl.Int64(), lambda ids: ids.cast(pl.Int64)))
            yield replace(_checked(rows, True, path, target, id_column, kinds), file=table)
            return
        for name in filter(None, (target, id_column)):
            table.refuse_index(name)
        rows, categories = stream_of(table, id_column)
        intake = _checked(rows, table.named, None, target, id_column, kinds)
        nominal = tuple(name for name in categories if name in intake.rows.types and name != id_column)
        yield replace(intake, nominal=nominal)


def first_labels(cells: Stream, start: int, classes: Classes | None, path: Path | None) -> Lesson:
    """The target's filled cells, for rows that will begin at position `start`. Regression has no `classes`."""
    (name,), rows, labels = cells.columns, list[int](), list[Any]()
    lists = cells.types[name].is_nested()

    def blocks() -> Iterator[pl.Series]:
        return map(lists_as_text, cells.column(name)) if lists else cells.column(name)

    counts = tally(blocks(), limits.MAX_FIRST_LABELS)
    _check_label_count(len(counts), name)
    meaning = parse_target(counts, name, classes, from_file=path is not None or lists)
    _check_label_count(sum(counts[cell] for cell in meaning), name)
    for first, block in numbered(blocks() if meaning else ()):
        distinct = block.drop_nulls().unique()
        meant = distinct.filter(pl.Series([cell in meaning for cell in distinct], dtype=pl.Boolean))
        places = block.is_in(meant.implode()).arg_true()
        rows += (places.cast(pl.Int64) + start + first).to_list()
        labels += map(meaning.__getitem__, block.gather(places).to_list())
    return Lesson(rows, labels, person=FIRST_LABELS, file=path.name if path else None)


def _checked(
    rows: Stream, named: bool, path: Path | None, target: str, id_column: str | None, inputs: Collection[str]
) -> Intake:
    """`inputs` are columns that have a kind already, and so are the table's own whatever they are called."""
    limits.check_rows(len(rows))
    if target not in rows.types and (near := [name for name in rows.types if _letters(name) == _letters(target)]):
        raise TableError(f'The table has no column "{target}", but one named "{near[0]}". Spell both the same way.')
    if id_column is not None:
        if id_column not in rows.types:
            raise TableError(f'The table has no id column "{id_column}". {suggestion(id_column, rows.types)}')
        check_ids(rows, id_column)
    if target not in rows.types:
        return Intake(rows, named, None, path)
    marks = marks_of_table(rows, target, [id_column, *inputs])
    cells = rows.select([target, *marks.columns])
    return Intake(rows.select(name for name in rows.types if name not in cells.types), named, cells, path, marks=marks)


def _check_label_count(count: int, name: str) -> None:
    if count > limits.MAX_FIRST_LABELS:
        raise LabelError(
            f'"{name}" holds more than {limits.MAX_FIRST_LABELS:,} labels, the limit for one table.',
            "Empty most of them.",
            Remedy("To start without labels, name another target, and give {}.", Option("ignore", [name])),
        )


def _letters(name: str) -> str:
    """What `Churn?` and `churn` have in common."""
    return "".join(filter(str.isalnum, name.casefold()))
