"""What is decided about a column, and the steps that deciding numbers, dates and times share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

from queryforest.errors import Option, QueryForestWarning, Remedy, TableError
from queryforest.reading.evidence import DateEvidence, NumberEvidence, Spot, Strays
from queryforest.reading.grids import Grid
from queryforest.table.plain_cells import lists_as_text, plain
from queryforest.table.streaming.stream import Recipe
from queryforest.table.values import ERROR_CELL, MISSING

Parse = TypeVar("Parse")
Warnings = tuple[QueryForestWarning, ...]

_STRAY_SHARE = 0.1


@dataclass(frozen=True)
class Note:
    """What was decided about a column, and the option that changes it."""

    decision: str
    option: Option
    unit: str | None = None  # that was written after its numbers


@dataclass(frozen=True)
class Verdict:
    recipe: Recipe
    note: Note
    warnings: Warnings = ()
    mark: str | None = None  # The decimal mark and the order of dates, where the file's text has any.
    order: str | None = None


def as_kind(column: str, kind: str) -> Option:
    return Option("kinds", {column: kind})


def text_verdict(name: str, grid: Grid, decision: str = "text", *, exact: bool = False) -> Verdict:
    """Unless the text must stay `exact`, as an id must, a no-break space becomes a space."""

    def texts(cells: pl.Series) -> pl.Series:
        text = as_text(grid, cells)
        return text if exact else text.str.replace_all("\u00a0", " ", literal=True)

    return Verdict(Recipe(name, pl.String(), texts), Note(decision, as_kind(name, "numeric")))


class Parsed(Generic[Parse]):
    """Each block's cells without the words for a gap, and their parse. A lone block is parsed only once."""

    def __init__(self, name: str, grid: Grid, parse: Callable[[pl.Series], Parse]) -> None:
        self.name, self._grid, self._parse = name, grid, parse
        self._lone = self._of(grid.blocks[0].column(name)) if len(grid.blocks) == 1 else None

    def __iter__(self) -> Iterator[tuple[pl.Series, Parse]]:
        return iter([self._lone]) if self._lone else map(self._of, self._grid.cells.column(self.name))

    def recipe(self, dtype: pl.DataType, values: Callable[[Parse], pl.Series]) -> Recipe:
        if self._lone:
            finished = values(self._lone[1]).cast(dtype)
            return Recipe(self.name, dtype, lambda _: finished)
        return Recipe(self.name, dtype, lambda cells: values(self._of(cells)[1]).cast(dtype))

    def _of(self, cells: pl.Series) -> tuple[pl.Series, Parse]:
        filled = without_gap_words(as_text(self._grid, cells))
        return filled, self._parse(filled)


def as_text(grid: Grid, cells: pl.Series) -> pl.Series:
    if cells.dtype in (pl.List, pl.Array):
        return lists_as_text(cells)
    try:
        return plain(cells).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise TableError(f'{grid.file}: column "{cells.name}" holds {cells.dtype}, which is not text.') from None


def without_gap_words(cells: pl.Series) -> pl.Series:
    lower = cells.str.to_lowercase()
    return cells.set((lower.is_in(MISSING) | lower.str.contains(ERROR_CELL)).fill_null(False), None)


def typed_decision(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "whole numbers" if dtype.is_integer() else "numbers"
    return f"{dtype.base_type()}, as the file stores it"


def are_few(strays: int, readable: int) -> bool:
    """Whether the cells that cannot be read are so few that they count as missing."""
    return readable > 0 and (strays <= _STRAY_SHARE * (strays + readable) or (strays <= 3 and readable >= 3 * strays))


def place_of(spot: Spot, grid: Grid) -> str:
    return grid.place(grid.blocks[spot.block], spot.row)


def require_some(name: str, evidence: NumberEvidence | DateEvidence, what: str, grid: Grid) -> None:
    if (spot := evidence.strays.first) and not evidence.readable:
        raise TableError(
            f'{place_of(spot, grid)}: "{spot.cell[:40]}" is no {what}, nor is any other cell of column "{name}".',
            Remedy("Give {} or leave its kind open.", as_kind(name, "nominal")),
        )


def stray_warning(name: str, strays: Strays, what: str, grid: Grid) -> Warnings:
    if strays.first is None:
        return ()
    shown = ", ".join(f'"{cell[:40]}"' for cell in strays.shown)
    cells = f'1 cell of column "{name}" is' if strays.count == 1 else f'{strays.count:,} cells of column "{name}" are'
    cause = f"{place_of(strays.first, grid)}: {cells} no {what} and read as missing: {shown}."
    return (QueryForestWarning(cause, Remedy("To keep the column as text, give {}.", as_kind(name, "nominal"))),)


def give_one(option: str, values: Sequence[str]) -> Remedy:
    return Remedy(f"Give {' or '.join(['{}'] * len(values))}.", *(Option(option, value) for value in values))
