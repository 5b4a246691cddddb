"""A file's cells before their kinds are decided, in blocks that can each be read again."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from queryforest.engine.threads import thread_map
from queryforest.errors import QueryForestWarning, Remedy
from queryforest.table import limits
from queryforest.table.origin import HeaderCells
from queryforest.table.streaming.spill import Packed, pack, spill, unpack
from queryforest.table.streaming.stream import Stream, only

LEAST_ROWS = 16  # of a spooled block that is not the only one, so that a footer lies within the last

Piece = tuple[pl.DataFrame, pl.Series]  # cells, and where each row starts in its file, from 1


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one file: stripped text, or typed where nothing is left to decide."""

    file: str
    rows: int
    cells: Callable[[list[str]], pl.DataFrame]  # of these columns
    lines: Callable[[], pl.Series]

    @classmethod
    def held(cls, file: str, cells: pl.DataFrame, lines: pl.Series) -> "Block":
        return cls(file, cells.height, lambda names: only(cells, names), lambda: lines)

    def column(self, name: str) -> pl.Series:
        return self.cells([name]).to_series()

    def cut(self, start: int, stop: int) -> "Block":
        return Block(
            self.file, stop - start, lambda names: self.cells(names)[start:stop], lambda: self.lines()[start:stop]
        )


@dataclass(frozen=True)
class Grid:
    """The blocks of a file or of a folder, and what was found of its form."""

    file: str
    types: Mapping[str, pl.DataType]
    blocks: list[Block]
    found: dict[str, str]  # "format" and, where they apply, "encoding", "separator", "sheet" and "files"
    unit: str = "line"
    pointed: frozenset[str] = frozenset()  # text columns in which we spelled the file's typed numbers, with a point
    warnings: tuple[QueryForestWarning, ...] = ()
    header_line: int | None = None
    header_cells: HeaderCells | None = None  # as a `Reading` keeps them
    width: int | None = None  # of a file without a header
    clocks: Mapping[str, pl.DataType] = field(default_factory=dict)  # what the times that we spelled are to become

    @property
    def separator(self) -> str | None:
        return self.found.get("separator")

    @property
    def cells(self) -> Stream:
        rows = sum(block.rows for block in self.blocks)
        return Stream(self.types, rows, lambda names: (block.cells(names) for block in self.blocks))

    def place(self, block: Block, row: int) -> str:
        return f"{block.file}, {self.unit} {block.lines()[row]}"

    def warn(self, cause: str, *remedies: str | Remedy) -> "Grid":
        return replace(self, warnings=(*self.warnings, QueryForestWarning(cause, *remedies)))


def stripped(cells: pl.DataFrame) -> pl.DataFrame:
    """Text without the spaces around it, and null where none is left."""
    return cells.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))


def filled_rows(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for cells, lines in pieces:
        if all(column.has_nulls() for column in cells):
            filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            yield cells.filter(filled), lines.filter(filled)
        else:
            yield cells, lines


def row_numbers(start: int, stop: int) -> pl.Series:
    return pl.int_range(start + 1, stop + 1, eager=True)


def spool(file: str, pieces: Iterable[Piece], whole: bool) -> list[Block]:
    """Gather pieces into one `whole` block, or into as many as they fill. Several wait on disk."""
    groups = _grouped(pieces, bounded=not whole)
    if (first := next(groups, None)) is None or first[1]:
        return [Block.held(file, *first[0])] if first else []
    places, heights, groups = {name: at for at, name in enumerate(first[0][0].columns)}, [], chain([first], groups)
    del first

    def packed() -> Iterator[list[Packed]]:
        for (cells, lines), _ in groups:
            heights.append(cells.height)
            yield thread_map(lambda column: pack(column.to_frame()), [*cells, lines], None)

    def block(columns: list[Packed], height: int) -> Block:
        def cells(names: list[str]) -> pl.DataFrame:
            return pl.DataFrame(thread_map(lambda name: unpack(columns[places[name]]).to_series(), names, None))

        return Block(file, height, cells, lambda: unpack(columns[-1]).to_series())

    return list(map(block, spill(packed()), heights))


def _grouped(pieces: Iterable[Piece], bounded: bool) -> Iterator[tuple[Piece, bool]]:
    """Joined pieces, each with whether it is the last."""
    held: list[Piece] = []
    rows = size = 0
    for cells, lines in pieces:
        held.append((cells, lines))
        rows, size = rows + cells.height, size + int(cells.estimated_size())
        step = max(limits.block_rows(cells.width, size / max(rows, 1)), LEAST_ROWS)
        while bounded and rows >= step + LEAST_ROWS:
            cells, lines = _joined(held)
            yield (cells[:step], lines[:step]), False
            held, rows, size = [(cells[step:], lines[step:])], rows - step, size * (rows - step) // rows
    if held:
        yield _joined(held), True


def _joined(pieces: list[Piece]) -> Piece:
    return pl.concat(cells for cells, _ in pieces), pl.concat(lines for _, lines in pieces)
