"""What a search asks of the rows' cells: words anywhere in a row, and comparisons of single columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from queryforest.errors import TableError
from queryforest.project.serving.search_words import TEXTS, holds, number_of, searched, words_of
from queryforest.project.state import State
from queryforest.reading.conditions import written
from queryforest.reading.operands import compared, unknown_level
from queryforest.table.coding.comparisons import meets
from queryforest.table.columns import PolarsCells
from queryforest.table.comparison import Comparison, Flags
from queryforest.table.ids.finder import Rows
from queryforest.table.streaming.stream import as_types

Typed = tuple[str, str, str]  # a column, a sign and a value


@dataclass(frozen=True)
class CellFilter:
    """A row must have all the words, and meet all the comparisons or, with `either`, one of them."""

    state: State
    words: list[str]
    comparisons: dict[Comparison, Typed]
    either: bool

    @classmethod
    def read(cls, state: State, words: str, typed: Sequence[Typed], either: bool) -> "CellFilter":
        found = words_of(words)
        if state.table.sparse and (found or typed):
            raise TableError("A sparse matrix has no words or named columns. Search it by guess or by likeness.")
        return cls(state, found, {_comparison(state, *each): each for each in typed}, either)

    def among(self, part: int, rows: Rows) -> Rows:
        """Those that pass, of some rows of one part of the store."""
        table = self.state.table
        names = [name for word in self.words for name in self._searched(word)]
        names = [*dict.fromkeys([*names, *(each.column for each in self.comparisons)])]
        frame = as_types(table.of_part(part, names), table.stream.types) if names else pl.DataFrame()
        start = table.starts[part]
        for word in self.words:
            found = self._is_named(word, rows)
            for name in self._searched(word):
                found |= holds(frame[name].gather(rows - start), word)
            rows = rows[found]
        if not (self.comparisons and len(rows)):
            return rows
        met = [meets(each, PolarsCells(each.column, frame[each.column]), rows - start) for each in self.comparisons]
        return rows[np.any(met, axis=0) if self.either else np.all(met, axis=0)]

    def as_condition(self, found: Sequence[int]) -> str:
        """For a hint. A word is asked of the inputs in which the rows that were `found` have it."""
        terms = [_joined("or", self._asking_for(word, found)) for word in self.words]
        asked = [written(*each) for each in self.comparisons.values()]
        terms += [_joined("or", asked)] if self.either and asked else asked
        if not terms:
            raise TableError("A hint needs words or a condition.")
        return terms[0].removeprefix("(").removesuffix(")") if len(terms) == 1 else " and ".join(terms)

    def _asking_for(self, word: str, found: Sequence[int]) -> list[str]:
        names = [name for name in self._searched(word) if name in self.state.schema.by_column]
        columns = self.state.table.frame(names, found) if names and found else ()
        having = [cells for cells in columns if holds(cells, word).any()]
        if not having:
            raise TableError(f'No row that was found has "{word}" in a column that the model learns from.')
        return [written(cells.name, "contains" if cells.dtype in TEXTS else "=", word) for cells in having]

    def _searched(self, word: str) -> list[str]:
        return searched(self.state.table.stream.types, word)

    def _is_named(self, word: str, rows: Rows) -> Flags:
        """Without a column of ids, a row goes by its position."""
        position = number_of(word) if self.state.settings.id_column is None else None
        return np.zeros(len(rows), np.bool_) if position is None else np.asarray(rows == position)


def _comparison(state: State, column: str, sign: str, value: str) -> Comparison:
    comparison = compared(state.table, state.schema, column, sign, value.strip(), value.strip())
    if doubt := unknown_level(state.schema, comparison):
        raise TableError(doubt)
    return comparison


def _joined(joiner: str, terms: Iterable[str]) -> str:
    first, *others = terms
    return f"({f' {joiner} '.join([first, *others])})" if others else first
