from datetime import UTC, datetime, timedelta, timezone

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from queryforest.reading.dates import read_dates, resembles_date

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
moments = st.lists(st.datetimes(datetime(1969, 1, 1), datetime(2068, 12, 31)), min_size=1, max_size=8)
FORMATS = {
    "dmy": ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y %H:%M", "%A, %B %d, %Y"],
    "mdy": ["%m/%d/%Y %I:%M:%S %p", "%m-%d-%y", "%Y/%m/%d %H:%M:%S.%f"],
    "ymd": ["%y/%m/%d"],
}


@quick
@given(moments, st.sampled_from([(order, spec) for order, specs in FORMATS.items() for spec in specs]))
def test_dates_are_read_as_the_standard_library_reads_them(values, spelling):
    order, spec = spelling
    cells = [value.strftime(spec) for value in values]
    assert all(map(resembles_date, cells))
    assert read_dates(pl.Series(cells), order)[order].to_list() == [datetime.strptime(cell, spec) for cell in cells]


@quick
@given(moments, st.integers(-720, 840))
def test_zoned_times_become_utc(values, minutes):
    zoned = [value.replace(tzinfo=timezone(timedelta(minutes=minutes))) for value in values]
    read = read_dates(pl.Series([value.isoformat() for value in zoned]))["dmy"]
    assert read.to_list() == [value.astimezone(UTC).replace(tzinfo=None) for value in zoned]


def test_days_and_times_that_do_not_exist_are_no_dates():
    assert read_dates(pl.Series(["2023-02-29", "2024-13-01", "2024-01-01 25:00", "Jan Feb 2024"]))["dmy"].count() == 0
