"""Times of day and lengths of time, as a clock spells them: `08:30:00`, `52:35`."""

import polars as pl

DAY = 86_400  # seconds
_CLOCK = r"^(?P<sign>-?)(?P<hours>[0-9]{1,9}):(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?$"


def clock_seconds(cells: pl.Series) -> pl.Series:
    """Null where a cell is spelled in another way."""
    hours, minutes, seconds = (pl.col(name).cast(pl.Float64) for name in ("hours", "minutes", "seconds"))
    total = (3600 * hours + 60 * minutes + seconds.fill_null(0)) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return cells.str.extract_groups(_CLOCK).struct.unnest().select(total.alias(cells.name)).to_series()


def clock_texts(seconds: pl.Series) -> pl.Series:
    """To the millisecond, as a spreadsheet keeps them."""
    millis = (pl.first().abs() * 1000).round().cast(pl.Int64, strict=False)
    parts = [(part.cast(pl.String).str.zfill(2)) for part in (millis // 3_600_000, millis // 60_000 % 60)]
    rest = (millis % 60_000).cast(pl.String).str.zfill(5).str.replace(r"^(..)(...)$", "${1}.${2}")
    sign = pl.when(pl.first() < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    return seconds.to_frame().select(pl.format("{}{}:{}:{}", sign, *parts, rest.str.strip_suffix(".000"))).to_series()


def times_of_day(seconds: pl.Series) -> pl.Series:
    return ((seconds.cast(pl.Float64) * 1e6).round().cast(pl.Int64) * 1000).cast(pl.Time)
