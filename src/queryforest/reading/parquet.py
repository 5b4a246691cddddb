"""A Parquet file, or a folder of them, as blocks that are read only when they are asked for."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from queryforest.engine.threads import spans
from queryforest.errors import TableError
from queryforest.reading import layout
from queryforest.reading.folders import folder_columns, parquet_files
from queryforest.reading.grids import Block, Grid
from queryforest.reading.records import labelled
from queryforest.table import limits
from queryforest.table.streaming.stream import without_nan

_INDEX = re.compile(r"__null_dask_index__|__index_level_\d+__")  # It has no name, and Dask and pandas write it unasked.
_WORDS = (pl.String, pl.Categorical, pl.Enum)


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
        with self._reading() as scan:
            limits.check_columns(len(scan.collect_schema()), name)
            self.rows: int = scan.select(pl.len()).collect().item()
            empty = scan.head(0).collect()
            self._categories = _pandas_categories(path)
        found = [
            (position, at, flat)
            for position, column in enumerate(empty)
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
            columns = [self._as_type(column, types[column.name]) for column in self.read(start, stop, names)]
            return layout.stripped(pl.DataFrame(columns))

        return [
            Block(self.name, stop - start, partial(cells, start, stop), partial(row_numbers, start, stop))
            for start, stop in self._spans(len(types))
        ]

    def is_filled(self, name: str) -> bool:
        return any(without_nan(self.read(*span, [name])[0]).count() for span in self._spans(1))

    def _flat(self, column: pl.Series) -> Iterator[pl.Series]:
        if column.name in self._categories and column.dtype.is_integer():
            column = column.cast(pl.String).cast(pl.Categorical)
        return _flat_columns(column)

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
        try:
            yield pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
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


def _pandas_categories(path: Path) -> set[str]:
    """Parquet has no categories of numbers, so pandas names them in a note."""
    with path.open("rb") as file, suppress(KeyError, TypeError, ValueError):
        columns = json.loads(pl.read_parquet_metadata(file)["pandas"])["columns"]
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


def row_numbers(start: int, stop: int) -> pl.Series:
    return pl.int_range(start + 1, stop + 1, eager=True)


def _flat_columns(column: pl.Series) -> Iterator[pl.Series]:
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _flat_columns(field.alias(f"{column.name}.{field.name}"))
    elif isinstance(dtype, pl.Decimal):
        yield column.cast(pl.Float64 if dtype.scale else pl.String)  # whole ones can be long ids
    else:
        yield column
