"""A Parquet file, or a folder of them, as blocks that are read only when they are asked for."""

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from queryforest.engine.threads import spans
from queryforest.errors import TableError
from queryforest.reading.folders import folder_columns, parquet_files
from queryforest.reading.grids import Block, Grid, row_numbers, stripped
from queryforest.reading.layout import labelled
from queryforest.reading.parquet_footer import odd_types
from queryforest.table import limits
from queryforest.table.odd_types import far_dates, far_warning, usual, uuid_texts, without_far_dates
from queryforest.table.streaming.stream import without_nan

_INDEX = re.compile(r"__null_dask_index__|__index_level_\d+__")  # It has no name, and Dask and pandas write it unasked.
_WORDS = (pl.String, pl.Categorical, pl.Enum)
_OFFSET = re.compile(rb"[+-]\d\d:?\d\d\0")  # as a time zone
_UNREADABLE = {"interval": "intervals", "wide": "decimals of over 38 digits"}


def read_parquet(path: Path, file: str) -> Grid:
    return _grid(file, [_File(path, file, {})])


def read_pieces(paths: list[Path], name: str) -> Grid:
    """Files that we wrote, of one table."""
    return _grid(name, [_File(path, name, {}) for path in paths])


def read_folder(folder: Path) -> Grid:
    name, (paths, others) = folder.resolve().name, parquet_files(folder)
    inside = [path.relative_to(folder) for path in paths]
    grid = _grid(name, [_File(folder / path, f"{name}/{path.as_posix()}", folder_columns(path)) for path in inside])
    if others:
        more = f", as were {len(others) - 1:,} more" if len(others) > 1 else ""
        grid = grid.warn(f"{name}/{others[0].relative_to(folder).as_posix()} is not Parquet and was left out{more}.")
    return replace(grid, found=grid.found | {"files": f"{len(paths):,}"})


