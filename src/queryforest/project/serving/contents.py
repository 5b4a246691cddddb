"""What the answered rows hold: to search the history, and to show a few cells of each of its rows."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from queryforest.engine.threads import spans
from queryforest.project.serving.profiles import cell_texts
from queryforest.project.serving.search_words import holds, lowered, searched
from queryforest.project.state import State
from queryforest.table import limits
from queryforest.table.ids.streamed_ids import id_texts

_KEPT_BYTES = 2**28  # Rows beyond this are read anew for each search.
_BLOCK_ROWS = 50_000
_EXCERPT, _LEAD = 160, 40  # characters of a cell, and of those before a word that was found


class Contents:
    """Of one state of a project. Only the rows that are asked about are read, and each once."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._kept = pl.DataFrame(schema={"row": pl.Int64})
        self._lock = threading.Lock()

    def holding(self, words: Sequence[str], rows: Sequence[int]) -> list[list[int]]:
        """For each word, rows whose id or cells hold it: all such among these."""
        found: list[list[int]] = [[] for _ in words]
        with self._lock:
            for block in self._blocks(rows):
                types = dict(block.drop("row").schema)
                for own, word in zip(found, words, strict=True):
                    having = np.zeros(block.height, np.bool_)
                    for name in searched(types, word):
                        having |= holds(block[name], word)
                    own += block["row"].filter(having).to_list()
        return found

    def _blocks(self, rows: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield self._kept
        new, parts = np.setdiff1d(np.asarray(rows, np.int64), self._kept["row"].to_numpy()), self.state.table.parts
        row_bytes = limits.PACKING * max(part.bytes / part.rows for part in parts)
        step = min(limits.block_rows(len(self.state.settings.columns), row_bytes), _BLOCK_ROWS)
        for start, end in spans(len(new), step) if len(new) else ():
            block = self._read(pl.Series("row", new[start:end]))
            if self._kept.estimated_size() < _KEPT_BYTES:
                self._kept = pl.concat([self._kept, block], how="diagonal_relaxed")
            yield block

    def _read(self, rows: pl.Series) -> pl.DataFrame:
        """The id and all cells but the numbers become one text, which is searched at once."""
        state, id_column = self.state, self.state.settings.id_column
        vectors = {column.name for column in state.schema.listed_columns if column.kind == "vector"}
        frame = state.table.frame([name for name in state.settings.columns if name not in vectors], rows.to_numpy())
        others = [cells for cells in frame if not cells.dtype.is_numeric()]
        texts = [id_texts(frame[id_column] if id_column else rows), *map(_as_text, others)]
        cells = pl.DataFrame({str(place): each for place, each in enumerate(texts)})
        numbers = {str(place): each for place, each in enumerate(frame) if each.dtype.is_numeric()}
        text = cells.select(pl.concat_str(pl.all(), separator="\n", ignore_nulls=True)).to_series()
        return pl.DataFrame({"row": rows, "text": text, **numbers})


def excerpts(cells: Sequence[tuple[str, str]], words: Sequence[str], n: int) -> list[dict[str, str]]:
    """The first n of a row's named cells, but first those that hold a word. A long one is cut to the part with it."""
    found = [(_first(words, text), name, text) for name, text in cells]
    found.sort(key=lambda each: each[0] is None)
    return [{"column": name, "text": _cut(text, at or 0)} for at, name, text in found[:n]]


def _first(words: Sequence[str], text: str) -> int | None:
    return min((at for word in words if (at := lowered(text).find(word)) >= 0), default=None)


def _cut(text: str, at: int) -> str:
    start = at - _LEAD if at > _LEAD and len(text) > _EXCERPT else 0
    return "…" * (start > 0) + text[start : start + _EXCERPT] + "…" * (start + _EXCERPT < len(text))


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object):  # polars casts these to no text.
        return pl.Series(cell_texts(cells), dtype=pl.String)
    return cells.cast(pl.String)
