"""Whether a column of text holds numbers, and with which decimal mark."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from queryforest.errors import Option, QueryForestWarning, Remedy, TableError
from queryforest.reading.evidence import NumberEvidence
from queryforest.reading.grids import Grid
from queryforest.reading.numbers import Numbers, read_measures, read_numbers
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.units import split_unit, unit_faults
from queryforest.reading.verdicts import (
    Note,
    Parsed,
    Verdict,
    Warnings,
    are_few,
    as_kind,
    as_text,
    give_one,
    place_of,
    require_some,
    stray_warning,
    text_verdict,
    typed_decision,
    without_gap_words,
)
from queryforest.table.origin import MARKS, Reading

_FEW_LEVELS = 10
_FEW_WORDS = 3


@dataclass(frozen=True)
class NumberDraft:
    """A number column whose decimal mark is still open."""

    parsed: Parsed[Numbers]
    evidence: NumberEvidence
    unit: str | None


def draft_numbers(name: str, grid: Grid, options: ReadOptions) -> Verdict | NumberDraft:
    """A verdict if the column proves to be text."""
    forced, unit = name in options.kinds, _unit(name, grid) if name == options.measured else None
    parsed, evidence = Parsed(name, grid, read_measures if unit else read_numbers), NumberEvidence()
    for block, (filled, numbers) in enumerate(parsed):
        evidence.add(block, filled, numbers)
    if not forced and evidence.has_codes:
        return text_verdict(name, grid, "text, since ids such as 007 or 1E5 would change as numbers", exact=True)
    if not forced and not _mostly_numbers(parsed, evidence):
        return replace(text_verdict(name, grid), warnings=_word_warning(parsed, evidence, grid))
    require_some(name, evidence, "number", grid)
    return NumberDraft(parsed, evidence, unit)


def finish_numbers(drafts: Mapping[str, NumberDraft], grid: Grid, options: ReadOptions) -> dict[str, Verdict]:
    """One column's decimal mark can settle another's, or show that the file is unlike an earlier one."""
    marks = {name: {"."} for name, dtype in grid.types.items() if dtype.is_float()}
    marks |= {name: draft.evidence.marks for name, draft in drafts.items() if name not in grid.pointed}
    file_marks = set[str]().union(*marks.values())
    alike = all(options.earlier.decimal_of(name) in (None, *own) for name, own in marks.items() if own)
    earlier = options.earlier if alike else Reading()
    return {
        name: _numbers(draft, file_marks, grid, options.decimal or _earlier_mark(name, earlier, grid))
        for name, draft in drafts.items()
    }


def _unit(name: str, grid: Grid) -> str | None:
    """That of a column in which most cells have one. Then all its numbers must have the same."""
    cells = pl.concat(without_gap_words(as_text(grid, each)).drop_nulls() for each in grid.cells.column(name))
    if not cells.str.contains(r"[0-9].*[^0-9.,eE+-]").any():
        return None
    cells = cells.unique(maintain_order=True)
    units = {cell: split_unit(cell)[1] for cell in cells.filter(read_measures(cells).readable)}
    unit, faults = unit_faults(units)
    if 2 * sum(map(bool, units.values())) < len(units):
        return None
    if cause := next(iter(faults.values()), None):
        raise TableError(f'{grid.file}: in column "{name}", {cause}', "Write all numbers in one unit.")
    return unit


def _mostly_numbers(parsed: Parsed[Numbers], evidence: NumberEvidence) -> bool:
    def all_match(readable: bool, pattern: str) -> bool:
        return all(cells.filter(numbers.readable == readable).str.contains(pattern).all() for cells, numbers in parsed)

    if not are_few(evidence.strays.count, evidence.readable):
        return False
    if not evidence.strays.count:
        return True
    if all_match(True, r"^[0-9]+$") and all_match(False, r"^[A-Za-z_-]+[0-9][\w-]*$"):
        return False  # ids such as 5361 and C5362
    # Among a few levels, such as 1, 2, 3 and "4+", a range or a frequent word is one more level.
    if _has_many_levels(parsed, min(_FEW_LEVELS, evidence.readable // 2)):
        return True
    return not (evidence.strays.count > _FEW_LEVELS or all_match(False, "[0-9]"))


def _word_warning(parsed: Parsed[Numbers], evidence: NumberEvidence, grid: Grid) -> Warnings:
    """Of a few words that are frequent enough to keep many different numbers text."""
    strays = evidence.strays
    if not strays.first or len(strays.shown) > _FEW_WORDS or strays.count > evidence.readable:
        return ()
    if any(map(str.isdigit, "".join(strays.shown))) or not _has_many_levels(parsed, _FEW_LEVELS):
        return ()
    shown = ", ".join(f'"{cell[:40]}"' for cell in strays.shown)
    place, count = place_of(strays.first, grid), strays.count
    cause = f'{place}: column "{parsed.name}" was read as text, since among its numbers {count:,} cells are {shown}.'
    return (QueryForestWarning(cause, Remedy("To read those as missing, give {}.", as_kind(parsed.name, "numeric"))),)


def _has_many_levels(parsed: Parsed[Numbers], few: int) -> bool:
    levels: set[str] = set()
    for cells, numbers in parsed:
        levels.update(cells.filter(numbers.readable).unique().head(few + 1))
        if len(levels) > few:
            return True
    return False


def _numbers(draft: NumberDraft, file_marks: set[str], grid: Grid, given: str | None) -> Verdict:
    name, evidence = draft.parsed.name, draft.evidence
    mark, warning = _mark(name, evidence, file_marks, grid, given)
    dtype = pl.Int64() if mark in evidence.whole_under else pl.Float64()
    decision = typed_decision(dtype) + (", with a decimal comma" if mark == "," and dtype.is_float() else "")
    open_mark = evidence.ambiguous and len(evidence.marks) != 1
    change = Option("decimal", "," if mark == "." else ".") if open_mark else as_kind(name, "nominal")
    warnings = warning + stray_warning(name, evidence.strays, "number", grid)
    if len(evidence.currencies) > 1:
        signs = ", ".join(sorted(evidence.currencies))
        mixed = f'{grid.file}: column "{name}" mixes currencies ({signs}), which were not converted.'
        warnings += (QueryForestWarning(mixed),)
    recipe = draft.parsed.recipe(dtype, lambda numbers: numbers.floats(mark))
    written = (evidence.marks or evidence.ambiguous) and name not in grid.pointed
    return Verdict(recipe, Note(decision, change, draft.unit), warnings, mark if written else None)


def _earlier_mark(name: str, earlier: Reading, grid: Grid) -> str | None:
    """A program that saves a file with another separator also changes its decimal mark."""
    mark, resaved = earlier.decimal_of(name), len(grid.types) > 1 and earlier.separator not in (None, grid.separator)
    return None if resaved and (grid.separator, mark) in ((",", ","), (";", ".")) else mark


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
    both, start = read_numbers(pl.Series([spot.cell])), f'{place_of(spot, grid)}: "{spot.cell}" in column "{name}"'
    if mark is None:
        raise TableError(
            f"{start} is {both.point[0]:.10g} with a decimal point and {both.comma[0]:.10g} with a decimal comma.",
            give_one("decimal", MARKS),
        )
    if grouped:
        cause = f"{start} was read as {both.point[0]:.10g}, but the column looks as if its points mark thousands."
        return mark, (QueryForestWarning(cause, Remedy("If they do, give {}.", Option("decimal", ","))),)
    cause = f"{start} was read as {both.comma[0]:.10g}, since other columns have a decimal comma."
    return mark, (QueryForestWarning(cause, Remedy("If that is wrong, give {}.", Option("decimal", "."))),)


def _file_mark(cell: str, marks: set[str], separator: str | None) -> str | None:
    """What the rest of the file says about a column in which only cells like `1.234` or `1,234` occur."""
    if marks == {","} and separator != ",":
        return ","
    if "." in cell and "," not in marks and (marks or separator != ";"):
        return "."
    return None
