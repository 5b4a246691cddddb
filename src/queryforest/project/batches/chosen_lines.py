"""The lines of a file of labels that meet conditions on the file's own columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from queryforest.errors import LabelError
from queryforest.project.batches.allowed import meeting
from queryforest.reading.conditions import read_condition
from queryforest.reading.formats import TextTable, read_file
from queryforest.reading.read_options import ReadOptions
from queryforest.table.frames import wrap_polars
from queryforest.table.origin import Reading
from queryforest.table.schema import Schema
from queryforest.wording import folded, listed

_SHOWN = 10


def lines_meeting(
    table: TextTable, where: Sequence[str], path: Path, options: ReadOptions, like: Reading | None
) -> TextTable:
    """Only the columns that the conditions mention are read as numbers or dates, so no other can be in the way."""
    typed = folded(" ".join(where))
    unnamed = tuple(name for name in table.frame.columns if folded(name) not in typed)
    read = read_file(path, replace(options, as_text=unnamed, like=like))
    cells = wrap_polars(read.frame, True, None)
    conditions = [read_condition(text, cells, Schema((), ())) for text in where]
    met = pl.Series(meeting(cells, conditions))
    if not met.any():
        names = dict.fromkeys(each.column for condition in conditions for each in condition.names)
        held = [f'"{name}" has {_values(table.frame[name])}.' for name in names]
        raise LabelError(f"No line of {table.file} meets the conditions.", *held, "Nothing was saved.")
    return replace(table, frame=table.frame.filter(met), lines=table.lines.filter(met), warnings=read.warnings)


def _values(cells: pl.Series) -> str:
    return listed([f'"{cell:.60}"' for cell in cells.drop_nulls().unique(maintain_order=True)], _SHOWN) or "no values"
