"""One column of an array or of a pandas, polars or Arrow frame, behind one interface that copies only the rows read."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import NestedCells, Option, Remedy, TableError
from queryforest.table.periods import PERIOD, period_starts

Rows = slice | NDArray[np.int64]
# What the column's type promises. The cells of a "loose" column (text, objects) have to be looked at.
Form = Literal["integer", "number", "date", "category", "loose"]
Encoded = tuple[NDArray[np.integer], list[Any]]

_ARRAY_FORMS: dict[str, Form] = {
    "i": "integer",
    "u": "integer",
    "f": "number",
    "m": "number",
    "M": "date",
    "b": "category",
}


class Cells(ABC):
    """The cells of one column."""

    name: str
    form: Form
    zone: str | None = None  # of its times

    @abstractmethod
    def original(self, rows: Rows) -> NDArray[Any]:
        """The values as given. Whole numbers stay whole, and a gap is None, NaN or NaT."""

    def numbers(self, rows: Rows) -> NDArray[np.float64]:
        """A column of numbers or dates as floats, with NaN for a gap. Dates and durations count in seconds."""
        return _as_floats(self.original(rows))

    def lists(self, rows: Rows) -> Sequence[Any]:
        """As `original`, but a list of numbers may come as an array, which makes no object for each number."""
        return list(self.original(rows))

    def encode(self, rows: Rows) -> Encoded:
        """Each row's index into a list of values, or -1 for a gap. The list may hold gaps and unused values too."""
        values = self.original(rows)
        if values.dtype.kind == "b":
            return values.astype(np.int8), [False, True]
        if values.dtype.kind in "iufMm":
            distinct, index = np.unique(values, return_inverse=True)
            return index, distinct.tolist() if values.dtype.kind in "iu" else list(distinct)
        return self._encode_objects(values.tolist())

    def distinct(self, rows: Rows) -> list[Any]:
        """The values that occur in these rows."""
        index, values = self.encode(rows)
        return [values[i] for i in np.flatnonzero(np.bincount(index + np.int64(1))[1:])]

    def _encode_objects(self, cells: list[Any]) -> Encoded:
        try:
            places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
        except TypeError:
            raise self._nested() from None
        index = np.fromiter(map(places.__getitem__, cells), np.int64, len(cells))
        pandas = sys.modules.get("pandas")
        return index, [None if pandas and (v is pandas.NA or v is pandas.NaT) else v for v in places]

    def _nested(self) -> TableError:
        return NestedCells(
            f'Column "{self.name}" holds lists or records, but each cell of a table argument must be a string, a '
            "number, a date or a list of numbers.",
            "Give each part a column of its own.",
            leave_out(self.name),
        )


def leave_out(column: str) -> Remedy:
    return Remedy("Or leave the column out with {}.", Option("ignore", [column]))


def _as_floats(values: NDArray[Any]) -> NDArray[np.float64]:
    if values.dtype.kind not in "Mm":
        return np.asarray(values, np.float64)
    # Whole seconds and the fraction are converted apart, so that every unit rounds to the same float.
    whole = values.astype(f"{values.dtype.kind}8[s]")
    seconds: NDArray[np.float64] = whole.astype(np.int64) + (values - whole) / np.timedelta64(1, "s")
    return seconds


def _objects(cells: list[Any]) -> NDArray[Any]:
    return np.fromiter(cells, object, len(cells))


class ArrayCells(Cells):
    def __init__(self, name: str, values: NDArray[Any]) -> None:
        self.name, self._values = name, values
        self.form = _ARRAY_FORMS.get(values.dtype.kind, "loose")
        if values.dtype.kind == "c":
            raise TableError(f'Complex data not supported: column "{name}" holds complex numbers, which have no order.')

    def original(self, rows: Rows) -> NDArray[Any]:
        values = self._values[rows]
        if not np.ma.is_masked(values):
            return np.asarray(values)
        gap = {"f": np.nan, "M": "NaT", "m": "NaT"}.get(values.dtype.kind)
        filled = np.array(values, values.dtype if gap else object)
        filled[np.ma.getmaskarray(values)] = gap
        return filled


