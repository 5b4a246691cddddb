"""Dates as people and spreadsheets spell them."""

import re
from datetime import datetime

import polars as pl

_MONTH_NAMES = (  # in English, German, French, Spanish, Italian, Portuguese and Dutch
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    spelling: str(number)
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"
}
_MONTH = "[a-zäçéû]{3,10}"
_GAP = r"(?:st|nd|rd|th|er)?(?:\.?[-/]| de |[.,]? +|\.)"
_DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    rf"(?P<first>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})(?P<gap>{_GAP})(?P<second>[0-9]{{1,2}}|{_MONTH}){_GAP}"
    r"(?P<third>[0-9]{4}|[0-9]{1,2})"
    r"(?:(?:T|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<seconds>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)?"
    r"\s*(?P<half>[ap]m)? *(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_SHAPE = re.compile(_DATE)
SHORT_YEAR = r"^(?:[^0-9]*[0-9]{1,2}[^0-9:]+){1,2}[0-9]{1,2}(?:$|[^0-9:]+[0-9]{1,2}:)"
VERSION = r"^[0-9]{1,2}\.[0-9]\.[0-9]{1,2}$"
_LAST_YEAR = 2068  # that two digits stand for, as in POSIX
_EXCEL_EPOCH = datetime(1899, 12, 30)


def resembles_date(cell: str) -> bool:
    """A cheap test that every date passes."""
    found = _SHAPE.match(cell)
    return found is not None and all(
        part.isdigit() or part.lower() in _MONTHS for part in found.group("first", "second")
    )


def read_dates(cells: pl.Series, order: str | None = None, last_year: int | None = None) -> dict[str, pl.Series]:
    """The cells under each plausible order of day, month and year, null where a cell is no date under that order.

    A cell that shows its own order (`2024-01-31`, `31 Jan 2024`) has the same value under all. Zoned times become UTC.
    """
    parts = cells.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()
    short = (pl.col("first", "third").str.len_bytes() == 2) & pl.col("second").str.contains("^[0-9]{2}$")
    year_may_lead = parts.select((pl.all_horizontal(short) & (pl.col("gap") == "-")).any()).item()
    orders = ["dmy", "mdy", "ymd"] if year_may_lead or order == "ymd" else ["dmy", "mdy"]
    return parts.select((_day(each, last_year or _LAST_YEAR) + _time()).alias(each) for each in orders).to_dict()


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


def _day(order: str, last_year: int) -> pl.Expr:
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    first_named, second_named = first.is_in(list(_MONTHS)), second.is_in(list(_MONTHS))
    year_first = (first.str.contains("^[0-9]{4}$")) | (
        pl.lit(order == "ymd") & (third.str.len_bytes() <= 2) & ~first_named & ~second_named
    )
    month_first = ~year_first & (first_named | (pl.lit(order == "mdy") & ~second_named))
    year = pl.when(year_first).then(first).otherwise(third)
    month = pl.when(month_first).then(first).otherwise(second).replace(_MONTHS)
    day = pl.when(year_first).then(third).when(month_first).then(second).otherwise(first)
    in_full = (last_year - (last_year - year.cast(pl.Int32, strict=False)) % 100).cast(pl.String)
    iso = pl.concat_str(pl.when(year.str.len_bytes() == 2).then(in_full).otherwise(year), month, day, separator="-")
    # The three numbers 12 11 10 are no date.
    spaced = (pl.col("gap") == " ") & (year.str.len_bytes() == 2) & ~first_named & ~second_named
    valid = iso.str.contains(r"^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}$") & ~spaced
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
