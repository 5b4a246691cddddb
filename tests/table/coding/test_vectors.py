import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from queryforest.errors import TableError
from queryforest.reading.opening import read_rows
from queryforest.table.coding.coder import code_table
from queryforest.table.coding.inference import learn_schema
from queryforest.table.coding.vectors import cell_text

MATRIX = np.random.default_rng(0).integers(-64, 64, (50, 5)) / 16  # Exact in float32 and in print.
MATRIX[3] = MATRIX[7, 2] = np.nan
LISTS = [None if at == 3 else [None if np.isnan(x) else x for x in row] for at, row in enumerate(MATRIX.tolist())]
ARRAYS = [None if at == 3 else row for at, row in enumerate(MATRIX.astype(np.float32))]


def saved(frame, path):
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    return path


FORMS = {
    "pandas lists": lambda _: pd.DataFrame({"v": LISTS}),
    "pandas arrays": lambda _: pd.DataFrame({"v": ARRAYS}),
    "pandas tuples": lambda _: pd.DataFrame({"v": [row and tuple(row) for row in LISTS]}),
    "pandas on Arrow": lambda _: pa.table({"v": LISTS}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars lists": lambda _: pl.DataFrame({"v": LISTS}),
    "polars arrays": lambda _: pl.DataFrame({"v": LISTS}).cast(pl.Array(pl.Float32, 5)),
    "Arrow lists": lambda _: pa.table({"v": LISTS}),
    "Arrow fixed": lambda _: pa.table({"v": pa.array(LISTS, pa.list_(pa.float32(), 5))}),
    "Parquet": lambda folder: saved(pd.DataFrame({"v": ARRAYS}), folder / "v.parquet"),
    "CSV of lists": lambda folder: saved(pd.DataFrame({"v": LISTS, "c": 1}), folder / "v.csv"),
    "CSV of arrays": lambda folder: saved(pd.DataFrame({"v": ARRAYS, "c": 1}), folder / "v.csv"),
    "batches of one": lambda _: pd.DataFrame({"v": [None if row is None else row[None] for row in ARRAYS]}),
}
PRINTS = {
    "NumPy's numbers in a list": list,
    "NumPy's numbers in a tuple": tuple,
    "tuples": lambda row: tuple(row.tolist()),
    "reprs": repr,
    "tensors": lambda row: f"tensor([{row.tolist()}], device='cuda:0')",
    "nested lists": lambda row: [row.tolist()],
    "PostgreSQL's arrays": lambda row: "{" + ",".join(map(str, row)) + "}",
}
FORMS |= {
    f"CSV of {name}": lambda folder, show=show: saved(
        pd.DataFrame({"v": [None if row is None else show(row) for row in ARRAYS], "c": 1}), folder / "v.csv"
    )
    for name, show in PRINTS.items()
}


@pytest.mark.parametrize("form", FORMS)
def test_vectors_are_coded_like_a_column_for_each_place(form, tmp_path):
    table, plain = read_rows(FORMS[form](tmp_path)), read_rows(MATRIX)
    schema, expected = learn_schema(table), learn_schema(plain)
    assert schema.columns[0].kind == "vector"
    assert [each.name for each in schema.inputs] == ["v[0]", "v[1]", "v[2]", "v[3]", "v[4]"]
    for each, other in zip(schema.inputs, expected.inputs, strict=True):
        assert (each.cuts.tolist(), each.counts.tolist()) == (other.cuts.tolist(), other.counts.tolist())
    assert (code_table(schema, table) == code_table(expected, plain)).all()


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[1, 2]", r'"v" holds vectors of 3 numbers, but .* has 2'),
        ("[1, x, 3]", "is no list of numbers"),
        ("[0,1 0,2 0,3]", "is no list of numbers"),
        ("failed", "'failed' is no list of numbers"),
        ("[1 2 ... 8 9]", 'cut short with "..."'),
    ],
)
def test_a_cell_that_does_not_fit_is_refused_when_learned_and_when_new(cell, message):
    good = [f"[{n}, 0.5, -1e-3]" for n in range(40)]
    bad = read_rows(pl.DataFrame({"v": [*good, cell]}))
    with pytest.raises(TableError, match=message):
        learn_schema(bad)
    with pytest.raises(TableError, match=message):
        code_table(learn_schema(read_rows(pl.DataFrame({"v": good}))), bad)


@pytest.mark.parametrize("mark", [" ", ",", ", ", ";"])
def test_many_fractions_are_a_vector_without_brackets(mark):
    matrix = np.nan_to_num(np.hstack([MATRIX, -MATRIX]))
    table = read_rows(pl.DataFrame({"v": [mark.join(f"{number:g}" for number in row) for row in matrix]}))
    assert (
        code_table(learn_schema(table), table) == code_table(learn_schema(read_rows(matrix)), read_rows(matrix))
    ).all()


@pytest.mark.parametrize("cell", ["(1,2{}4)", "1,2{}4,567.5", "06 12 34 56 7{}", "10.0.0.{}", "1 2 ... {}"])
def test_sums_and_telephone_numbers_are_no_vectors(cell):
    assert learn_schema(read_rows(pl.DataFrame({"v": [cell.format(n) for n in range(9)]}))).columns[0].kind != "vector"


@pytest.mark.parametrize("show", [str, repr])
def test_arrays_that_pandas_cut_short_in_a_csv_file_are_refused(tmp_path, show):
    frame = pd.DataFrame({"v": list(map(show, np.random.default_rng(0).normal(size=(5, 1536)))), "c": 1})
    with pytest.raises(TableError, match="cut short"):
        learn_schema(read_rows(saved(frame, tmp_path / "v.csv")))


@pytest.mark.parametrize("cells", [["[1]", "[2]"], ["[a, b]", "[c, d]"], ["[1, 2]", "[1, 2, 3]"], ["[0, 5)", "[5, 9)"]])
def test_other_text_in_brackets_is_no_vector(cells):
    assert learn_schema(read_rows(pl.DataFrame({"v": cells * 5}))).columns[0].kind == "nominal"


def test_a_long_vector_is_shown_by_its_start_and_its_length():
    assert cell_text(np.arange(1, 385) / 7) == "[0.143, 0.286, 0.429, ... 384 numbers]"
    assert [cell_text(cell) for cell in ([1.5, 2.0], None, "plain")] == ["[1.5, 2.0]", "", "plain"]