class PandasCells(Cells):
    """A pandas extension array: text, objects, categories, nullable or Arrow types, times with a zone."""

    def __init__(self, name: str, array: Any) -> None:
        self.name, self._array = name, array
        self._categorical = array.dtype.name == "category"
        self.form = "category" if self._categorical else _ARRAY_FORMS.get(array.dtype.kind, "loose")
        self.zone = str(array.dtype.tz) if hasattr(array.dtype, "tz") else None

    def original(self, rows: Rows) -> NDArray[Any]:
        array = self._array[rows]
        if self._categorical:
            values = _objects([*array.categories.tolist(), None])[array.codes]
            return np.asarray(array) if array.categories.dtype.kind in "iufb" and not array.isna().any() else values
        if array.dtype.kind in "iufb" and not array.isna().any():
            return np.asarray(array)
        values = np.array(array.astype(object), object)
        values[np.asarray(array.isna())] = None
        return values

    def numbers(self, rows: Rows) -> NDArray[np.float64]:
        array = self._array[rows]
        if self.form == "date":
            return _as_floats(array.to_numpy(f"M8[{array.dtype.unit}]"))
        return np.asarray(array.to_numpy(np.float64, na_value=np.nan))

    def encode(self, rows: Rows) -> Encoded:
        array = self._array[rows]
        if self._categorical:
            return array.codes, array.categories.tolist()
        try:
            index, distinct = array.factorize()
        except TypeError:
            raise self._nested() from None
        return index, distinct.tolist()


class _PeriodCells(PandasCells):
    """Each is the date on which it starts. As a level it keeps its own spelling."""

    def __init__(self, name: str, array: Any) -> None:
        super().__init__(name, array)
        self.form = "date"

    def original(self, rows: Rows) -> NDArray[Any]:
        return np.asarray(self._array[rows].to_timestamp())

    def numbers(self, rows: Rows) -> NDArray[np.float64]:
        return _as_floats(self.original(rows))


class PolarsCells(Cells):
    def __init__(self, name: str, series: Any) -> None:
        import polars as pl

        from queryforest.table.odd_types import usual

        series = usual(series)
        self.name, self._series = name, series.alias("cells")  # polars takes a name such as ^a$ for a pattern.
        dtype = series.dtype
        self._text = dtype in (pl.String, pl.Categorical, pl.Enum)
        if dtype.is_numeric() or dtype in (pl.Duration, pl.Time):
            self.form = "integer" if dtype.is_integer() else "number"
        elif dtype.is_temporal():
            self.form, self.zone = "date", getattr(dtype, "time_zone", None)
        else:
            self.form = "category" if dtype in (pl.Boolean, pl.Categorical, pl.Enum) else "loose"

    def _read(self, rows: Rows) -> Any:
        return self._series[rows] if isinstance(rows, slice) else self._series.gather(rows)

    def original(self, rows: Rows) -> NDArray[Any]:
        import polars as pl

        series = self._read(rows)
        inexact = series.dtype.is_integer() and (series.has_nulls() or series.dtype in (pl.Int128, pl.UInt128))
        if inexact or series.dtype.is_nested() or series.dtype == pl.Null:
            return _objects(series.to_list())
        return np.asarray(series.to_numpy())

    def numbers(self, rows: Rows) -> NDArray[np.float64]:
        import polars as pl

        series = self._read(rows)
        if series.dtype == pl.Time:
            series = series.to_physical().cast(pl.Duration("ns"))
        return _as_floats((series.cast(pl.Float64) if series.dtype.is_numeric() else series).to_numpy())

    def lists(self, rows: Rows) -> Sequence[Any]:
        import polars as pl

        dtype = self._series.dtype
        if not (isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_float()):
            return super().lists(rows)
        return list(self._read(rows).cast(pl.List(pl.Float64)).to_numpy())

    def encode(self, rows: Rows) -> Encoded:
        import polars as pl

        if not self._text:
            return super().encode(rows)
        series = self._read(rows)
        if series.dtype == pl.String:
            series = series.cast(pl.Categorical(pl.Categories.random()))  # The shared categories would only grow.
        ids = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        # Categories are shared between columns, so only those that occur are fetched, each from a row that has it.
        example = np.full(ids.max(initial=-1) + 2, -1)
        example[ids] = np.arange(len(ids))
        used = np.flatnonzero(example[:-1] >= 0)
        index = np.full(len(example), -1)
        index[used] = np.arange(len(used))
        return index.take(ids), series.gather(example[used]).to_list()

    def distinct(self, rows: Rows) -> list[Any]:
        return list(self._read(rows).unique()) if self._text else super().distinct(rows)