class _File:
    def __init__(self, path: Path, name: str, constants: Mapping[str, str | None]) -> None:
        self.path, self.name, self._constants = path, name, constants
        self._stamp = _stamp(path)
        self._odd, notes = odd_types(path), _notes(path)
        self._categories, self._switches = _pandas_categories(notes), _switches(self._odd, notes)
        self._schema: dict[str, Any] | None = None
        with self._reading() as scan:
            limits.check_columns(len(schema := scan.collect_schema()), name)
        if "int96" in self._odd.values():
            self._schema = {column: self._widened(column, dtype) for column, dtype in schema.items()}
        self.left_out = {
            column: _UNREADABLE[odd]
            for field, odd in self._odd.items()
            if odd in _UNREADABLE
            for column in ([field] if field in schema else (each for each in schema if field.startswith(f"{each}.")))
        }
        kept = [position for position, column in enumerate(schema) if column not in self.left_out]
        with self._reading() as scan:
            self.rows: int = scan.select(pl.len()).collect().item()
            empty = (scan.select(pl.nth(kept)) if self.left_out else scan).head(0).collect()
        found = [
            (position, at, flat)
            for position, column in zip(kept, empty, strict=True)
            for at, flat in enumerate(self._flat(column))
            if not _INDEX.fullmatch(column.name)
        ]
        columns = labelled([flat for _, _, flat in found], name)
        self._sources = {column.name: each[:2] for column, each in zip(columns, found, strict=True)}
        self.types = {column.name: column.dtype for column in columns}
        self.types |= {key: pl.String() for key in constants if key not in self.types}

    def read(self, start: int, stop: int, names: list[str]) -> list[pl.Series]:
        positions = sorted({self._sources[name][0] for name in names if name in self._sources})
        flat = {}
        if positions:
            with self._reading() as scan:
                frame = scan.select(pl.nth(positions)).slice(start, stop - start).collect()
            flat = {at: list(self._flat(column)) for at, column in zip(positions, frame, strict=True)}

        def column(name: str) -> pl.Series:
            if name not in self._sources:
                return pl.repeat(self._constants.get(name), stop - start, eager=True).alias(name)
            position, at = self._sources[name]
            return flat[position][at].alias(name)

        return [column(name) for name in names]

    def blocks(self, types: Mapping[str, pl.DataType]) -> list[Block]:
        def cells(start: int, stop: int, names: list[str]) -> pl.DataFrame:
            found = map(without_far_dates, self.read(start, stop, names))
            columns = [self._as_type(column, types[column.name]) for column in found]
            return stripped(pl.DataFrame(columns))

        return [
            Block(self.name, stop - start, partial(cells, start, stop), partial(row_numbers, start, stop))
            for start, stop in self._spans(len(types))
        ]

    def is_filled(self, name: str) -> bool:
        return any(without_nan(self.read(*span, [name])[0]).count() for span in self._spans(1))

    def count_far(self, name: str) -> int:
        dated = self.types.get(name) in (pl.Date, pl.Datetime)
        return sum(len(far_dates(self.read(*span, [name])[0])) for span in self._spans(1)) if dated else 0

    def _widened(self, name: str, dtype: Any) -> Any:
        """The times of Spark and Hive would be read as nanoseconds, which end in 2262."""
        if isinstance(dtype, pl.Struct):
            return pl.Struct({each.name: self._widened(f"{name}.{each.name}", each.dtype) for each in dtype.fields})
        return pl.Datetime("us", dtype.time_zone) if self._odd.get(name) == "int96" else dtype

    def _flat(self, column: pl.Series) -> Iterator[pl.Series]:
        if column.name in self._categories and column.dtype.is_integer():
            column = column.cast(pl.String).cast(pl.Categorical)
        return _flat_columns(column, self._odd)

    def _spans(self, columns: int) -> list[tuple[int, int]]:
        packing = limits.PACKING if pl.String in self.types.values() else 1
        return spans(self.rows, limits.block_rows(columns, packing * self._stamp[0] / max(self.rows, 1)))

    def _as_type(self, column: pl.Series, dtype: pl.DataType) -> pl.Series:
        if column.dtype == dtype:
            return column
        if not (column := without_nan(column)).count():
            return pl.Series(column.name, dtype=dtype).clear(len(column))
        try:
            return (column.cast(pl.String) if column.dtype in _WORDS else column).cast(dtype)
        except pl.exceptions.PolarsError:
            raise TableError(f'{self.name}: column "{column.name}" does not fit the others\' type, {dtype}.') from None

    @contextmanager
    def _reading(self) -> Iterator[pl.LazyFrame]:
        for switch in self._switches - os.environ.keys():
            os.environ[switch] = "1"
            pl.Config.reload_env_vars()
        try:
            yield pl.scan_parquet(self.path, glob=False, hive_partitioning=False, schema=self._schema)
        except pl.exceptions.PanicException:
            raise TableError(f"{self.name} is damaged, or has a type of column that cannot be read.") from None
        except (OSError, pl.exceptions.PolarsError) as error:
            raise TableError(f"{self.name} cannot be read as Parquet: {str(error).splitlines()[0]}") from error
        finally:
            if _stamp(self.path) != self._stamp:  # It is read several times, and must give the same rows.
                raise TableError(f"{self.name} changed while it was read.", "Try again when it is complete.")


