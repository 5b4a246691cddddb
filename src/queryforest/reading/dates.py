"""Dates as people and spreadsheets spell them."""

import re
from datetime import datetime

import polars as pl

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_MONTH = "|".join(_MONTHS)
_GAP = r"(?:st|nd|rd|th)?(?:[-/]|[.,]? +|\.)"
_DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    rf"(?P<first>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})(?P<gap>{_GAP})(?P<second>[0-9]{{1,2}}|{_MONTH}){_GAP}"
    r"(?P<third>[0-9]{4}|[0-9]{1,2})"
    r"(?:(?:T|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<seconds>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)?"
    r"\s*(?P<half>[ap]m)? *(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_SHAPE = re.compile(_DATE)
_CENTURY_PIVOT = 69  # as in POSIX: 68 is 2068, and 69 is 1969
_EXCEL_EPOCH = datetime(1899, 12, 30)


def resembles_date(cell: str) -> bool:
    """A cheap test that every date passes."""
    return _SHAPE.match(cell) is not None


def read_dates(cells: pl.Series, order: str | None = None) -> dict[str, pl.Series]:
    """The cells under each plausible order of day, month and year, null where a cell is no date under that order.

    A cell that shows its own order (`2024-01-31`, `31 Jan 2024`) has the same value under all. Zoned times become UTC.
    """
    parts = cells.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    short = (pl.col("first", "third").str.len_bytes() == 2) & pl.col("second").str.contains("^[0-9]{2}$")
    year_may_lead = parts.select((pl.all_horizontal(short) & (pl.col("gap") == "-")).any()).item()
    orders = ["dmy", "mdy", "ymd"] if year_may_lead or order == "ymd" else ["dmy", "mdy"]
    return parts.select((_day(each) + _time()).alias(each) for each in orders).to_dict()


def read_date_numbers(cells: pl.Series) -> pl.Series:
    """Spellings that are dates only if the user says so: `20240131`, `2024-01`, `2024` and Excel's day numbers."""
    cell = pl.col("cell")
    padded = cell.str.replace(r"^([0-9]{4})$", "${1}-01").str.replace(r"^([0-9]{4})-([0-9]{2})$", "${1}${2}01")
    compact = padded.str.extract(r"^([0-9]{8})$").str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    days = cell.str.extract(r"^([0-9]{5}(?:\.[0-9]+)?)$").cast(pl.Float64)
    serial = pl.lit(_EXCEL_EPOCH) + pl.duration(seconds=(days * 86_400).round().cast(pl.Int64))
    return cells.to_frame("cell").select(pl.coalesce(compact, serial)).to_series()


def has_times(moments: pl.Series) -> bool:
    """Whether any moment has a time of day."""
    return not (moments.cast(pl.Date).cast(moments.dtype) == moments).all()


def _day(order: str) -> pl.Expr:
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    first_named, second_named = first.is_in(list(_MONTHS)), second.is_in(list(_MONTHS))
    year_first = (first.str.contains("^[0-9]{4}$")) | (
        pl.lit(order == "ymd") & (third.str.len_bytes() <= 2) & ~first_named & ~second_named
    )
    month_first = ~year_first & (first_named | (pl.lit(order == "mdy") & ~second_named))
    year = pl.when(year_first).then(first).otherwise(third)
    month = pl.when(month_first).then(first).otherwise(second).replace(_MONTHS)
    day = pl.when(year_first).then(third).when(month_first).then(second).otherwise(first)
    century = pl.when(year.str.len_bytes() != 2).then(pl.lit("")).when(year < str(_CENTURY_PIVOT)).then(pl.lit("20"))
    iso = pl.concat_str(century.otherwise(pl.lit("19")), year, pl.lit("-"), month, pl.lit("-"), day)
    # Neither the version 1.2.10 nor the three numbers 12 11 10 are dates.
    version = (pl.col("gap") == ".") & (year.str.len_bytes() == 2) & (second.str.len_bytes() == 1)
    spaced = (pl.col("gap") == " ") & (year.str.len_bytes() == 2) & ~first_named & ~second_named
    valid = iso.str.contains(r"^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}$") & ~version & ~spaced
    return pl.when(valid).then(iso).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)


def _time() -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    zone = (60 * number("zone_hour") + number("zone_minute")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    time = pl.duration(hours=hour, minutes=number("minute") - zone, seconds=number("seconds"), microseconds=micros)
    return pl.when((number("hour") <= 24) & (number("minute") < 60) & (number("seconds") <= 60)).then(time)
