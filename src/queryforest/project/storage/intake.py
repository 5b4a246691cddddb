"""A file or a frame as a project takes it in: its rows as a stream, and the labels in its target column."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.errors import LabelError, QueryForestWarning, TableError
from queryforest.labels.classes import LARGEST_NUMBER, MOST_CLASSES, Classes, label_key, natural
from queryforest.project.db.log import FIRST_LABELS, Lesson
from queryforest.project.storage.frame_intake import stream_of
from queryforest.project.storage.stored_ids import check_ids
from queryforest.reading.decisions import MISSING
from queryforest.reading.formats import OpenFile, open_file
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.streaming.census import tally
from queryforest.table.streaming.stream import Stream, numbered
from queryforest.table.values import as_number, spelling
from queryforest.table.wrapping import as_table
from queryforest.wording import suggestion

_NO_LABEL = frozenset({"na", "n/a", "nan", "null", "<na>", "\\n", "?", "#n/a"})  # unless named as classes
_FEW_CLASSES = 20


@dataclass(frozen=True)
class Intake:
    rows: Stream  # without the target
    named: bool
    cells: Stream | None  # of the target
    path: Path | None
    file: OpenFile | None = None
    nominal: tuple[str, ...] = ()  # by the frame's types, which `rows` no longer show

    def keep(self, wanted: NDArray[np.bool_]) -> "Intake":
        return replace(self, rows=self.rows.keep(wanted), cells=None if self.cells is None else self.cells.keep(wanted))

    def lesson(self, start: int, classes: Classes | None) -> Lesson:
        return Lesson() if self.cells is None else first_labels(self.cells, start, classes, self.path)


@contextmanager
def take_in(data: Any, target: str, regression: bool, id_column: str | None, reading: ReadOptions) -> Iterator[Intake]:
    """The rows can be read until the block ends."""
    if target == id_column:
        raise TableError(f'"{target}" cannot be both the target and the id.')
    if not isinstance(data, str | os.PathLike):
        table = as_table(data)
        for name in filter(None, (target, id_column)):
            table.refuse_index(name)
        rows, categories = stream_of(table, id_column)
        intake = _checked(rows, table.named, None, target, id_column)
        yield replace(intake, nominal=tuple(name for name in categories if name not in (target, id_column)))
        return
    path, kinds = Path(data).expanduser(), {**reading.kinds, target: "numeric" if regression else "nominal"}
    with open_file(path, replace(reading, kinds=kinds, as_text=() if id_column is None else (id_column,))) as file:
        file.warn()
        yield replace(_checked(file.rows, True, path, target, id_column), file=file)


def first_labels(cells: Stream, start: int, classes: Classes | None, path: Path | None) -> Lesson:
    """The target's filled cells, for rows that will begin at position `start`. Regression has no `classes`."""
    (name,), rows, labels = cells.columns, list[int](), list[Any]()
    counts = tally(cells.column(name), limits.MAX_FIRST_LABELS)
    _check_label_count(len(counts), name)
    meaning = _meanings(counts, classes, name, typed=path is None)
    _check_label_count(sum(counts[cell] for cell in meaning), name)
    for first, block in numbered(cells.column(name) if meaning else ()):
        distinct = block.drop_nulls().unique()
        meant = distinct.filter(pl.Series([cell in meaning for cell in distinct], dtype=pl.Boolean))
        places = block.is_in(meant.implode()).arg_true()
        rows += (places.cast(pl.Int64) + start + first).to_list()
        labels += map(meaning.__getitem__, block.gather(places).to_list())
    return Lesson(rows, labels, person=FIRST_LABELS, source=path.name if path else None)


def classes_among(counts: Counter[Any]) -> list[Any]:
    """The classes that a file's target cells would give, the commonest first."""
    with warnings.catch_warnings(action="ignore"):
        return list(dict.fromkeys(_meanings(counts, Classes(), "target", typed=False).values()))


def _checked(rows: Stream, named: bool, path: Path | None, target: str, id_column: str | None) -> Intake:
    limits.check_rows(len(rows))
    if target not in rows.types and (near := [name for name in rows.types if _folded(name) == _folded(target)]):
        raise TableError(f'The table has no column "{target}", but one named "{near[0]}". Spell both the same way.')
    if id_column is not None:
        if id_column not in rows.types:
            raise TableError(f'The table has no id column "{id_column}". {suggestion(id_column, rows.types)}')
        check_ids(rows, id_column)
    cells = rows.select([target]) if target in rows.types else None
    return Intake(rows.select(name for name in rows.types if name != target), named, cells, path)


def _check_label_count(count: int, name: str) -> None:
    if count > limits.MAX_FIRST_LABELS:
        raise LabelError(
            f'"{name}" holds more than {limits.MAX_FIRST_LABELS:,} labels, the limit for one table. Empty most of '
            f'them, or start without labels: name another target, and give "{name}" to ignore= (--ignore).'
        )


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _meanings(counts: Counter[Any], classes: Classes | None, name: str, typed: bool) -> dict[Any, Any]:
    """The label of each different cell that holds one. A new class is spelt as it most often is."""
    named = {label_key(each) for each in (classes.names if classes else ())}
    cells = [cell for cell, _ in counts.most_common() if label_key(cell) is not None]
    numeric = classes is None or (any(cells) and all(as_number(cell) is not None for cell in cells))
    gaps = [cell for cell in cells if label_key(cell) in (MISSING if numeric else _NO_LABEL) - named]
    if gaps and not (typed and classes and not classes.fixed):
        listed = ", ".join(f'"{cell}"' for cell in gaps)
        message = f'In "{name}", {listed} counts as no label. If it is a class, name it in classes= (--classes).'
        warnings.warn(message, QueryForestWarning, stacklevel=2)
        cells = [cell for cell in cells if cell not in gaps]
    if classes is None:
        numbers = {cell: as_number(cell) for cell in cells}
        _refuse([c for c, n in numbers.items() if n is None or not abs(n) <= LARGEST_NUMBER], counts, name, "a number")
        return numbers
    if classes.fixed:
        listed = ", ".join(map(str, classes.names[:20]))
        _refuse([cell for cell in cells if label_key(cell) not in named], counts, name, f"a class ({listed})")
        return dict(zip(cells, cells, strict=True))
    if (n := len(set(map(label_key, cells)))) > min(MOST_CLASSES, max(_FEW_CLASSES, counts.total() // 2)):
        raise LabelError(
            f'"{name}" has {n:,} different values in {counts.total():,} rows, so it looks like a measurement or an id. '
            f'Give task="regression" (--task regression), or name at most {MOST_CLASSES:,} classes with --classes.'
        )
    if not typed:
        labels = natural([spelling(cell) for cell in cells])
    else:  # A column of whole numbers with gaps is one of floats in pandas.
        labels = [int(c) for c in cells] if all(isinstance(c, float) and c.is_integer() for c in cells) else cells
    return dict(zip(cells, classes.spell(labels), strict=True))


def _refuse(strays: list[Any], counts: Counter[Any], name: str, expected: str) -> None:
    if strays:
        listed = ", ".join(f'"{cell!s:.60}" ({counts[cell]:,})' for cell in strays[:10])
        more = f" and {len(strays) - 10:,} more" if len(strays) > 10 else ""
        raise LabelError(f'"{name}" has cells that are not {expected}: {listed}{more}. Nothing was saved.')
