"""Decide for each column of text whether it holds numbers, dates or neither. It is read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Generic, TypeVar

import polars as pl

from queryforest.errors import Option, QueryForestWarning, Remedy, TableError
from queryforest.reading.clocks import DAY, clock_seconds, times_of_day
from queryforest.reading.dates import read_date_numbers, read_dates, resembles_date
from queryforest.reading.evidence import DateEvidence, NumberEvidence, Spot, Strays
from queryforest.reading.grids import Grid
from queryforest.reading.numbers import Numbers, read_measures, read_numbers, resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.units import split_unit, unit_faults
from queryforest.table.origin import MARKS, Reading
from queryforest.table.streaming.stream import Recipe, numbered, without_nan
from queryforest.table.values import ERROR_CELL, MISSING, is_gap_word
from queryforest.table.writing import lists_as_text, plain

Parse = TypeVar("Parse")
Warnings = tuple[QueryForestWarning, ...]

_GLANCE = 60  # cells looked at before a column is parsed in full
_STRAY_SHARE = 0.1
_FEW_LEVELS = 10
_FEW_WORDS = 3
_YEARS_AHEAD = 10  # A later date with a two-digit year may well be of the last century.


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


def decide_columns(grid: Grid, options: ReadOptions) -> dict[str, Verdict]:
    """Numbers and dates are finished last, since one column can settle another, or show that the file is unlike."""
    drafts = {name: _draft(name, grid, options) for name in grid.types}
    numbers = {name: draft for name, draft in drafts.items() if isinstance(draft, _NumberDraft)}
    dates = {name: draft for name, draft in drafts.items() if isinstance(draft, _DateDraft)}
    marks = {name: {"."} for name, dtype in grid.types.items() if dtype.is_float()}
    marks |= {name: draft.evidence.marks for name, draft in numbers.items() if name not in grid.pointed}
    like, file_marks = options.earlier, set[str]().union(*marks.values())
    same_marks = all(like.decimal_of(name) in (None, *own) for name, own in marks.items() if own)
    same_orders = all(like.date_order_of(name) in (None, *_orders(each.evidence)) for name, each in dates.items())

    def finished(name: str, draft: Verdict | _NumberDraft | _DateDraft) -> Verdict:
        if isinstance(draft, _NumberDraft):
            return _numbers(draft, file_marks, grid, options.decimal or _earlier_mark(name, like, grid, same_marks))
        if isinstance(draft, _DateDraft):
            given = options.date_order or (like.date_order_of(name) if same_orders else None)
            return _dates(draft, grid, given, options.last_year or like.last_year)
        return draft

    return {name: finished(name, draft) for name, draft in drafts.items()}


class _Parsed(Generic[Parse]):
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
        filled = _without_gap_words(_as_text(self._grid, cells))
        return filled, self._parse(filled)


@dataclass(frozen=True)
class _NumberDraft:
    """A number column whose decimal mark is still open."""

    parsed: _Parsed[Numbers]
    evidence: NumberEvidence
    unit: str | None


@dataclass(frozen=True)
class _DateDraft:
    """A date column whose order is still open."""

    parsed: _Parsed[dict[str, pl.Series]]
    evidence: DateEvidence
    year_may_lead: bool = False  # though it is read as if it did not


def _draft(name: str, grid: Grid, options: ReadOptions) -> Verdict | _NumberDraft | _DateDraft:
    dtype, kind, to_numbers = grid.types[name], options.kinds.get(name), as_kind(name, "numeric")
    exact = Recipe(name, pl.String(), partial(_as_text, grid))
    spaced = Recipe(name, pl.String(), lambda cells: _as_text(grid, cells).str.replace_all("\u00a0", " ", literal=True))
    stored = Verdict(Recipe(name, dtype, without_nan), Note(_typed_decision(dtype), as_kind(name, "nominal")))
    if kind == "vector" and dtype.is_nested():
        return Verdict(stored.recipe, Note(stored.note.decision, as_kind(name, "vector")))
    if options.keeps_text(name):
        return Verdict(
            exact if options.all_text or name in options.as_text else spaced, Note("text, as asked", to_numbers)
        )
    if kind is None and isinstance(dtype, pl.Categorical | pl.Enum):
        levels = (level for cells in grid.cells.column(name) for level in _as_text(grid, cells.drop_nulls().unique()))
        if all(is_gap_word(level) or resembles_number(level) or resembles_date(level) for level in levels):
            # As text, they would be taken for numbers or dates when the schema is learned.
            exact = Recipe(name, pl.Categorical(), lambda cells: _as_text(grid, cells).cast(pl.Categorical))
        return Verdict(exact, Note("text, stored as categories", to_numbers))
    fits = dtype.is_temporal() if kind == "date" else dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration, pl.Time)
    if dtype != pl.String and (kind is None or fits):
        return replace(stored, mark="." if dtype.is_float() and grid.found["format"] == "CSV" else None)
    text = Verdict(spaced, Note("text", to_numbers))
    if (kind == "numeric" or (kind is None and name in grid.clocks)) and (times := _times(name, grid, kind)):
        return times
    likely = kind or _glance(name, grid)
    if likely is None:
        return text
    if likely == "date":
        return _date_draft(name, grid, options, text)
    unit = _unit(name, grid) if name == options.measured else None
    parsed, evidence = _Parsed(name, grid, read_measures if unit else read_numbers), NumberEvidence()
    for block, (filled, numbers) in enumerate(parsed):
        evidence.add(block, filled, numbers)
    if kind is None and evidence.has_codes:
        return Verdict(exact, Note("text, since ids such as 007 or 1E5 would change as numbers", to_numbers))
    if kind is None and not _mostly_numbers(parsed, evidence):
        return replace(text, warnings=_word_warning(parsed, evidence, grid))
    _require_some(name, evidence, "number", grid)
    return _NumberDraft(parsed, evidence, unit)


def _times(name: str, grid: Grid, kind: str | None) -> Verdict | None:
    """Of a column that is mostly such as `08:30:00`. As numbers, times count in seconds."""
    if not any(_as_text(grid, cells).str.contains(":", literal=True).any() for cells in grid.cells.column(name)):
        return None
    parsed, strays, readable = _Parsed(name, grid, clock_seconds), Strays(), 0
    of_day = kind is None and grid.clocks[name] == pl.Time
    for block, (filled, seconds) in enumerate(parsed):
        strays.add(block, filled, seconds.is_not_null())
        readable, of_day = readable + seconds.count(), of_day and seconds.is_between(0, DAY, "left").all()
    if not (readable > strays.count if kind else _few(strays.count, readable)):
        return None
    recipe = parsed.recipe(pl.Time(), times_of_day) if of_day else parsed.recipe(pl.Float64(), lambda each: each)
    note = Note("times of day" if of_day else "lengths of time, in seconds", as_kind(name, "nominal"))
    return Verdict(recipe, note, _stray_warning(name, strays, "time", grid))


def _unit(name: str, grid: Grid) -> str | None:
    """That of a column in which most cells have one. Then all its numbers must have the same."""
    cells = pl.concat(_without_gap_words(_as_text(grid, each)).drop_nulls() for each in grid.cells.column(name))
    if not cells.str.contains(r"[0-9].*[^0-9.,eE+-]").any():
        return None
    cells = cells.unique(maintain_order=True)
    units = {cell: split_unit(cell)[1] for cell in cells.filter(read_measures(cells).readable)}
    unit, faults = unit_faults(units)
    if 2 * sum(map(bool, units.values())) < len(units):
        return None
    for cause in faults.values():
        raise TableError(f'{grid.file}: in column "{name}", {cause}', "Write all numbers in one unit.")
    return unit


def _without_gap_words(cells: pl.Series) -> pl.Series:
    lower = cells.str.to_lowercase()
    return cells.set((lower.is_in(MISSING) | lower.str.contains(ERROR_CELL)).fill_null(False), None)


def _typed_decision(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "whole numbers" if dtype.is_integer() else "numbers"
    return f"{dtype.base_type()}, as the file stores it"


def _as_text(grid: Grid, cells: pl.Series) -> pl.Series:
    if cells.dtype in (pl.List, pl.Array):
        return lists_as_text(cells)
    try:
        return plain(cells).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise TableError(f'{grid.file}: column "{cells.name}" holds {cells.dtype}, which is not text.') from None


def _glance(name: str, grid: Grid) -> str | None:
    """The kind worth trying, judged from cells spread over the column."""

    def spread(prepare: Callable[[pl.Series], pl.Series]) -> list[str]:
        step = sum(prepare(cells).count() for cells in grid.cells.column(name)) // _GLANCE + 1
        filled = numbered(prepare(cells).drop_nulls() for cells in grid.cells.column(name))
        return [cell for start, cells in filled for cell in cells.gather_every(step, -start % step)]

    seen = [cell for cell in spread(lambda cells: cells) if not is_gap_word(cell)] or spread(_without_gap_words)
    if 2 * sum(map(resembles_date, seen)) > len(seen):
        return "date"
    return "numeric" if 2 * sum(map(resembles_number, seen)) > len(seen) else None


def _few(strays: int, readable: int) -> bool:
    return readable > 0 and (strays <= _STRAY_SHARE * (strays + readable) or (strays <= 3 and readable >= 3 * strays))


def _mostly_numbers(parsed: _Parsed[Numbers], evidence: NumberEvidence) -> bool:
    def all_match(readable: bool, pattern: str) -> bool:
        return all(cells.filter(numbers.readable == readable).str.contains(pattern).all() for cells, numbers in parsed)

    if not _few(evidence.strays.count, evidence.readable):
        return False
    if not evidence.strays.count:
        return True
    if all_match(True, r"^[0-9]+$") and all_match(False, r"^[A-Za-z_-]+[0-9][\w-]*$"):
        return False  # ids such as 5361 and C5362
    # Among a few levels, such as 1, 2, 3 and "4+", a range or a frequent word is one more level.
    if _has_many_levels(parsed, min(_FEW_LEVELS, evidence.readable // 2)):
        return True
    return not (evidence.strays.count > _FEW_LEVELS or all_match(False, "[0-9]"))


def _word_warning(parsed: _Parsed[Numbers], evidence: NumberEvidence, grid: Grid) -> Warnings:
    """Of a few words that are frequent enough to keep many different numbers text."""
    strays = evidence.strays
    if not strays.first or len(strays.shown) > _FEW_WORDS or strays.count > evidence.readable:
        return ()
    if any(map(str.isdigit, "".join(strays.shown))) or not _has_many_levels(parsed, _FEW_LEVELS):
        return ()
    shown = ", ".join(f'"{cell[:40]}"' for cell in strays.shown)
    place, count = _place(strays.first, grid), strays.count
    cause = f'{place}: column "{parsed.name}" was read as text, since among its numbers {count:,} cells are {shown}.'
    return (QueryForestWarning(cause, Remedy("To read those as missing, give {}.", as_kind(parsed.name, "numeric"))),)


def _has_many_levels(parsed: _Parsed[Numbers], few: int) -> bool:
    levels: set[str] = set()
    for cells, numbers in parsed:
        levels.update(cells.filter(numbers.readable).unique().head(few + 1))
        if len(levels) > few:
            return True
    return False


def _place(spot: Spot, grid: Grid) -> str:
    return grid.place(grid.blocks[spot.block], spot.row)


def _require_some(name: str, evidence: NumberEvidence | DateEvidence, what: str, grid: Grid) -> None:
    if (spot := evidence.strays.first) and not evidence.readable:
        raise TableError(
            f'{_place(spot, grid)}: "{spot.cell[:40]}" is no {what}, nor is any other cell of column "{name}".',
            Remedy("Give {} or leave its kind open.", as_kind(name, "nominal")),
        )


def _numbers(draft: _NumberDraft, file_marks: set[str], grid: Grid, given: str | None) -> Verdict:
    name, evidence = draft.parsed.name, draft.evidence
    mark, warning = _mark(name, evidence, file_marks, grid, given)
    dtype = pl.Int64() if mark in evidence.whole_under else pl.Float64()
    decision = _typed_decision(dtype) + (", with a decimal comma" if mark == "," and dtype.is_float() else "")
    open_mark = evidence.ambiguous and len(evidence.marks) != 1
    change = Option("decimal", "," if mark == "." else ".") if open_mark else as_kind(name, "nominal")
    warnings = warning + _stray_warning(name, evidence.strays, "number", grid)
    if len(evidence.currencies) > 1:
        signs = ", ".join(sorted(evidence.currencies))
        mixed = f'{grid.file}: column "{name}" mixes currencies ({signs}), which were not converted.'
        warnings += (QueryForestWarning(mixed),)
    recipe = draft.parsed.recipe(dtype, lambda numbers: numbers.floats(mark))
    written = (evidence.marks or evidence.ambiguous) and name not in grid.pointed
    return Verdict(recipe, Note(decision, change, draft.unit), warnings, mark if written else None)


def _earlier_mark(name: str, like: Reading, grid: Grid, agreed: bool) -> str | None:
    """A program that saves a file with another separator also changes its decimal mark."""
    mark, resaved = like.decimal_of(name), len(grid.types) > 1 and like.separator not in (None, grid.separator)
    return mark if agreed and not (resaved and (grid.separator, mark) in ((",", ","), (";", "."))) else None


def _mark(
    name: str, evidence: NumberEvidence, file_marks: set[str], grid: Grid, given: str | None
) -> tuple[str, Warnings]:
    """A column's decimal mark, and a warning if that rests on other columns."""
    if len(evidence.marks) == 1 and name not in grid.pointed:
        return next(iter(evidence.marks)), ()
    if name in grid.pointed or not (spot := evidence.ambiguous):
        return ".", ()
    if given:
        return given, ()
    mark = None if evidence.marks else _file_mark(spot.cell, file_marks, grid.separator)
    grouped = mark == "." and (evidence.looks_grouped or (evidence.currencies - {"$", "£"} and not file_marks))
    if mark and mark in spot.cell and not grouped:
        return mark, ()
    both, start = read_numbers(pl.Series([spot.cell])), f'{_place(spot, grid)}: "{spot.cell}" in column "{name}"'
    if mark is None:
        raise TableError(
            f"{start} is {both.point[0]:.10g} with a decimal point and {both.comma[0]:.10g} with a decimal comma.",
            _give_one("decimal", MARKS),
        )
    if grouped:
        cause = f"{start} was read as {both.point[0]:.10g}, but the column looks as if its points mark thousands."
        return mark, (QueryForestWarning(cause, Remedy("If they do, give {}.", Option("decimal", ","))),)
    cause = f"{start} was read as {both.comma[0]:.10g}, since other columns have a decimal comma."
    return mark, (QueryForestWarning(cause, Remedy("If that is wrong, give {}.", Option("decimal", "."))),)


