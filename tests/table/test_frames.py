import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from queryforest.errors import TableError
from queryforest.table.wrapping import as_table

BIG = 2**60 + 1
CELLS = {"id": [BIG, None, 7], "word": ["a", "b", None]}
FRAMES = {
    "pandas": lambda: pd.DataFrame({"id": pd.array(CELLS["id"], "Int64"), "word": CELLS["word"]}),
    "pandas on arrow": lambda: pa.table(CELLS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda: pd.DataFrame({name: pd.Categorical(cells) for name, cells in CELLS.items()}),
    "polars": lambda: pl.DataFrame(CELLS),
    "arrow": lambda: pa.table(CELLS),
    "arrow views": lambda: pa.table({"id": CELLS["id"], "word": pa.array(CELLS["word"], pa.string_view())}),
}


@pytest.fixture(params=FRAMES)
def frame(request):
    return FRAMES[request.param]()


def test_cells_keep_every_digit_and_gaps_are_none(frame):
    table = as_table(frame)
    assert table.cells("id").tolist() == [BIG, None, 7]
    assert table.cells("word", [2, 0]).tolist() == [None, "a"]
    assert table.subset([2, 0]).cells("id").tolist() == [7, BIG]


def test_rows_come_back_in_the_callers_type(frame):
    table = as_table(frame)
    assert type(table.take([1])) is type(frame)
    assert len(table.take([])) == 0
    assert table.without(["id"]).names == ("word",)


def test_pandas_rows_are_taken_by_position_and_keep_their_index():
    table = as_table(pd.DataFrame([[1, 2], [3, 4]], index=[1, 0]))
    assert table.names == ("0", "1")
    assert table.take([0]).index.tolist() == [1]
    assert table.cells("1", [0]).tolist() == [2]


def test_lazy_frames_and_record_batches_are_tables():
    assert len(as_table(pl.LazyFrame(CELLS))) == len(as_table(pa.record_batch(CELLS))) == 3


def test_the_cells_of_a_list_or_array_keep_their_types():
    table = as_table([[1.5, 3, "a"], [2.5, BIG, "b"]])
    assert (table.names, table.named) == (("x0", "x1", "x2"), False)
    assert table.cells("x1").tolist() == [3, BIG]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        (np.empty((3, 0)), "empty"),
        (pd.DataFrame({"a": []}), "empty"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), '2 columns named "1"'),
        ([[1, 2], [3]], "differ in length"),
        (np.arange(3), "2 dimensions"),
        (None, "NoneType is not a table"),
        (sparse.eye(2) * 1j, "real numbers"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(TableError, match=message):
        as_table(data)


def test_arrays_need_no_frame_library_and_a_schema_needs_no_numba():
    program = """
import sys
import queryforest.table.schema
assert "numba" not in sys.modules
from queryforest.table import wrapping
from queryforest.table.coding import coder, inference
inference.learn_schema(wrapping.as_table([[1, "a"], [2, "b"]]))
assert not {"pandas", "polars", "pyarrow"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