def _stamp(path: Path) -> tuple[int, int]:
    """Its size and the time of its last change. A file that is gone has neither."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return 0, 0


def _notes(path: Path) -> dict[str, str]:
    """What its writer left in the footer."""
    with suppress(OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException), path.open("rb") as file:
        return pl.read_parquet_metadata(file)
    return {}


def _switches(odd: Mapping[str, str], notes: Mapping[str, str]) -> set[str]:
    """Without these variables polars panics at the whole file. They are set only once a file needs them."""
    needed = {"POLARS_IMPORT_INTERVAL_AS_STRUCT"} if "interval" in odd.values() else set()
    with suppress(ValueError):
        if _OFFSET.search(b64decode(notes.get("ARROW:schema", ""))):
            needed.add("POLARS_IGNORE_TIMEZONE_PARSE_ERROR")
    return needed


def _pandas_categories(notes: Mapping[str, str]) -> set[str]:
    """Parquet has no categories of numbers, so pandas names them in a note."""
    with suppress(KeyError, TypeError, ValueError):
        columns = json.loads(notes["pandas"])["columns"]
        return {each["field_name"] for each in columns if each["pandas_type"] == "categorical"}
    return set()


def _grid(name: str, files: list[_File]) -> Grid:
    files = [file for file in files if file.rows] or files[:1]
    names = list(dict.fromkeys(column for file in files for column in file.types))
    limits.check_columns(len(names), name)
    types = {column: _common_type(column, [file for file in files if column in file.types]) for column in names}
    blocks = [block for file in files for block in file.blocks(types)]
    if len(blocks) == 1:
        blocks = [Block.held(blocks[0].file, blocks[0].cells(names), blocks[0].lines())]
    floats = {column for file in files for column, dtype in file.types.items() if dtype.is_float()}
    pointed = frozenset(each for each in floats if types[each] == pl.String)
    grid = Grid(name, types, blocks, {"format": "Parquet"}, "row", pointed)
    for column, held in {column: held for file in files for column, held in file.left_out.items()}.items():
        cause = f'{name}: column "{column}" holds {held}, which cannot be read, and was left out.'
        grid = grid.warn(cause, "To use it, export it as plain numbers or as text.")
    for column in names:
        if far := sum(file.count_far(column) for file in files):
            grid = grid.warn(f"{name}: {far_warning(column, far)}")
    if lacking := [file for file in files if len(file.types) < len(names)]:
        listed = ", ".join([f'"{column}"' for column in names if column not in lacking[0].types][:8])
        more = f" {len(lacking) - 1:,} more files lack columns too." if len(lacking) > 1 else ""
        return grid.warn(
            f"{lacking[0].name} lacks columns that other files have: {listed}. They count as missing.{more}"
        )
    return grid


def _common_type(name: str, files: list[_File]) -> pl.DataType:
    """A writer that sees only one file's rows guesses their type from those. A column of gaps has no say."""
    if len({file.types[name] for file in files}) > 1:
        files = [file for file in files if file.is_filled(name)] or files[:1]
    by_type = {file.types[name]: file for file in reversed(files)}
    dtypes = list(by_type)[::-1]
    if len(dtypes) == 1:
        return pl.String() if dtypes[0] == pl.Null else dtypes[0]
    if all(dtype in (pl.Categorical, pl.Enum) for dtype in dtypes):
        return pl.Categorical()
    if any(dtype in _WORDS for dtype in dtypes) and not any(dtype.is_nested() for dtype in dtypes):
        return pl.String()
    zones = {getattr(dtype, "time_zone", None) for dtype in dtypes}
    if all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes) and (len(zones) == 1 or None not in zones):
        return pl.Datetime("us", zones.pop() if len(zones) == 1 else "UTC")
    if all(map(_holds_numbers, dtypes)) and len({dtype.is_nested() for dtype in dtypes}) == 1:
        return pl.concat([pl.DataFrame(schema={"x": dtype}) for dtype in dtypes], how="vertical_relaxed").dtypes[0]
    held = " and ".join(f"{dtype} in {by_type[dtype].name}" for dtype in dtypes[:4])
    raise TableError(f'Column "{name}" holds {held}.', "Write the files with one type for it.")


def _holds_numbers(dtype: pl.DataType) -> bool:
    return bool(getattr(dtype, "inner", dtype).is_numeric())


def _flat_columns(column: pl.Series, odd: Mapping[str, str]) -> Iterator[pl.Series]:
    dtype = (column := usual(column)).dtype
    if odd.get(column.name) == "uuid" and dtype == pl.Binary:
        yield uuid_texts(column)
    elif isinstance(dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _flat_columns(field.alias(f"{column.name}.{field.name}"), odd)
    elif isinstance(dtype, pl.Decimal):
        yield column.cast(pl.Float64 if dtype.scale else pl.String)  # whole ones can be long ids
    else:
        yield column
