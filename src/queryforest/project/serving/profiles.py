"""A project's columns in outline, and each cell of a row set against its column."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.project.state import State
from queryforest.table.coding.kinds import read_ordered
from queryforest.table.coding.levels import LevelCodes
from queryforest.table.coding.vectors import cell_text
from queryforest.table.columns import PolarsCells
from queryforest.table.ids.streamed_ids import id_texts
from queryforest.table.schema import Column, Input
from queryforest.table.values import level_key, spelling

_STRETCHES, _STRETCH_ROWS = 5, 1_000  # The sample is a few runs of rows, since the store is read a group at a time.
_BARS = 24
_KEPT_CELLS = 300_000  # of the rows that were last shown. Long text counts as several.
_CELL_CHARACTERS = 150
_DAY = 86_400


@dataclass(frozen=True)
class Profile:
    """A column. `gaps` is their share of the rows, and `bars` a histogram from `low` to `high` whose peak is 1."""

    name: str
    kind: str
    input: bool
    gaps: float
    bars: list[float]
    low: str | None
    high: str | None


@dataclass(frozen=True, slots=True)
class Cell:
    """`text` is null for a gap. `below` is the share of the column's values under this one, `at` its place from 0 at
    `low` to 1 at `high`, and `share` the share of rows with this level, or with a gap. Each is null where unknown.
    """

    text: str | None
    below: float | None
    at: float | None
    share: float | None


class ShownRow(NamedTuple):
    id: str
    cells: list[Cell]


class Profiles:
    """Of one state of a project. The shares come from the schema's counts, so no column is ever read whole."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._scales = _scales(state)
        self.columns = [scale.profile for scale in self._scales]
        self._kept: OrderedDict[int, tuple[ShownRow, int]] = OrderedDict()
        self._weight, self._lock = 0, threading.Lock()

    def order(self, names: Sequence[str]) -> list[int]:
        """The places of all columns: those named first, then the other inputs, then the rest."""
        rank, columns = {name: place for place, name in enumerate(names)}, self.columns
        return sorted(
            range(len(columns)), key=lambda at: (rank.get(columns[at].name, len(rank)), not columns[at].input)
        )

    def rows(self, rows: Sequence[int]) -> list[ShownRow]:
        """A person's rows are asked for again with each label, so only new ones are read from disk."""
        with self._lock:
            found = {row: self._kept[row][0] for row in rows if row in self._kept}
            for row in found:
                self._kept.move_to_end(row)
        if new := [row for row in rows if row not in found]:
            frame, id_column = self.state.table.frame(None, new), self.state.settings.id_column
            ids = map(str, new) if id_column is None else id_texts(frame[id_column])
            by_column = [scale.cells(cells) for scale, cells in zip(self._scales, frame, strict=True)]
            for row, name, *cells in zip(new, ids, *by_column, strict=True):
                found[row] = ShownRow(name, cells)
                self._keep(row, found[row])
        return [found[row] for row in rows]

    def _keep(self, row: int, shown: ShownRow) -> None:
        weight = len(shown.cells) + sum(len(cell.text or "") for cell in shown.cells) // _CELL_CHARACTERS
        with self._lock:
            self._weight += 0 if row in self._kept else weight
            self._kept[row] = shown, weight
            while self._weight > _KEPT_CELLS:
                self._weight -= self._kept.popitem(last=False)[1][1]


class _Whole:
    """A text, a vector or a column that is no input. It is shown as it is, and has no place on a scale."""

    def __init__(self, name: str, kind: str, gaps: float, *, input: bool = True) -> None:
        self.profile = Profile(name, kind, input, gaps, [], None, None)

    def cells(self, cells: pl.Series) -> list[Cell]:
        gaps = self.profile.gaps if self.profile.input else None  # The schema has counted only those of inputs.
        return [Cell(text, None, None, None if text else gaps) for text in cell_texts(cells, self.profile.kind)]


class _Levels:
    def __init__(self, each: Input, sample: pl.Series) -> None:
        self._shares = (each.counts / each.counts.sum()).tolist()
        self.profile = Profile(each.name, each.kind, True, self._shares[0], [], None, None)
        self._codes, self._named = LevelCodes(each.levels, has_other=False), each.kind == "nominal"
        # Levels without a code of their own are counted in the sample, and are no commoner than any that has one.
        self._sampled = Counter(map(level_key, sample) if each.has_other and self._named else ())
        self._n_sampled, self._rarest = len(sample), min(self._shares[1:], default=1.0)

    def cells(self, cells: pl.Series) -> list[Cell]:
        return [
            Cell(text, None, None, self._share(value)) for text, value in zip(cell_texts(cells), cells, strict=True)
        ]

    def _share(self, value: object) -> float | None:
        if not (key := level_key(value)):
            return self.profile.gaps
        if not self._named:
            return None
        code = self._codes.code(value)
        return float(self._shares[code]) if code else min(max(self._sampled[key], 1) / self._n_sampled, self._rarest)


