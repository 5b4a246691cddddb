"""Whether the lines of a lab's export all measure one thing, in one unit."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from queryforest.errors import LabelError, Option, QueryForestWarning, Remedy
from queryforest.reading.units import as_unit, split_unit
from queryforest.wording import folded, listed

_QUANTITY = re.compile(r"(analyte|analysis|assay|determinand|measurand|parameter|property|test)[ _]?(name)?")
_UNIT = r"(units?([ _]?of[ _]?measure(ment)?)?|uom|einheit|unit[eé]|unidad)"
_APART, _APART_IN_FEW, _FEW_IDS = 1.5, 10.0, 3  # ratios between the numbers of two things, which no replicates have
_SHOWN = 5
_GO_ON = Remedy("If they are all the same thing in the same unit, give {}.", Option("checked", True))


@dataclass(frozen=True)
class Divider:
    """A column that tells the lines of an id apart."""

    name: str
    values: list[str]
    choice: str  # the value that is most likely wanted
    unlike: bool  # Its values stand for different things, and not for replicates.

    @property
    def cause(self) -> str:
        values = listed([f'"{value:.60}"' for value in self.values], _SHOWN)
        return f'"{self.name}" tells the lines of an id apart: {values}.'

    @property
    def remedy(self) -> Remedy:
        return Remedy('"{}" can pick the lines to teach, as with {}.', self.name, _where(self.name, self.choice))

    def refusal(self, file: str, average: bool) -> LabelError:
        cause = f"{file} measures several things, which have no mean. {self.cause}"
        pick = Remedy("Pick one, as with {}.", _where(self.name, self.choice))
        return LabelError(cause, pick, *[_GO_ON] * average, "Nothing was saved.")

    def of_mean(self) -> list[QueryForestWarning]:
        """Numbers, dates and codes are how replicates are told apart, and need no word."""
        named = self.unlike or _are_words(self.values)
        return [QueryForestWarning(f"{self.cause} Their mean was taken.", self.remedy)] * named


def find_divider(
    others: pl.DataFrame, texts: pl.Series, rows: Mapping[int, int], labels: Mapping[str, Any], target: str
) -> Divider | None:
    """The best of the `others` columns. `texts` has each line's label as it is spelt, and `rows` each line's row."""
    sizes = Counter(row for row, _ in set(zip(rows.values(), texts.gather(list(rows)), strict=True)))
    places = [at for at, row in rows.items() if sizes[row] > 1]
    if not places:
        return None
    spelt, column = texts.gather(places), _unit_column(others, texts.name)
    numbers = [label if isinstance(label := labels.get(text), float) else None for text in spelt]
    units = others[column].gather(places) if column else [split_unit(text)[1] for text in spelt]
    lines = pl.DataFrame(
        {"row": [rows[at] for at in places], "number": numbers, "unit": units},
        {"row": pl.Int64, "number": pl.Float64, "unit": pl.String},
    )
    found = [_divider(each.name, lines.with_columns(value=each.gather(places)), target) for each in others]
    return max(
        filter(None, found),
        key=lambda each: (each.unlike, each.name != column, _names_a_quantity(each.name), _are_words(each.values)),
        default=None,
    )


def unit_of_lines(others: pl.DataFrame, label_name: str, unit: str | None, file: str, checked: bool) -> str | None:
    """The one unit that a column of units gives, or else `unit`, which is written after the numbers."""
    if (name := _unit_column(others, label_name)) is None:
        return unit
    cells = others[name].drop_nulls().unique(maintain_order=True)
    units = list(dict.fromkeys([*(as_unit(cell) or cell for cell in cells), *filter(None, [unit])]))
    if len(units) > 1 and not checked:
        cause = f'The numbers in {file} are in different units, by its column "{name}": {listed(units, _SHOWN)}.'
        pick = Remedy("Convert them to one, or pick lines, as with {}.", _where(name, cells[0]))
        raise LabelError(cause, pick, _GO_ON, "Nothing was saved.")
    return units[0]


def of_mixed_lines(others: pl.DataFrame) -> list[QueryForestWarning]:
    """A warning if a column names several analytes, though no id has two."""
    for each in others:
        values = each.drop_nulls().unique(maintain_order=True).to_list() if _names_a_quantity(each.name) else []
        if len(values) > 1 and _are_words(values):
            cause = f'Lines with different values of "{each.name}" are all taken as labels: {listed(values, _SHOWN)}.'
            return [QueryForestWarning(cause, Remedy("To pick one, give {}.", _where(each.name, values[0])))]
    return []


def _divider(name: str, lines: pl.DataFrame, target: str) -> Divider | None:
    lines = lines.drop_nulls("value").filter(pl.col("value").n_unique().over("row") > 1)
    size, ids = pl.col("number").abs(), lines["row"].n_unique()
    levels = lines.group_by("value", maintain_order=True).agg(
        low=size.min(), high=size.max(), unit=pl.col("unit").first(), units=pl.col("unit").n_unique()
    )
    values = levels["value"].to_list()
    named = _names_a_quantity(name) and _are_words(values)
    if not ids or (ids > 1 and len(values) == len(lines) and not named):  # Each line has its own, as of a time.
        return None
    low, high = levels.select(pl.col("low").max(), pl.col("high").min()).row(0)
    apart = low is not None and high > 0 and low > high * (_APART if ids >= _FEW_IDS else _APART_IN_FEW)
    units = {as_unit(each) or each for each in levels["unit"].drop_nulls()}
    by_unit = len(units) > 1 and levels["units"].max() == 1
    choice = next((each for each in values if folded(target) in folded(each)), values[0])
    return Divider(name, values, choice, named or by_unit or (apart and 2 * len(values) <= max(len(lines), 4)))


def _unit_column(others: pl.DataFrame, label_name: str) -> str | None:
    """A hospital has units too, so some cell must be one of measurement, and more than a capital letter."""
    pattern = re.compile(rf"(({re.escape(label_name)}|result|value)[ _.]?)?{_UNIT}", re.IGNORECASE)
    for each in others:
        cells = each.drop_nulls().unique() if pattern.fullmatch(each.name) else ()
        if any(as_unit(cell) and not re.fullmatch(r"[A-Z]\d?", cell) for cell in cells):
            return each.name
    return None


def _names_a_quantity(name: str) -> bool:
    return bool(_QUANTITY.fullmatch(name.casefold()))


def _are_words(values: Collection[str]) -> bool:
    """Unlike `1` and `2`, `A` and `B`, or `run 1` and `run 2`."""
    stems = {re.sub(r"[\W\d]", "", value) for value in values}
    return len(stems) > 1 and max(map(len, stems)) > 1


def _where(name: str, value: str) -> Option:
    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace('"', '""')) if re.search(r"""[=<>!"'`]|\bcontains\b""", text) else text

    return Option("where", [f"{quoted(name)}={quoted(value)}"])
