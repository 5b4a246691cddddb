"""Whether the cells that came back are those of the stored rows, allowing for what a spreadsheet does to them."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.project.state import State
from queryforest.reading.dates import read_dates, resembles_date
from queryforest.reading.numbers import read_numbers, resembles_number
from queryforest.table.values import MISSING, level_key
from queryforest.table.writing import restored

Flags = NDArray[np.bool_]
CUT_SHORT = " [cut short]"  # ends a text that a sheet's cell could not hold
_NOT_PLAIN = re.compile(r"_x[0-9a-f]{4}_|[^a-z0-9]")
_GARBLED = re.compile(r"[?\ufffd\x00-\x1f\x80-\xff]|_x[0-9A-F]{4}_")


def cross_check(state: State, cells: pl.DataFrame, rows: dict[int, int]) -> tuple[dict[int, str], dict[int, str]]:
    """The lines whose cells are not those of the row that they name, and those in which one cell was merely edited."""
    if not (cells.width and rows):
        return {}, {}
    places = list(rows)
    given, stored = cells[places], state.table.frame(cells.columns, list(rows.values()))
    same, differs = compare(given, stored)
    by_column, by_line = differs.sum(axis=0), differs.sum(axis=1)
    moved = (by_column >= 3) & (4 * by_column >= by_column + same.sum(axis=0))
    strange = (by_line >= 2) | ~same.any(axis=1) | differs[:, moved].any(axis=1)
    strangers: dict[int, str] = {}
    edits: dict[int, str] = {}
    for line in by_line.nonzero()[0].tolist():
        column = int(differs[line].argmax())
        (strangers if strange[line] else edits)[places[line]] = (
            f'"{cells.columns[column]}" is "{given[line, column]:.40}" here, '
            f'and "{"" if stored[line, column] is None else stored[line, column]!s:.40}" in the project\'s row'
        )
    return {at: f"{how}." for at, how in strangers.items()}, edits


def compare(given: pl.DataFrame, stored: pl.DataFrame) -> tuple[Flags, Flags]:
    """Which cells agree, and which differ. A cell that is empty, or changed beyond recognition, does neither."""
    verdicts = pl.DataFrame([_agree(*pair).alias(pair[0].name) for pair in zip(given, stored, strict=True)])
    return verdicts.fill_null(False).to_numpy(), ~verdicts.fill_null(True).to_numpy()


def _agree(given: pl.Series, stored: pl.Series) -> pl.Series:
    if stored.dtype.is_numeric():
        return _numbers_agree(given, stored.cast(pl.Float64))
    if stored.dtype in (pl.Date, pl.Datetime):
        days = stored.cast(pl.Date)
        slack = 1 if getattr(stored.dtype, "time_zone", None) else 0
        latest = days.dt.year().max()  # A spreadsheet may save 1945 as 45.
        readings = (
            *read_dates(given, "ymd").values(),
            *(read_dates(given, "ymd", latest).values() if isinstance(latest, int) else ()),
        )
        gaps = [(each.cast(pl.Date).cast(pl.Int32) - days.cast(pl.Int32)).abs() for each in readings]
        return _either([gap <= slack for gap in gaps])
    if stored.dtype == pl.Boolean:
        return given.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None) == stored
    if stored.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.repeat(None, len(given), dtype=pl.Boolean, eager=True)
    texts = stored.cast(pl.String)
    verdicts = (given == texts).rechunk()
    if len(rest := (given.is_not_null() & given.ne_missing(texts)).arg_true()):
        given, texts = given.gather(rest), texts.gather(rest)
        numbers = read_numbers(texts)
        as_numbers = _either([_numbers_agree(given, numbers.point), _numbers_agree(given, numbers.comma)])
        as_texts = [_texts_agree(cell, text or "") for cell, text in zip(given, texts, strict=True)]
        verdicts = verdicts.scatter(rest, as_numbers.fill_null(pl.Series(as_texts, dtype=pl.Boolean)))
    return verdicts


def _numbers_agree(given: pl.Series, stored: pl.Series) -> pl.Series:
    """To the last digit shown, since a spreadsheet saves a number as it displays it."""
    numbers = read_numbers(given)
    places = numbers.spelled.str.extract(r"[.,]([0-9]+)(?:[eE]|$)").str.len_bytes().fill_null(0).cast(pl.Int64)
    power = numbers.spelled.str.extract(r"[eE]([+-]?[0-9]{1,3})$").cast(pl.Int64).fill_null(0)
    slack = 0.51 * 10.0 ** (power - places).cast(pl.Float64) + 1e-6 * stored.abs() * (stored != stored.floor())
    slack = slack + 1e-14 * stored.abs()
    return _either([(each == stored) | ((each - stored).abs() <= slack) for each in (numbers.point, numbers.comma)])


def _texts_agree(given: str, stored: str) -> bool | None:
    ours, theirs = (" ".join(level_key(restored(text)).split()) for text in (stored, given))
    if ours == theirs or (theirs.endswith(CUT_SHORT) and ours.startswith(theirs.removesuffix(CUT_SHORT))):
        return True
    converted = (resembles_date(given) or resembles_number(given) or len(given) < 9) and not stored.isalpha()
    if theirs in MISSING or (converted and re.search(r"\d[-/:. ]|[-/:. ]\d", given) and re.search(r"\d", stored)):
        return None  # such as 1-2, which became 2-Jan
    if _GARBLED.search(given + stored) and _NOT_PLAIN.sub("", given.lower()) == _NOT_PLAIN.sub("", stored.lower()):
        return None  # saved in another encoding
    return False


def _either(verdicts: list[pl.Series]) -> pl.Series:
    """True if one is, and null if all are."""
    return pl.DataFrame({str(at): each for at, each in enumerate(verdicts)}).max_horizontal().cast(pl.Boolean)
