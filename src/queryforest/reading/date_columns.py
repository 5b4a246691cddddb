"""Whether a column of text holds dates, and in which order of day, month and year."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import polars as pl

from queryforest.errors import Option, QueryForestWarning, Remedy, TableError
from queryforest.reading.dates import read_date_numbers, read_dates, resembles_date
from queryforest.reading.evidence import DateEvidence
from queryforest.reading.grids import Grid
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.verdicts import (
    Note,
    Parsed,
    Verdict,
    are_few,
    as_kind,
    give_one,
    place_of,
    require_some,
    stray_warning,
    text_verdict,
)

_YEARS_AHEAD = 10  # A later date with a two-digit year may well be of the last century.


@dataclass(frozen=True)
class DateDraft:
    """A date column whose order is still open."""

    parsed: Parsed[dict[str, pl.Series]]
    evidence: DateEvidence
    year_may_lead: bool = False  # though it is read as if it did not


def draft_dates(name: str, grid: Grid, options: ReadOptions) -> Verdict | DateDraft:
    """A verdict if the column proves to be text, or is empty."""
    forced, expected = name in options.kinds, options.date_order or options.earlier.date_order_of(name)
    last_year = options.last_year or options.earlier.last_year

    def drafted(lead: str | None) -> DateDraft:
        parsed, evidence = Parsed(name, grid, partial(_date_readings, lead, last_year, forced)), DateEvidence()
        for block, (filled, readings) in enumerate(parsed):
            evidence.add(block, filled, readings)
        return DateDraft(parsed, evidence)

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
    if not forced and not are_few(evidence.strays.count, evidence.readable):
        return text_verdict(name, grid)
    if not forced and 2 * seen.versions > seen.readable and (seen.strays.count or not expected):
        numbered_strays = any(map(resembles_date, seen.strays.shown))  # as is 1.0.3
        if numbered_strays or seen.fitting != ["dmy"]:
            note = Note("text, since cells such as 1.2.10 may be versions", as_kind(name, "date"))
            return replace(text_verdict(name, grid), note=note)
    require_some(name, evidence, "date", grid)
    return draft


def finish_dates(drafts: Mapping[str, DateDraft], grid: Grid, options: ReadOptions) -> dict[str, Verdict]:
    """An earlier file's orders count only if no column of this one contradicts them."""
    earlier, last_year = options.earlier, options.last_year or options.earlier.last_year
    alike = all(earlier.date_order_of(name) in (None, *_orders(each.evidence)) for name, each in drafts.items())
    return {
        name: _dates(draft, grid, options.date_order or (earlier.date_order_of(name) if alike else None), last_year)
        for name, draft in drafts.items()
    }


def _by_place_of_year(last: DateDraft, anywhere: DateDraft, forced: bool) -> DateDraft:
    """Most dates like `31/01/24` fit a leading year too. That counts only if it brings them closer together."""
    evidence = anywhere.evidence
    usual = [order for order, strays in last.evidence.strays_under.items() if are_few(strays.count, evidence.readable)]
    if "ymd" not in evidence.fitting or (usual and not evidence.first_difference([*usual, "ymd"])):
        return last
    closer = min(map(evidence.spread, usual), default=float("inf")) / evidence.spread("ymd")
    if closer <= 1:
        return last
    return replace(last, year_may_lead=True) if usual and (forced or closer <= 2) else anywhere


def _dates(draft: DateDraft, grid: Grid, given: str | None, last_year: int | None) -> Verdict:
    parsed, evidence, name = draft.parsed, draft.evidence, draft.parsed.name
    order = _date_order(name, evidence, grid, given)
    decision = "dates and times" if order in evidence.timed else "dates"
    if evidence.first_difference(["dmy", "mdy"]):
        decision += {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first"}[order]
    recipe = parsed.recipe(pl.Datetime("us") if order in evidence.timed else pl.Date(), lambda each: each[order])
    warning = stray_warning(name, evidence.strays_under[order], "date", grid)
    if spot := evidence.short_year:
        start, latest = f'{place_of(spot, grid)}: in column "{name}"', max(evidence.years[order], default=0)
        if draft.year_may_lead:
            cause = f'{start} the year was taken to come last, but the dates fit it first too ("{spot.cell}").'
            warning += (QueryForestWarning(cause, give_one("date_order", [order, "ymd"])),)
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
    place = place_of(spot, grid)
    raise TableError(f'{place}: in column "{name}" {cause} ("{spot.cell}").', give_one("date_order", orders))
