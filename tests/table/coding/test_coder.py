import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from queryforest.errors import TableError
from queryforest.reading.opening import read_rows
from queryforest.table.coding import inference
from queryforest.table.coding.coder import build_pool, code_blocks, code_table
from queryforest.table.coding.inference import learn_schema
from queryforest.table.wrapping import as_table


def learn_and_code(data):
    table = read_rows(data)
    schema = learn_schema(table)
    return schema, code_table(schema, table).tolist()


def recode(known, new, **options):
    schema = learn_schema(as_table(pd.DataFrame({"a": known})), **options)
    return code_table(schema, as_table(new if isinstance(new, pl.DataFrame) else pd.DataFrame({"a": new})))[0].tolist()


@pytest.fixture
def mixed():
    rng = np.random.default_rng(1)

    def some(values):
        return [None if rng.random() < 0.1 else values[i] for i in rng.integers(len(values), size=400)]

    return {
        "real": some([*rng.normal(size=900).round(5).tolist(), np.inf, -np.inf]),
        "count": some(range(9)),
        "word": some(["Yes", "yes", "no", "maybe"]),
        "flag": some([True, False]),
        "day": some([date(1965, 3, 1) + timedelta(400 * n) for n in range(20)]),
        "moment": some([datetime(2024, 1, 31, 9) + timedelta(seconds=n * 77.125) for n in range(20)]),
        "empty": [None] * 400,
    }


@pytest.mark.parametrize("sample_rows", [100, 1000])
def test_every_library_gives_the_same_schema_and_codes(mixed, tmp_path, monkeypatch, sample_rows):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", sample_rows)
    polars, arrow, pandas = pl.DataFrame(mixed), pa.table(mixed), pd.DataFrame(mixed)
    polars.write_csv(tmp_path / "rows.csv")
    forms = [
        pandas.astype(object),
        pandas.convert_dtypes(),
        pandas.astype({"word": "category", "moment": "M8[ns]", "day": "M8[s]"}),
        pandas.assign(moment=pandas.moment.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        arrow,
        pa.concat_tables([arrow[:33], arrow[33:]]),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        polars,
        polars.cast({"word": pl.Categorical, "moment": pl.Datetime("ms")}),
        polars.with_columns(pl.col("moment").dt.replace_time_zone("UTC").dt.convert_time_zone("America/Lima")),
        polars.cast({"word": pl.Categorical}).to_arrow(),
        polars.cast(pl.String),
        tmp_path / "rows.csv",
    ]
    expected = learn_and_code(pandas)
    assert [position for position, form in enumerate(forms) if learn_and_code(form) != expected] == []
    pd.testing.assert_frame_equal(pandas, pd.DataFrame(mixed))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_dates_durations_and_times_count_in_seconds(frame):
    cells = {"d": [date(1970, 1, 1), date(1970, 1, 3)], "s": [timedelta(0), timedelta(1)], "t": [time(0), time(2)]}
    assert [each.cuts.tolist() for each in learn_schema(as_table(frame(cells))).inputs] == [[86400], [43200], [3600]]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, ">f8", np.int8, np.uint64, object, str, bytes])
@pytest.mark.parametrize("order", "CF")
def test_any_array_of_numbers_gives_their_ranks(dtype, order):
    array = np.array([[3, 10], [1, 9], [2, 10]]).astype(dtype, order=order)
    array.flags.writeable = False
    assert learn_and_code(array)[1] == [[3, 1, 2], [2, 1, 2]]


@pytest.mark.parametrize("dtype", [float, int, bool, str])
def test_masked_cells_are_gaps(dtype):
    assert learn_and_code(np.ma.array(np.array([[0], [1], [1]]).astype(dtype), mask=[0, 0, 1]))[1] == [[1, 2, 0]]


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_parts_and_blocks_hold_the_codes_of_the_whole(form, n_jobs):
    values = np.random.default_rng(2).normal(size=(70_001, 3))
    table = as_table(form(values))
    schema = learn_schema(table)
    expected = [1 + np.searchsorted(each.cuts, x) for each, x in zip(schema.inputs, values.T, strict=True)]
    pool = build_pool(schema, table, n_jobs)
    assert np.array_equal(code_table(schema, table, n_jobs), expected)
    assert np.array_equal(np.hstack(list(code_blocks(schema, table, n_jobs))), expected)
    assert np.array_equal(pool.take(np.arange(70_001)), expected)
    assert len(pool.parts) == max(2, n_jobs)
    assert pool.nbytes == values.size
    assert [each.counts.tolist() for each in schema.inputs] == [np.bincount(row).tolist() for row in expected]


