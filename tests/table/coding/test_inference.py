from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from queryforest.errors import QueryForestError, QueryForestWarning, TableError
from queryforest.table.coding import inference
from queryforest.table.coding.coder import code_table
from queryforest.table.coding.inference import learn_schema
from queryforest.table.wrapping import as_table

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)


def beside_another(cells):
    return as_table(pd.DataFrame({"a": cells, "other": np.arange(len(cells)) % 2}))


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", 50)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (RNG.normal(size=200), "numeric"),
        (np.arange(200.0), "numeric"),
        (RNG.choice(10**6, 200, replace=False), "numeric"),
        (np.arange(1, 15), "numeric"),
        (["1.5", "?", " 2e3", None], "numeric"),
        ([Decimal("1.5"), 2, pd.NA], "numeric"),
        (pd.to_timedelta([1, 2], "h"), "numeric"),
        ([date(2024, 1, 31), None, date(2024, 2, 1)], "date"),
        (["2024-01-31", "2024-02-01T10:00Z"], "date"),
        ([True, False, None], "nominal"),
        (["007", "12"], "nominal"),
        (["NA", "-", "None"], "nominal"),
        (pd.Categorical([1, 2, 3]), "nominal"),
        (["red", "green", "blue", "pink", "grey"], "nominal"),
        (["x", None], "nominal"),
        ([f"the parcel came {n} days late" for n in range(200)], "text"),
        ([None, None], "constant"),
        ([np.nan, np.nan], "constant"),
        (["Yes", "yes "], "constant"),
        ([0.0, -0.0], "constant"),
    ],
)
def test_a_columns_kind_follows_from_its_cells(cells, kind):
    schema = learn_schema(beside_another(cells))
    assert schema.columns[0].kind == kind
    assert len(schema.input_columns) == (1 if kind == "constant" else 2)


@pytest.mark.parametrize("sample_rows", [50, 1000])
@pytest.mark.parametrize(
    "cells",
    [
        np.arange(200),
        RNG.permutation(200) + 5000,
        RNG.permutation(250)[:200],
        np.arange(200) + 2**62,
        [str(n) for n in range(200)],
        [f"{n:05}" for n in range(200)],
        [f"user{n}@example.org" for n in range(200)],
    ],
)
def test_an_identifier_is_left_out_and_said_so(cells, sample_rows, monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", sample_rows)
    table = beside_another(cells)
    with pytest.warns(QueryForestWarning, match='"a".*kinds='):
        assert [each.name for each in learn_schema(table).inputs] == ["other"]
    assert len(learn_schema(table, kinds={"a": "nominal"}).inputs) == 2
    assert len(learn_schema(table, ignore=["a"]).inputs) == 1


def test_a_word_that_keeps_numbers_from_being_numeric_is_shown():
    table = beside_another([n / 4 for n in range(50)] * 2 + ["broken"])
    with pytest.warns(QueryForestWarning, match="nearly all numbers.*'broken'"):
        assert learn_schema(table).columns[0].kind == "nominal"
    assert learn_schema(table, ignore=["a"]).columns[0].kind == "nominal"


def test_every_column_of_an_array_is_an_input():
    schema = learn_schema(as_table([[n, 5, None, f"u{n}"] for n in range(100)]))
    assert schema.n_codes.tolist() == [101, 2, 1, 101]


@pytest.mark.parametrize(("usual", "rare"), [(0.0, 1.0), (np.nan, 1.0), ("a", "b"), (None, "b"), (None, "2.5")])
def test_a_column_that_varies_outside_the_sample_is_no_constant(small_sample, usual, rare):
    table = beside_another([usual] * 4321 + [rare] + [usual] * 678)
    schema = learn_schema(table)
    codes = code_table(schema, table)
    assert schema.inputs[0].name == "a"
    assert sorted(schema.inputs[0].counts)[-2:] == [0, 50]
    assert codes[0, 4321] != codes[0, 0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_level_that_the_sample_missed_is_other_and_no_gap(small_sample, frame):
    cells = ["a", "b"] * 2500
    assert not learn_schema(as_table(frame({"c": cells}))).inputs[0].has_other
    cells[4321] = "rare"
    table = as_table(frame({"c": cells}))
    assert code_table(learn_schema(table), table)[0, 4320:4322].tolist() == [1, 3]


def test_spellings_of_a_level_are_one_and_the_commonest_is_shown():
    learned = learn_schema(beside_another(["yes", "Yes", "YES ", "Yes", "no", " ", None])).inputs[0]
    assert (learned.levels, learned.counts.tolist()) == (("no", "Yes"), [2, 1, 4])


def test_of_30000_levels_the_frequent_stay_apart_in_one_byte():
    table = beside_another([f"r{n}" for n in range(30_000)] * 2 + [f"z{n}" for n in range(100)] * 20)
    schema = learn_schema(table)
    codes = code_table(schema, table)
    assert (codes.dtype, schema.n_codes[0], codes[0].min()) == (np.uint8, 256, 1)
    assert len(set(codes[0, -100:].tolist()) - {255}) == 100
    assert schema.inputs[0].counts.tolist() == np.bincount(codes[0]).tolist()


def test_the_order_of_rows_does_not_change_the_schema():
    frame = pd.DataFrame({"c": RNG.choice([f"v{n}" for n in range(400)], 2000), "x": RNG.normal(size=2000)})
    assert learn_schema(as_table(frame)) == learn_schema(as_table(frame[::-1]))


def test_exact_coding_ranks_every_value(small_sample):
    order = RNG.permutation(1000)
    table = as_table(order[:, None] / 7)
    codes = code_table(learn_schema(table, max_bins=None), table)
    assert (codes.dtype, codes[0].tolist()) == (np.uint32, (order + 1).tolist())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_lists_of_words_is_left_out(frame):
    table = as_table(frame({"a": [["x"], ["y"]], "b": [1, 2]}))
    with pytest.warns(UserWarning, match='lists or records: "a"'):
        assert learn_schema(table).input_columns == ["b"]
    with pytest.raises(TableError, match='"a" holds lists'):
        learn_schema(table, kinds={"a": "nominal"})
    assert learn_schema(table, ignore=["a"]).columns[0].ignored


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["othr"]}, '"othr". Did you mean "other"'),
        ({"kinds": {"Other": "nominal"}}, 'Did you mean "other"'),
        ({"kinds": {"a": "nominl"}}, 'Did you mean "nominal"'),
        ({"kinds": {"a": "numeric"}}, "holds 'x'"),
        ({"ignore": ["a", "other"]}, "no column to learn from"),
        ({"max_bins": 1}, "max_bins"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(QueryForestError, match=message):
        learn_schema(beside_another(["x", "y"]), **options)
