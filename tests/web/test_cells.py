from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

N = 400


def test_cells_of_each_kind_keep_their_spelling_and_find_their_place(api_of):
    values = np.random.default_rng(0).exponential(size=N)
    table = pl.DataFrame(
        {
            "id": [2**60 + row for row in range(N)],
            "wait": values,
            "gappy": [None if row % 4 == 0 else row % 3 for row in range(N)],
            "day": [date(2024, 1, 1) + timedelta(row % 101) for row in range(N)],
            "level": ["<b>rare</b>" if row < 4 else "common" for row in range(N)],
            "vast": [[-1e308, 1e308, 0.0, float("inf")][row % 4] for row in range(N)],
            "empty": pl.Series([None] * N, dtype=pl.String),
        }
    )
    api = api_of(table, id_column="id")
    columns = {each["name"]: each for each in api.ok("columns")["columns"]}
    assert (columns["gappy"]["gaps"], columns["gappy"]["bars"]) == (0.25, [1, 1, 1])
    assert (columns["day"]["low"], columns["day"]["high"]) == ("2024-01-01", "2024-04-10")
    assert (columns["empty"]["input"], columns["empty"]["gaps"]) == (False, 1)
    for row in (0, 1, 3, 50, 399):
        shown = api.ok(f"rows/{row}")
        cells = dict(zip(columns, shown["cells"], strict=True))
        assert shown["id"] == str(2**60 + row)
        assert float(cells["wait"]["text"]) == values[row]
        assert cells["wait"]["below"] == pytest.approx((values < values[row]).mean(), abs=0.02)
        assert cells["gappy"]["text"] == (None if row % 4 == 0 else str(row % 3))
        assert cells["day"]["text"] == table["day"][row].isoformat()
        assert cells["day"]["at"] == pytest.approx(row % 101 / 100)
        assert (cells["level"]["text"], cells["level"]["share"]) == (table["level"][row], 0.01 if row < 4 else 0.99)
        assert cells["vast"]["at"] is None or 0 <= cells["vast"]["at"] <= 1


def test_text_is_shown_whole_and_a_vector_by_its_start(api_of):
    notes = [f"<b>Parcel</b> {row} came\nvery late" if row else None for row in range(40)]
    vectors = [f"[{row}, 0.5, 0.25, 1, 2]" for row in range(40)]
    api = api_of(pl.DataFrame({"note": notes, "place": vectors, "unused": vectors}), ignore=["unused"])
    columns = [(each["kind"], each["input"], each["gaps"]) for each in api.ok("columns")["columns"]]
    assert columns == [("text", True, 0.025), ("vector", True, 0), ("vector", False, 0)]
    assert [cell["text"] for cell in api.ok("rows/7")["cells"]] == [notes[7], *["[7, 0.5, 0.25, ... 5 numbers]"] * 2]


@pytest.mark.filterwarnings("ignore::queryforest.errors.QueryForestWarning")
def test_cells_of_rare_types_are_shown(api_of):
    table = pl.DataFrame({"words": [["a", "b"], []] * 20, "bytes": [b"\xff", b"a"] * 20, "far": [0, 2**31 - 1] * 20})
    api = api_of(table.with_columns(pl.col("far").cast(pl.Date), span=pl.duration(hours=pl.int_range(40))))
    assert [each["input"] for each in api.ok("columns")["columns"]] == [False, True, True, True]
    assert [each["text"] for each in api.ok("rows/0")["cells"]] == ["['a', 'b']", "\\xff", "1970-01-01", "0:00:00"]
    assert api.ok("rows/1")["cells"][2]["text"] is None