class ArrowCells(Cells):
    def __init__(self, name: str, chunks: Any) -> None:
        self.name, self._chunks = name, (chunks := _usual_chunks(chunks))
        types, dtype = sys.modules["pyarrow"].types, chunks.type
        self._text = types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype)
        self._dictionary = types.is_dictionary(dtype)
        self._view = types.is_string_view(dtype.value_type if self._dictionary else dtype)
        self._boxed = types.is_nested(dtype) or types.is_integer(dtype)
        listed = types.is_list(dtype) or types.is_large_list(dtype) or types.is_fixed_size_list(dtype)
        self._floats = listed and types.is_floating(dtype.value_type)
        if types.is_integer(dtype):
            self.form = "integer"
        elif types.is_floating(dtype) or types.is_duration(dtype):
            self.form = "number"
        elif types.is_timestamp(dtype) or types.is_date(dtype):
            self.form, self.zone = "date", getattr(dtype, "tz", None)
        else:
            self.form = "category" if self._dictionary or types.is_boolean(dtype) else "loose"

    def _read(self, rows: Rows) -> Any:
        chunks = self._chunks[rows] if isinstance(rows, slice) else self._chunks
        if self._view and not self._dictionary:
            chunks = chunks.cast("large_string")  # Arrow cannot take rows from string views.
        return chunks if isinstance(rows, slice) else chunks.take(rows)

    def original(self, rows: Rows) -> NDArray[Any]:
        chunks = self._read(rows)
        if self._dictionary or (self._boxed and (chunks.null_count or self.form == "loose")):
            try:
                return _objects(chunks.to_pylist())
            except OverflowError:
                return _objects([_python_cell(cell) for cell in chunks])
        return np.asarray(chunks.to_numpy())

    def numbers(self, rows: Rows) -> NDArray[np.float64]:
        return _as_floats(self._read(rows).to_numpy())

    def lists(self, rows: Rows) -> Sequence[Any]:
        return list(self._read(rows).to_numpy()) if self._floats else super().lists(rows)

    def encode(self, rows: Rows) -> Encoded:
        if not (self._text or self._dictionary):
            return super().encode(rows)
        encoded = self._read(rows).dictionary_encode().combine_chunks()
        return encoded.indices.cast("int32").fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()

    def distinct(self, rows: Rows) -> list[Any]:
        return list(self._read(rows).unique().to_pylist()) if self._text else super().distinct(rows)


def _python_cell(cell: Any) -> Any:
    """A list with a date beyond the year 9999, which Python cannot hold, is missing. Such lists are only shown."""
    try:
        return cell.as_py()
    except OverflowError:
        return None


def _usual_chunks(chunks: Any) -> Any:
    """As `odd_types.usual` does for polars."""
    arrow, dtype = sys.modules["pyarrow"], chunks.type
    if arrow.types.is_map(dtype):
        return chunks.cast(arrow.list_(arrow.struct([("key", dtype.key_type), ("value", dtype.item_type)])))
    if not isinstance(dtype, arrow.BaseExtensionType):
        return chunks
    stored = arrow.chunked_array([chunk.storage for chunk in chunks.chunks], dtype.storage_type)
    if dtype.extension_name == PERIOD:
        starts = period_starts(stored.fill_null(0).to_numpy(), dtype.__arrow_ext_serialize__())
        return arrow.chunked_array([arrow.array(starts, mask=stored.is_null().to_numpy())])
    if dtype.extension_name == "arrow.uuid":
        return arrow.chunked_array([[cell and str(UUID(bytes=cell)) for cell in stored.to_pylist()]], "string")
    return stored


def pandas_cells(name: str, series: Any) -> Cells:
    """The cheapest reader for the way in which pandas stores this column."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return ArrayCells(name, series.to_numpy())
    if getattr(dtype, "storage", None) == "pyarrow":
        return ArrowCells(name, series.array.__arrow_array__())
    return (_PeriodCells if dtype.name.startswith("period") else PandasCells)(name, series.array)
