"""Decide for each column whether it holds numbers, dates, times or text. It is read a block at a time."""

from collections.abc import Callable

import polars as pl

from queryforest.reading.clocks import DAY, clock_seconds, times_of_day
from queryforest.reading.date_columns import DateDraft, draft_dates, finish_dates
from queryforest.reading.dates import resembles_date
from queryforest.reading.evidence import Strays
from queryforest.reading.grids import Grid
from queryforest.reading.number_columns import NumberDraft, draft_numbers, finish_numbers
from queryforest.reading.numbers import resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.verdicts import (
    Note,
    Parsed,
    Verdict,
    are_few,
    as_kind,
    as_text,
    stray_warning,
    text_verdict,
    typed_decision,
    without_gap_words,
)
from queryforest.table.streaming.stream import Recipe, numbered, without_nan
from queryforest.table.values import is_gap_word

_GLANCE = 60  # cells looked at before a column is parsed in full


def decide_columns(grid: Grid, options: ReadOptions) -> dict[str, Verdict]:
    """Numbers and dates are finished last, since one column can settle another."""
    drafts = {name: _draft(name, grid, options) for name in grid.types}
    numbers = {name: draft for name, draft in drafts.items() if isinstance(draft, NumberDraft)}
    dates = {name: draft for name, draft in drafts.items() if isinstance(draft, DateDraft)}
    finished = finish_numbers(numbers, grid, options) | finish_dates(dates, grid, options)
    return {name: draft if isinstance(draft, Verdict) else finished[name] for name, draft in drafts.items()}


def _draft(name: str, grid: Grid, options: ReadOptions) -> Verdict | NumberDraft | DateDraft:
    dtype, kind = grid.types[name], options.kinds.get(name)
    if kind == "vector" and dtype.is_nested():
        return _as_stored(name, grid, "vector")
    if options.keeps_text(name):
        return text_verdict(name, grid, "text, as asked", exact=options.all_text or name in options.as_text)
    if kind is None and isinstance(dtype, pl.Categorical | pl.Enum):
        return _categories(name, grid)
    fits = dtype.is_temporal() if kind == "date" else dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration, pl.Time)
    if dtype != pl.String and (kind is None or fits):
        return _as_stored(name, grid, "nominal")
    if (kind == "numeric" or (kind is None and name in grid.clocks)) and (times := _times(name, grid, kind)):
        return times
    likely = kind or _glance(name, grid)
    if likely is None:
        return text_verdict(name, grid)
    return draft_dates(name, grid, options) if likely == "date" else draft_numbers(name, grid, options)


def _as_stored(name: str, grid: Grid, offered_kind: str) -> Verdict:
    """Of a column that has a type already. A CSV file has floats only where they were written with a point."""
    dtype = grid.types[name]
    mark = "." if dtype.is_float() and grid.found["format"] == "CSV" else None
    note = Note(typed_decision(dtype), as_kind(name, offered_kind))
    return Verdict(Recipe(name, dtype, without_nan), note, mark=mark)


def _categories(name: str, grid: Grid) -> Verdict:
    """They become text, unless they would then be taken for numbers or dates when the schema is learned."""
    text = text_verdict(name, grid, "text, stored as categories", exact=True)
    levels = (level for cells in grid.cells.column(name) for level in as_text(grid, cells.drop_nulls().unique()))
    if not all(is_gap_word(level) or resembles_number(level) or resembles_date(level) for level in levels):
        return text
    return Verdict(Recipe(name, pl.Categorical(), lambda cells: as_text(grid, cells).cast(pl.Categorical)), text.note)


def _times(name: str, grid: Grid, kind: str | None) -> Verdict | None:
    """Of a column that is mostly such as `08:30:00`. As numbers, times count in seconds."""
    if not any(as_text(grid, cells).str.contains(":", literal=True).any() for cells in grid.cells.column(name)):
        return None
    parsed, strays, readable = Parsed(name, grid, clock_seconds), Strays(), 0
    of_day = kind is None and grid.clocks[name] == pl.Time
    for block, (filled, seconds) in enumerate(parsed):
        strays.add(block, filled, seconds.is_not_null())
        readable, of_day = readable + seconds.count(), of_day and seconds.is_between(0, DAY, "left").all()
    if not (readable > strays.count if kind else are_few(strays.count, readable)):
        return None
    recipe = parsed.recipe(pl.Time(), times_of_day) if of_day else parsed.recipe(pl.Float64(), lambda each: each)
    note = Note("times of day" if of_day else "lengths of time, in seconds", as_kind(name, "nominal"))
    return Verdict(recipe, note, stray_warning(name, strays, "time", grid))


def _glance(name: str, grid: Grid) -> str | None:
    """The kind worth trying, judged from cells spread over the column."""

    def spread(prepare: Callable[[pl.Series], pl.Series]) -> list[str]:
        step = sum(prepare(cells).count() for cells in grid.cells.column(name)) // _GLANCE + 1
        filled = numbered(prepare(cells).drop_nulls() for cells in grid.cells.column(name))
        return [cell for start, cells in filled for cell in cells.gather_every(step, -start % step)]

    seen = [cell for cell in spread(lambda cells: cells) if not is_gap_word(cell)] or spread(without_gap_words)
    if 2 * sum(map(resembles_date, seen)) > len(seen):
        return "date"
    return "numeric" if 2 * sum(map(resembles_number, seen)) > len(seen) else None