class _Ordered:
    """`low` and `high` are the inner ends of the outermost bins, so that a few outliers do not flatten the rest."""

    def __init__(self, each: Input, sample: pl.Series) -> None:
        self._input, counts = each, each.counts[1:]
        self._below = (np.cumsum(counts) - counts) / max(counts.sum(), 1)
        values, weights = self._weighted(self._numbers(sample))
        bins, finite = np.searchsorted(each.cuts, values), np.isfinite(values)
        gaps = float(each.counts[0] / each.counts.sum())
        self._low = self._high = 0.0
        if finite.any():
            self._low = float(values[finite & (bins == bins[finite].min())].max())
            self._high = float(values[finite & (bins == bins[finite].max())].min())
        if self._low >= self._high:
            self.profile = Profile(each.name, each.kind, True, gaps, [], None, None)
            return
        steps = self._high - self._low
        whole = steps < 2 * _BARS and bool((values == values.round()).all())  # Each whole number gets a bar.
        bars = np.histogram(self._places(values), int(steps) + 1 if whole else _BARS, (0, 1), weights=weights)[0]
        low, high = (_end(value, each.kind, steps) for value in (self._low, self._high))
        self.profile = Profile(each.name, each.kind, True, gaps, (bars / bars.max()).round(3).tolist(), low, high)

    def cells(self, cells: pl.Series) -> list[Cell]:
        values = self._numbers(cells)
        below = self._below[np.searchsorted(self._input.cuts, values)].round(4).tolist()
        places = self._places(values).round(4).tolist() if self.profile.bars else [None] * len(values)
        gap = Cell(None, None, None, self.profile.gaps)
        return [
            gap if missing else Cell(text, under, at, None)
            for missing, text, under, at in zip(
                np.isnan(values).tolist(), cell_texts(cells), below, places, strict=True
            )
        ]

    def _weighted(self, sampled: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Values whose weights add up to each bin's count. A cut stands in where the sample misses a bin."""
        cuts, counts, values = self._input.cuts, self._input.counts[1:], sampled[~np.isnan(sampled)]
        bins = np.searchsorted(cuts, values)
        seen = np.bincount(bins, minlength=len(counts))
        missed = np.flatnonzero((seen == 0) & (counts > 0) & (len(cuts) > 0))
        stand_ins = np.append(cuts, np.nextafter(cuts[-1:], np.finfo(np.float64).max))[missed]
        return np.append(values, stand_ins), np.append(counts[bins] / seen[bins], counts[missed])

    def _numbers(self, cells: pl.Series) -> NDArray[np.float64]:
        return read_ordered(PolarsCells(cells.name, cells), slice(None), self._input.kind)

    def _places(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        scale = max(abs(self._low), abs(self._high))  # The difference of the ends themselves can overflow.
        low, high = self._low / scale, self._high / scale
        return np.asarray((values.clip(self._low, self._high) / scale - low) / (high - low))


def _scales(state: State) -> list[_Whole | _Levels | _Ordered]:
    if state.table.sparse:  # A row is shown as one text, which lists its filled cells.
        return [_Whole(state.settings.columns[0], "text", 0.0)]
    inputs = {each.column: each for each in reversed(state.schema.inputs)}  # the first of each column
    columns = zip(state.schema.columns, state.table.frame(None, _sample_rows(state.n_rows)), strict=True)
    return [_scale(column, inputs.get(column.name), sample) for column, sample in columns]


def _scale(column: Column, coded: Input | None, sample: pl.Series) -> _Whole | _Levels | _Ordered:
    if coded is None:
        return _Whole(column.name, column.kind, sample.null_count() / len(sample), input=False)
    if coded.role:
        return _Whole(column.name, column.kind, float(coded.counts[0] / coded.counts.sum()))
    return _Levels(coded, sample) if coded.nominal else _Ordered(coded, sample)


def _sample_rows(n_rows: int) -> NDArray[np.int64]:
    starts = np.linspace(0, max(n_rows - _STRETCH_ROWS, 0), _STRETCHES).astype(np.int64)
    return np.unique(starts[:, None] + np.arange(min(_STRETCH_ROWS, n_rows)))


def cell_texts(cells: pl.Series, kind: str = "") -> list[str | None]:
    if cells.dtype.is_float():  # polars gives the shortest spelling, for float32 too.
        return [None if text in (None, "NaN") else text.removesuffix(".0") for text in cells.cast(pl.String)]
    if cells.dtype.is_nested() or kind == "vector":
        return [cell_text(cell) or None for cell in cells.to_list()]
    return [(value.strip() if isinstance(value, str) else spelling(value)) or None for value in cells]


def _end(value: float, kind: str, span: float) -> str:
    """An end of a scale, to no more digits than its span calls for."""
    if kind == "date" and -62_135_596_800 <= value < 253_402_300_800:  # the years 1 to 9999
        moment = datetime(1970, 1, 1) + timedelta(seconds=value)
        return moment.date().isoformat() if span >= 3 * _DAY else spelling(moment.replace(microsecond=0))
    digits = max(3 - int(np.log10(span)), 0) if span < np.inf else 0
    return f"{round(value, digits) + 0.0:.15g}"
