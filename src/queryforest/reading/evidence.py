"""What a column's text shows of numbers or dates. It adds up over blocks to the same, wherever those end."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import polars as pl

from queryforest.reading.dates import SHORT_YEAR, VERSION, has_times
from queryforest.reading.numbers import Numbers, could_be_codes, has_codes
from queryforest.reading.units import CURRENCY, as_currency

_SHOWN = 5


class Spot(NamedTuple):
    """A cell. Spots sort as they lie in the file."""

    block: int
    row: int
    cell: str


def first_spot(block: int, cells: pl.Series, rows: pl.Series) -> Spot | None:
    found = rows.arg_true()
    return Spot(block, found[0], cells[found[0]]) if len(found) else None


@dataclass
class Strays:
    """The filled cells that cannot be read."""

    count: int = 0
    first: Spot | None = None
    shown: list[str] = field(default_factory=list)

    def add(self, block: int, filled: pl.Series, readable: pl.Series) -> None:
        stray = filled.is_not_null() & ~readable
        if count := int(stray.sum()):
            self.count, self.first = self.count + count, self.first or first_spot(block, filled, stray)
            more = filled.filter(stray).unique(maintain_order=True).head(_SHOWN)
            self.shown = list(dict.fromkeys([*self.shown, *more]))[:_SHOWN]


@dataclass
class NumberEvidence:
    readable: int = 0
    strays: Strays = field(default_factory=Strays)
    marks: set[str] = field(default_factory=set)  # the decimal marks that some cell proves
    whole_under: set[str] = field(default_factory=lambda: {".", ","})
    ambiguous: Spot | None = None
    currencies: set[str] = field(default_factory=set)
    has_codes: bool = False
    could_be_codes: bool = True
    bare: bool = False  # Until a mark is proven: whether there is a cell like 300, and one like 1.200.
    padded: bool = False

    @property
    def looks_grouped(self) -> bool:
        """What writes a fraction as `1.200` would write `300.000` too."""
        return self.bare and self.padded

    def add(self, block: int, filled: pl.Series, numbers: Numbers) -> None:
        readable = numbers.readable
        self.readable += int(readable.sum())
        self.strays.add(block, filled, readable)
        self.marks |= numbers.marks
        self.whole_under = set(filter(numbers.are_whole, self.whole_under))
        self.ambiguous = self.ambiguous or first_spot(block, filled, numbers.ambiguous)
        if not self.marks:
            self.bare = self.bare or numbers.spelled.str.contains(r"^-?[1-9][0-9]{0,2}$").any()
            self.padded = self.padded or numbers.spelled.filter(numbers.ambiguous).str.ends_with("0").any()
        signs = filled.filter(readable & (filled != numbers.spelled)).str.replace_all(r"[0-9][0-9.,]*", "0").unique()
        for found in signs.str.replace_all("\u00a0", " ").str.extract_groups(CURRENCY).struct.unnest():
            self.currencies.update(map(as_currency, found.drop_nulls()))
        self.could_be_codes = self.could_be_codes and could_be_codes(filled.filter(readable))
        self.has_codes = self.could_be_codes and (self.has_codes or has_codes(filled.filter(readable)))


@dataclass
class DateEvidence:
    """Most of it is by the order of day, month and year."""

    readable: int = 0  # under some order
    strays: Strays = field(default_factory=Strays)  # under every order
    blocks: Counter[str] = field(default_factory=Counter)  # in which an order is plausible
    strays_under: dict[str, Strays] = field(default_factory=dict)
    timed: set[str] = field(default_factory=set)
    differences: dict[frozenset[str], Spot] = field(default_factory=dict)  # the first, for each two orders
    years: dict[str, set[int]] = field(default_factory=dict)
    within_months: set[str] = field(default_factory=set)  # Some day is neither the first nor the last of its month.
    short_year: Spot | None = None  # the first with two digits
    versions: int = 0  # cells like 1.2.10

    def add(self, block: int, filled: pl.Series, readings: dict[str, pl.Series]) -> None:
        readable = pl.DataFrame(readings).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        self.readable += int(readable.sum())
        self.strays.add(block, filled, readable)
        self.blocks.update(readings.keys())
        for order, moments in readings.items():
            self.strays_under.setdefault(order, Strays()).add(block, filled, moments.is_not_null())
            if has_times(moments):
                self.timed.add(order)
        if spot := first_spot(block, filled, readable & filled.str.contains(SHORT_YEAR)):
            self.short_year = self.short_year or spot
            self.versions += int(filled.str.contains(VERSION).sum())
            for order, moments in readings.items():
                days = moments.filter(filled.str.contains(SHORT_YEAR)).drop_nulls().dt.date().unique()
                self.years.setdefault(order, set()).update(days.dt.year().unique())
                if ((days.dt.day() > 1) & (days != days.dt.month_end())).any():
                    self.within_months.add(order)
        for one, other in combinations(readings, 2):
            if spot := first_spot(block, filled, readings[one].ne_missing(readings[other])):
                self.differences.setdefault(frozenset((one, other)), spot)

    @property
    def fitting(self) -> list[str]:
        """The orders that read every date."""
        return [order for order, strays in self.strays_under.items() if strays.count == self.strays.count]

    def spread(self, order: str) -> float:
        """Days taken for years scatter over decades. It is least if all dates begin or end a month."""
        years = self.years.get(order) or {0, 1000}
        return (max(years) - min(years) + 1) / (1 if order in self.within_months else 1000)

    def first_difference(self, orders: list[str]) -> Spot | None:
        return min((spot for pair, spot in self.differences.items() if pair <= set(orders)), default=None)
