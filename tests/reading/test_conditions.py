from datetime import datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import queryforest as qf
from queryforest.reading.conditions import read_condition
from queryforest.reading.opening import read_rows
from queryforest.table.coding.comparisons import rows_meeting
from queryforest.table.coding.inference import learn_schema
from queryforest.table.comparison import any_of_all

FRAME = pd.DataFrame(
    {
        "amount": [5.0, 1000.0, 1000.5, np.nan, 2500.0, -3.0],
        "Home country": ["DE", "Trinidad and Tobago", "de ", None, "FR", "a=b"],
        "profit and loss (EUR)": [1, 2, 3, 4, 5, 1],
        "age>65": ["yes", "no", "no", "yes", "no", "no"],
        "size": ["large (XL)", "small", '5" nail', "O'Neil", "small", "large (XL)"],
        "seen": pd.to_datetime(
            ["2024-01-31 00:30", "2024-01-31 23:30", "2024-02-01 00:00", None, *["2024-01-30 12:00"] * 2]
        ),
    }
)


def rows(text, frame=FRAME):
    table = read_rows(frame)
    condition = read_condition(text, table, learn_schema(table))
    return np.flatnonzero(any_of_all(condition.alternatives, lambda each: rows_meeting(each, table))).tolist()


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("amount > 1000", [2, 4]),
        ("amount>=1e3", [1, 2, 4]),
        ("AMOUNT == 1000,5", [2]),
        ("amount <> 1000", [0, 2, 3, 4, 5]),
        ("amount < -2", [5]),
        ("amount =", [3]),
        ("amount != ", [0, 1, 2, 4, 5]),
        ("amount = and size = O'Neil", [3]),
        ("home_country = de", [0, 2]),
        ("home country=", [3]),
        ("amount > 1000 and Home country != DE", [4]),
        ("Home country = Trinidad and Tobago", [1]),
        ("Home country = Trinidad and Tobago OR amount < 0", [1, 5]),
        ("Home country = a=b", [5]),
        ("`Home country` = 'FR' or size=\"small\" and amount < 2000", [1, 4]),
        ("(Home country = FR or size = small) and amount > 2000", [4]),
        ("((size = large (XL)) or amount > 2000)and(amount > 0)", [0, 4]),
        ("amount > 0 and profit and loss (EUR) <= 2", [0, 1]),
        ("age>65=yes", [0, 3]),
        ('size contains 5" N', [2]),
        ("size CONTAINS 'o''neil' or size contains \"(xl\"", [0, 3, 5]),
        ("size contains .*", []),
        ("seen = 2024-01-31", [0, 1]),
        ("seen > 31.01.2024", [2]),
        ("seen <= 2024-01-31 and seen >= 2024-01-31 12:00", [1]),
    ],
)
def test_a_condition_is_met_by_the_rows_that_it_describes(text, expected, form):
    assert rows(text, form(FRAME)) == expected


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_day_is_that_of_the_columns_time_zone(form):
    zoned = FRAME.assign(seen=FRAME.seen.dt.tz_localize("Asia/Tokyo"))
    assert rows("seen = 2024-01-31", form(zoned)) == [0, 1]
    assert rows(f"seen < {datetime(2024, 1, 30, 16).isoformat()}Z", form(zoned)) == [0, 4, 5]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_number_of_single_precision_is_the_one_that_it_prints_as(form):
    frame = form(pd.DataFrame({"x": np.float32([0.1, 0.2, 0.7])}))
    assert [rows(text, frame) for text in ("x=0.1", "x>0.1", "x<0.7", "x>=0.7")] == [[0], [1, 2], [0, 1], [2]]


def test_a_time_of_day_and_a_level_that_reads_like_a_condition():
    frame = pl.DataFrame({"t": [time(9), time(10), time(11, 30)], "s": ["R&D or s=1", "R&D", "1"]})
    assert [rows(text, frame) for text in ("t=10:00:00", "t>10:00", "s=R&D or s=1")] == [[1], [2], [0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("amount > 1 and home contry = DE", r'character 16: .*no column "home contry". Did you mean "Home country"'),
        ("amount > lots", r'character 10: "lots" is no clear value'),
        ("amount > nan", "no clear value"),
        ("amount > 1 and", "no clear value"),
        ("1 < amount < 5", 'no column "1"'),
        ("size > small", "neither numbers nor dates"),
        ("size contains", "needs a text"),
        ("(amount > 1", r'character 12: "\)" is expected'),
        ("(amount > 1) size = small", '"and" or "or" is expected'),
        ("", "COLUMN=VALUE"),
        ("__import__('os').getcwd() == 1", "no column"),
        ("(" * 5000, "brackets are open"),
        (" and ".join(["(amount > 1 or amount < 0)"] * 40), "alternatives"),
        ("amount > 1 or " * 1000, "limit is 10,000"),
        (len, "is a text"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "function",
)
def test_a_bad_condition_names_the_place_and_the_cause(text, message):
    with pytest.raises(qf.QueryForestError, match=message):
        rows(text)