def _give_one(option: str, values: Sequence[str]) -> Remedy:
    return Remedy(f"Give {' or '.join(['{}'] * len(values))}.", *(Option(option, value) for value in values))


def _file_mark(cell: str, marks: set[str], separator: str | None) -> str | None:
    """What the rest of the file says about a column in which only cells like `1.234` or `1,234` occur."""
    if marks == {","} and separator != ",":
        return ","
    if "." in cell and "," not in marks and (marks or separator != ";"):
        return "."
    return None


def _date_draft(name: str, grid: Grid, options: ReadOptions, text: Verdict) -> Verdict | _DateDraft:
    forced, expected = name in options.kinds, options.date_order or options.earlier.date_order_of(name)
    last_year = options.last_year or options.earlier.last_year

    def drafted(lead: str | None) -> _DateDraft:
        parsed, evidence = _Parsed(name, grid, partial(_date_readings, lead, last_year, forced)), DateEvidence()
        for block, (filled, readings) in enumerate(parsed):
            evidence.add(block, filled, readings)
        return _DateDraft(parsed, evidence)

    draft = drafted(expected)
    seen = draft.evidence
    if 0 < seen.blocks["ymd"] < len(grid.blocks):  # If the year may lead in one block, all are read that way too.
        draft = drafted("ymd")
    elif not (seen.blocks["ymd"] or expected) and (seen.short_year or not seen.readable):
        draft = _by_place_of_year(draft, drafted("ymd"), forced)
    evidence = draft.evidence
    if not evidence.readable and not evidence.strays.count:
        recipe = draft.parsed.recipe(pl.Date(), lambda readings: readings["dmy"])
        return Verdict(recipe, Note("dates, all missing", as_kind(name, "nominal")))
    if not forced and not _few(evidence.strays.count, evidence.readable):
        return text
    if not forced and 2 * seen.versions > seen.readable and (seen.strays.count or not expected):
        numbered_strays = any(map(resembles_date, seen.strays.shown))  # as is 1.0.3
        if numbered_strays or seen.fitting != ["dmy"]:
            return replace(text, note=Note("text, since cells such as 1.2.10 may be versions", as_kind(name, "date")))
    _require_some(name, evidence, "date", grid)
    return draft