def test_new_rows_are_matched_by_name():
    schema = learn_schema(as_table(pd.DataFrame({"x": [1, 2], "c": ["a", "b"], "note": [1, 2]})), ignore=["note"])
    new = pd.DataFrame({"extra": [[1], [2]], "c": ["B", "unseen"], "x": [-5, 9]})
    assert code_table(schema, as_table(new)).tolist() == [[1, 2], [2, 0]]
    with pytest.raises(TableError, match=r'lacks.*"x"'):
        code_blocks(schema, as_table(new.drop(columns="x")))


def test_arrays_are_matched_by_width():
    schema = learn_schema(as_table(np.eye(2)))
    assert code_table(schema, as_table(pd.DataFrame({"p": [1], "q": [0]}))).tolist() == [[2], [1]]
    with pytest.raises(TableError, match="3 columns, but 2"):
        code_table(schema, as_table(np.eye(3)))


@pytest.mark.parametrize(
    ("known", "new", "codes"),
    [
        ([1.0, 2.0], ["2", " 1.0", "NA", None], [2, 1, 0, 0]),
        ([1.0, 2.0], [None, None], [0, 0]),
        ([1.0, 2.0], pl.DataFrame({"a": [None]}), [0]),
        ([1.0, 2.0], pd.Categorical([2, None], [2, "unused"]), [2, 0]),
        (pd.to_datetime(["2024-01-01", "2024-01-03"]), ["2024-01-02", "2024-01-01T23:00-02:00", ""], [1, 2, 0]),
        (pd.to_datetime(["2024-01-01", "2024-01-03"]), [np.nan], [0]),
        ([True, False], ["TRUE", "false"], [2, 1]),
        ([True, False], [1, 0], [2, 1]),
        (["1", "2", "x"], [2.0, np.nan, 1.0], [2, 0, 1]),
        (["02134", "10001"], [10001, 2134], [2, 1]),
        (["007", "07", "x"], ["07", "007"], [2, 1]),
        (["a", "b"], [np.nan], [0]),
        (pd.Categorical([1, 2]), ["2.0", "1"], [2, 1]),
        (pd.Categorical([0.1, 0.25]), np.float32([0.25, 0.1]), [2, 1]),
        (pd.Categorical([2**60, 2**60 + 1]), pl.DataFrame({"a": [2**60 + 1, None]}), [2, 0]),
    ],
)
def test_cells_that_arrive_in_another_type_keep_their_meaning(known, new, codes):
    assert recode(known, new) == codes


@pytest.mark.parametrize(
    ("known", "new", "message"),
    [
        ([1.0, 2.0], ["1", "1,5"], "'1,5', which is not a number"),
        ([1.0, 2.0], pd.to_datetime(["2024-01-01"]), "not a number"),
        (pd.to_datetime(["2024-01-01", "2024-01-03"]), ["01/02/2024"], "not a date"),
        (pd.to_datetime(["2024-01-01", "2024-01-03"]), [20240101], "not a date"),
        (["a", "b"], [0, 1], "holds numbers"),
    ],
)
def test_cells_that_cannot_be_coded_are_an_error_and_no_gap(known, new, message):
    with pytest.raises(TableError, match=f'"a".*{message}'):
        recode(known, new)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_pandas_frame_is_coded_from_two_threads_and_after_a_fork():
    frame = pd.DataFrame({"x": np.arange(20_000) % 7, "c": ["a", "b"] * 10_000})
    expected = [(frame.x + 1).tolist(), [1, 2] * 10_000]
    with ThreadPoolExecutor(2) as threads:
        assert [codes for _, codes in threads.map(learn_and_code, [frame, frame])] == [expected, expected]
    with multiprocessing.get_context("fork").Pool(1) as processes:
        assert processes.apply_async(learn_and_code, [frame]).get(60)[1] == expected