def _by_place_of_year(last: _DateDraft, anywhere: _DateDraft, forced: bool) -> _DateDraft:
    """Most dates like `31/01/24` fit a leading year too. That counts only if it brings them closer together."""
    evidence = anywhere.evidence
    usual = [order for order, strays in last.evidence.strays_under.items() if _few(strays.count, evidence.readable)]
    if "ymd" not in evidence.fitting or (usual and not evidence.first_difference([*usual, "ymd"])):
        return last
    closer = min(map(evidence.spread, usual), default=float("inf")) / evidence.spread("ymd")
    if closer <= 1:
        return last
    return replace(last, year_may_lead=True) if usual and (forced or closer <= 2) else anywhere


def _dates(draft: _DateDraft, grid: Grid, given: str | None, last_year: int | None) -> Verdict:
    parsed, evidence, name = draft.parsed, draft.evidence, draft.parsed.name
    order = _date_order(name, evidence, grid, given)
    decision = "dates and times" if order in evidence.timed else "dates"
    if evidence.first_difference(["dmy", "mdy"]):
        decision += {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first"}[order]
    recipe = parsed.recipe(pl.Datetime("us") if order in evidence.timed else pl.Date(), lambda each: each[order])
    warning = _stray_warning(name, evidence.strays_under[order], "date", grid)
    if spot := evidence.short_year:
        start, latest = f'{_place(spot, grid)}: in column "{name}"', max(evidence.years[order], default=0)
        if draft.year_may_lead:
            cause = f'{start} the year was taken to come last, but the dates fit it first too ("{spot.cell}").'
            warning += (QueryForestWarning(cause, _give_one("date_order", [order, "ymd"])),)
        elif last_year is None and latest > date.today().year + _YEARS_AHEAD:
            cause = f"{start} years have two digits, and were read as up to {latest}."
            how = "If that is {}, name the last year that can be meant, as with {}."
            remedy = Remedy(how, str(latest - 100), Option("last_year", date.today().year))
            warning += (QueryForestWarning(cause, remedy),)
    return Verdict(
        recipe, Note(decision, as_kind(name, "nominal")), warning, order=order if evidence.differences else None
    )


def _date_readings(lead: str | None, last_year: int | None, forced: bool, filled: pl.Series) -> dict[str, pl.Series]:
    """As `read_dates`, which sees each spelling once."""
    distinct = filled.drop_nulls().unique() if filled.count() else pl.Series([""])
    readings = read_dates(distinct, lead, last_year)
    if forced:
        counted = read_date_numbers(distinct)
        readings = {order: moments.fill_null(counted) for order, moments in readings.items()}
    positions = filled.replace_strict(distinct, pl.int_range(len(distinct), eager=True), return_dtype=pl.Int64)
    return {order: moments.gather(positions) for order, moments in readings.items()}


def _orders(evidence: DateEvidence) -> list[str]:
    return evidence.fitting or list(evidence.strays_under)


def _date_order(name: str, evidence: DateEvidence, grid: Grid, given: str | None) -> str:
    """The one order that reads every date, or the `given` one where the column does not tell."""
    orders, whole = _orders(evidence), evidence.fitting
    if (spot := evidence.first_difference(orders)) is None:
        return orders[0]
    if given in orders:
        return given
    cause = "day and month cannot be told apart" if whole else "the dates do not agree on the order of day and month"
    if whole and "ymd" in orders:
        cause = "the year may come first or last"
    place = _place(spot, grid)
    raise TableError(f'{place}: in column "{name}" {cause} ("{spot.cell}").', _give_one("date_order", orders))


def _stray_warning(name: str, strays: Strays, what: str, grid: Grid) -> Warnings:
    if strays.first is None:
        return ()
    shown = ", ".join(f'"{cell[:40]}"' for cell in strays.shown)
    cells = f'1 cell of column "{name}" is' if strays.count == 1 else f'{strays.count:,} cells of column "{name}" are'
    cause = f"{_place(strays.first, grid)}: {cells} no {what} and read as missing: {shown}."
    return (QueryForestWarning(cause, Remedy("To keep the column as text, give {}.", as_kind(name, "nominal"))),)
